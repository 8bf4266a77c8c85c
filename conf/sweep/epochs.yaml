# The 1D-CNN's number of epochs (Table 6).
defaults:
  - custom
  - _self_

name: epochs
model: cnn
halving: false
grid:
  models.cnn.epochs: [30, 60, 90, 120]
