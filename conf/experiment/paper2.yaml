# @package _global_
# Paper 2's sizes, models and split, as published: every trial in full, chosen on the test set.
defaults:
  - /published: paper2
  - override /dataset: centrifugal
  - override /zoo: paper2
  - override /split: paper2
  - override /sweep: kernel_scales
  - _self_

dataset:
  window: 2500
  point: 0
simulator: {runs: 1, healthy_runs: 1, windows: 100, variation: 0.0}
max_windows: {training: null, selection: null}
checks: {hidden_faults: false, rivals: false, shuffled: false}
sweep:
  halving: false
