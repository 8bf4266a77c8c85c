# @package _global_
# Paper 1's sizes, models, splits and rules, as published.
defaults:
  - /published: paper1
  - override /dataset: eswp
  - override /zoo: paper1
  - override /split: paper1
  - _self_

dataset:
  window: 1250
simulator: {runs: 1, healthy_runs: 1, windows: 80, healthy_windows: 320, variation: 0.0}
selection:
  metric: accuracy
  folds: null
max_windows: {training: null, selection: null}
limit:
  source: model
  quantile: 0.99  # for a model with no limit of its own
rule: {anomaly_rate: 0.1, guards: false}  # Algorithm 1
checks: {hidden_faults: false, rivals: false, shuffled: false}
batch_seconds: null
