# The MS-1D-CNN's nine pairs of kernel scales (Table 11).
defaults:
  - custom
  - _self_

name: kernel_scales
model: ms_cnn
grid:
  models.ms_cnn.kernels:
    - [[7, 32], [9, 11]]
    - [[7, 32], [7, 9, 11]]
    - [[7, 32], [7, 9, 11, 13]]
    - [[7, 32, 64], [9, 11]]
    - [[7, 32, 64], [7, 9, 11]]
    - [[7, 32, 64], [7, 9, 11, 13]]
    - [[7, 11, 32, 64], [9, 11]]
    - [[7, 11, 32, 64], [7, 9, 11]]
    - [[7, 11, 32, 64], [7, 9, 11, 13]]
