# Paper 1's 162 features.
_target_: pumpdiag.features.VMDFeatures
modes: 5
alpha: 2000.0
tau: 0.0
tol: 1.0e-7
backend: numba
