# Classifier: shrinkage LDA on band powers.
defaults:
  - /features@_features_: bands
  - _self_

_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
_name_: LDA
solver: lsqr
shrinkage: auto
