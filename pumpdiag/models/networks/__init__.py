"""Convolutional classifiers and their training. Importing this package imports torch."""

from pumpdiag.models.networks.classifiers import FeatureCNN, MultiScaleCNN

__all__ = ["FeatureCNN", "MultiScaleCNN"]
