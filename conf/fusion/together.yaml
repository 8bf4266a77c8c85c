# Make each channel a sample, and pool their answers.
only: together
