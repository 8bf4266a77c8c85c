# Your own recordings: set dataset.path to a manifest or a folder.
name: files
path: null
# For recordings whose manifest row does not say:
sample_rate_hz: null
channels: null
unit: null
scale: null
rpm: null
