# Paper 1's 70/20/10 of shuffled windows, drawn ten times. This leaks.
defaults:
  - grouped
  - _self_

method: holdout
holdout:
  test: 0.1
  validation: 0.2
  fault_test: 0.2  # a detector trains on no faults: this share tests it, and the rest validates it
  balance: true  # a classifier draws equally many windows of each class
