# The same features through vmdpy, far slower.
defaults:
  - vmd
  - _self_

backend: vmdpy
