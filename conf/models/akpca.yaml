# Detector: kernel PCA's squared prediction error.
_target_: pumpdiag.models.AKPCA
_name_: AKPCA
n_components: 10
gamma: null  # 1 / features
quantile: 0.95  # of the training errors, where limit.source is model
