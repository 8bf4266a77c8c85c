# Every verb takes these.
seed: 0
device: auto  # for networks: auto, cpu, cuda, cuda:N or mps
jobs: -1  # workers; -1 for every core
cluster: null  # a Dask scheduler's address
cache_dir: null  # default: ~/.cache/pumpdiag
output_dir: null  # default: a new folder under outputs/
