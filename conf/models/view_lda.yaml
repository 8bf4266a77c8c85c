# Classifier: an LDA in each of the signature's views, joined.
defaults:
  - /features@_features_: signature
  - _self_

_target_: pumpdiag.models.ViewDiscriminant
_name_: View LDA
_standardize_: false
