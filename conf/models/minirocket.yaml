# Classifier: MiniRocket with ridge, on raw windows. It needs the minirocket extra, and cannot be saved.
defaults:
  - /features@_features_: raw
  - _self_

_target_: pumpdiag.models.minirocket.MiniRocket
_name_: MiniRocket
n_kernels: 10000
