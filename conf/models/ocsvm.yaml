# Detector: one-class SVM with an RBF kernel.
_target_: pumpdiag.models.OCSVM
_name_: OCSVM
nu: 0.05
gamma: null  # 1 / features
