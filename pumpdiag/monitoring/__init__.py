"""The rule that joins a detector and a classifier into a decision."""
