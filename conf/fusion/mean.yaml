# Average the waveforms.
only: mean
