# No group on both sides, wherever the data allow.
method: grouped
by: null  # a manifest column: leave out one of its values at a time
folds: 10  # at most
gap_windows: 1  # between time blocks
