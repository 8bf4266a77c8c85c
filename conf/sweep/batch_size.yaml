# The 1D-CNN's batch size (Table 5).
defaults:
  - custom
  - _self_

name: batch_size
model: cnn
halving: false
grid:
  models.cnn.batch_size: [128, 256, 512, 1024, 2048]
