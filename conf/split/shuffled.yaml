# Shuffled windows. This leaks; use it to see by how much.
defaults:
  - grouped
  - _self_

method: shuffled
