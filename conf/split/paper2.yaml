# Paper 2's 7:3 of shuffled windows, choosing on the test set. This leaks.
defaults:
  - grouped
  - _self_

method: holdout
holdout:
  test: 0.3
  validation: 0
  fault_test: 0.3
  balance: false
