"""Splits, detector limits, metrics and their uncertainty."""
