# The samples themselves.
_target_: pumpdiag.features.RawWindows
