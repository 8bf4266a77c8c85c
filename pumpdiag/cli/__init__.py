"""Verbs, Hydra, progress and exit codes."""
