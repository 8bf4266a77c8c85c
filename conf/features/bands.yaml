# Log power in equal bands.
_target_: pumpdiag.features.BandPowers
bands: 64
