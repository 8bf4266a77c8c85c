"""Each verb's work, as functions that return results."""
