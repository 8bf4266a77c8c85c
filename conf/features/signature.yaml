# Bands, orders, waveform shape and envelope spectrum, each with an analyst's name.
_target_: pumpdiag.features.Signature
