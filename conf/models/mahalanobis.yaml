# Detector: Mahalanobis distance of band powers.
defaults:
  - /features@_features_: bands
  - _self_

_target_: pumpdiag.models.Mahalanobis
_name_: Mahalanobis
