# @package _global_
# Paper 2's rig, simulated: 6 points at 2,500 Hz, three speeds.
dataset:
  name: centrifugal
  window: 2500
  set: C
  point: 0  # null for all six
simulator:
  healthy_runs: ${.runs}
  windows: 20
