"""The Hydra configs, importable as pumpdiag.conf."""
