# Detector: isolation forest.
_target_: sklearn.ensemble.IsolationForest
_name_: ISF
n_estimators: 100
contamination: auto  # its own limit is then a score of 0.5
