# Both networks at every measuring point, on sets A, B and C (Tables 12, 14 and 15).
defaults:
  - custom
  - _self_

name: points
halving: false
grid:
  dataset.set: each
  dataset.point: each
  sweep.model: [cnn, ms_cnn]
