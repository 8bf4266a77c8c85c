# Detector: the distance from healthy, over the signature's views.
defaults:
  - /features@_features_: signature
  - _self_

_target_: pumpdiag.models.ViewDistance
_name_: View distance
_standardize_: false
