defaults:
  - _self_
  - dataset: eswp
  - fusion: all
  - features: vmd
  - zoo: default
  - split: grouped
  - sweep: null
  - experiment: null

dataset:
  name: ???
  window: null  # samples; null follows from the rate, the speed and the recordings' length
  set: null  # A, B or C: the one, two or three highest speeds
  point: null  # one channel, by name or by number from 0
  max_windows_per_class: null  # for a quick look at a large dataset
  exclude: null  # rows to leave out, as in {label: [bearing], rpm: 600}
  healthy_label: normal
  hidden_labels: []  # faults that are tested but never trained on

simulator:  # sizes of the simulated datasets; a run is one mounting
  runs: 5
  healthy_runs: 8
  windows: 24  # per run and speed
  healthy_windows: ${.windows}
  variation: 1.0  # how much runs differ in mounting, gain, speed and severity

selection:
  metric: balanced_accuracy  # or accuracy
  min_score: 0.8
  max_false_negative_rate: 0.4

limit:  # above which a window is anomalous
  source: held_out  # or model: each detector's own rule, on its training data
  quantile: 0.99
  folds: 4

rule:  # Algorithm 1
  anomaly_rate: 0.1
  probability: 0.8

batch_seconds: 10  # one decision per stretch; null for one per recording

seed: 0
device: auto  # for networks: auto, cpu, cuda, cuda:N or mps
jobs: -1  # processes; -1 for every core
cluster: null  # a Dask scheduler's address
cache_dir: null  # default: ~/.cache/pumpdiag
output_dir: null  # default: a new folder under outputs/
