"""Splits, detector limits and metrics."""
