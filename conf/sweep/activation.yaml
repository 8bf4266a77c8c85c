# The 1D-CNN's activation (Table A1).
defaults:
  - custom
  - _self_

name: activation
model: cnn
halving: false
grid:
  models.cnn.activation: [tanh, softsign, selu, relu, elu]
