defaults:
  - run
  - _self_

model: null  # a model.pumpdiag, which is left as it is
labels: null  # a CSV with path and label, such as the expert.csv that monitor wrote

dataset:  # for recordings whose row does not say
  sample_rate_hz: null
  channels: null
  unit: null
  scale: null
  rpm: null
