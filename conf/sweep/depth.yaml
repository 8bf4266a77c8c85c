# The 1D-CNN's number of layers (Table 8).
defaults:
  - custom
  - _self_

name: depth
model: cnn
halving: false
grid:
  models.cnn.depth: [1, 2, 3]
