"""Errors, atomic writes, content hashes and typed settings. Light imports only."""
