"""The one runner: parallelism, progress and resuming."""
