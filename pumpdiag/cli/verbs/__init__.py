"""One module per verb. Its `run` takes the `Command` and gives the exit status."""
