# @package _global_
# Paper 2's protocol on a tenth of the data.
defaults:
  - paper2
  - _self_

dataset:
  max_windows_per_class: 30
simulator: {windows: 10}
