# The 1D-CNN's optimizer (Table 7).
defaults:
  - custom
  - _self_

name: optimizer
model: cnn
halving: false
grid:
  models.cnn.optimizer: [adagrad, adam, adamax, nadam, rmsprop, sgd]
