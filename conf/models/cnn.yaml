# Classifier: paper 2's 1D-CNN, on raw windows.
defaults:
  - /features@_features_: raw
  - _self_

_target_: pumpdiag.models.networks.MultiScaleCNN
_name_: 1D-CNN
kernels: 11  # one size for all layers, or an entry per layer: a size, or a list of parallel sizes
widths: 16  # of the first layer, doubling in each further one; or an entry per layer
depth: null  # null: as many layers as those lists have, or else two
activation: relu  # relu, tanh, softsign, selu or elu
dropout: 0.5
optimizer: nadam  # adagrad, adam, adamax, nadam, rmsprop or sgd
learning_rate: null  # Keras's default for the optimizer
batch_size: 128
epochs: 60
