# The 1D-CNN's kernel size (Table 4).
defaults:
  - custom
  - _self_

name: kernel_size
model: cnn
halving: false
grid:
  models.cnn.kernels: [3, 5, 7, 9, 11, 13, 15]
