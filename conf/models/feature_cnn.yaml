# Classifier: paper 1's 1DCNN, on features.
_target_: pumpdiag.models.networks.FeatureCNN
_name_: 1DCNN
dropout: 0.5
optimizer: adam
learning_rate: null  # Keras's default for the optimizer
batch_size: 32
epochs: 30
