# @package _global_
# Paper 1's protocol on a quarter of the data.
defaults:
  - paper1
  - _self_

dataset:
  max_windows_per_class: 80
simulator: {windows: 20, healthy_windows: 80}
