"""Preselect, evaluate and sweep, as functions that return results."""
