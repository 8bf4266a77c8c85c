"""The decision rule, its guards, the fitted monitor and its file."""
