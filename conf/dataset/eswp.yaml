# Paper 1's rig, simulated: 5 channels at 10.24 kHz, 2900 r/min.
name: eswp
window: 1250
hidden_labels: [strong_blade_wear]
