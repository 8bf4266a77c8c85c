"""Recordings, the manifest, one reader per format, the HDF5 store, windows and the audit."""
