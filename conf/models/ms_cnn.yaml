# Classifier: paper 2's MS-1D-CNN, on raw windows.
defaults:
  - cnn
  - _self_

_name_: MS-1D-CNN
kernels: [[7, 32], [7, 9, 11, 13]]
