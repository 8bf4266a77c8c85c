"""Pump condition monitoring from vibration."""
