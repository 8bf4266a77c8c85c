"""Recordings, the manifest, one reader per format, and windows."""
