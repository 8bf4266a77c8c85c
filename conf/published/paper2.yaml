# Paper 2's figures, measured on its authors' own rig. Each entry sets them beside one of the run's tables.
table1_specific_speed:
  source: specific_speed
  caption: "Paper 2, Table 1"
  match: [r/min]
  rows:
    - {r/min: 1450, specific speed: 211.83}
    - {r/min: 1000, specific speed: 139.44}
    - {r/min: 600, specific speed: 78.49}
table2_data_sets:
  source: data_sets
  caption: "Paper 2, Table 2"
  match: [set]
  rows:
    - {set: A, training: 420, test: 180}
    - {set: B, training: 840, test: 360}
    - {set: C, training: 1260, test: 540}
tableA1_activation:
  source: activation
  caption: "Paper 2, Table A1"
  match: [activation]
  rows:
    - {activation: tanh, accuracy: 0.8444, loss: 0.3129}
    - {activation: softsign, accuracy: 0.8759, loss: 0.3231}
    - {activation: selu, accuracy: 0.8759, loss: 0.2994}
    - {activation: relu, accuracy: 0.9593, loss: 0.172}
    - {activation: elu, accuracy: 0.8444, loss: 0.3495}
table4_kernel_size:
  source: kernel_size
  caption: "Paper 2, Table 4"
  match: [kernels]
  rows:
    - {kernels: 3, accuracy: 0.8315, loss: 0.3993}
    - {kernels: 5, accuracy: 0.8944, loss: 0.2999}
    - {kernels: 7, accuracy: 0.9019, loss: 0.3009}
    - {kernels: 9, accuracy: 0.9593, loss: 0.172}
    - {kernels: 11, accuracy: 0.9611, loss: 0.1005}
    - {kernels: 13, accuracy: 0.9019, loss: 0.1796}
    - {kernels: 15, accuracy: 0.8722, loss: 0.23}
table5_batch_size:
  source: batch_size
  caption: "Paper 2, Table 5"
  match: [batch_size]
  rows:
    - {batch_size: 128, accuracy: 0.9463, loss: 0.1279}
    - {batch_size: 256, accuracy: 0.9, loss: 0.1779}
    - {batch_size: 512, accuracy: 0.8593, loss: 0.258}
    - {batch_size: 1024, accuracy: 0.863, loss: 0.3318}
    - {batch_size: 2048, accuracy: 0.8167, loss: 0.4817}
table6_epochs:
  source: epochs
  caption: "Paper 2, Table 6"
  match: [epochs]
  rows:
    - {epochs: 30, accuracy: 0.8944, loss: 0.2409}
    - {epochs: 60, accuracy: 0.9463, loss: 0.1279}
    - {epochs: 90, accuracy: 0.9315, loss: 0.2278}
    - {epochs: 120, accuracy: 0.913, loss: 0.1544}
table7_optimizer:
  source: optimizer
  caption: "Paper 2, Table 7"
  match: [optimizer]
  rows:
    - {optimizer: adagrad, accuracy: 0.4167, loss: 1.3724}
    - {optimizer: adam, accuracy: 0.95, loss: 0.1405}
    - {optimizer: adamax, accuracy: 0.8722, loss: 0.2357}
    - {optimizer: nadam, accuracy: 0.9611, loss: 0.1255}
    - {optimizer: rmsprop, accuracy: 0.6704, loss: 0.6479}
    - {optimizer: sgd, accuracy: 0.3315, loss: 1.1825}
table8_depth:
  source: depth
  caption: "Paper 2, Table 8"
  match: [depth]
  rows:
    - {depth: 1, accuracy: 0.8315, loss: 0.4233}
    - {depth: 2, accuracy: 0.9611, loss: 0.1255}
    - {depth: 3, accuracy: 0.8926, loss: 0.1867}
table11_kernel_scales:
  source: kernel_scales
  caption: "Paper 2, Table 11"
  match: [kernels]
  rows:
    - {kernels: [[7, 32], [9, 11]], accuracy: 0.9796, loss: 0.1158}
    - {kernels: [[7, 32], [7, 9, 11]], accuracy: 0.9667, loss: 0.1413}
    - {kernels: [[7, 32], [7, 9, 11, 13]], accuracy: 0.9815, loss: 0.1043}
    - {kernels: [[7, 32, 64], [9, 11]], accuracy: 0.9667, loss: 0.1315}
    - {kernels: [[7, 32, 64], [7, 9, 11]], accuracy: 0.9778, loss: 0.1091}
    - {kernels: [[7, 32, 64], [7, 9, 11, 13]], accuracy: 0.9815, loss: 0.104}
    - {kernels: [[7, 11, 32, 64], [9, 11]], accuracy: 0.9778, loss: 0.1088}
    - {kernels: [[7, 11, 32, 64], [7, 9, 11]], accuracy: 0.9519, loss: 0.1364}
    - {kernels: [[7, 11, 32, 64], [7, 9, 11, 13]], accuracy: 0.9704, loss: 0.1007}
table12_set_a:
  source: points
  caption: "Paper 2, Table 12"
  where: {set: A}
  match: [point, model]
  rows:
    - {point: 0, model: cnn, accuracy: 0.9222, loss: 0.2307}
    - {point: 0, model: ms_cnn, accuracy: 0.9517, loss: 0.1112}
    - {point: 1, model: cnn, accuracy: 0.7667, loss: 0.4308}
    - {point: 1, model: ms_cnn, accuracy: 0.8967, loss: 0.1995}
    - {point: 2, model: cnn, accuracy: 0.8556, loss: 0.2957}
    - {point: 2, model: ms_cnn, accuracy: 0.9217, loss: 0.1675}
    - {point: 3, model: cnn, accuracy: 0.6556, loss: 0.6026}
    - {point: 3, model: ms_cnn, accuracy: 0.7222, loss: 0.4696}
    - {point: 4, model: cnn, accuracy: 0.9333, loss: 0.1735}
    - {point: 4, model: ms_cnn, accuracy: 0.945, loss: 0.1175}
    - {point: 5, model: cnn, accuracy: 0.9167, loss: 0.193}
    - {point: 5, model: ms_cnn, accuracy: 0.9467, loss: 0.1171}
table14_set_b:
  source: points
  caption: "Paper 2, Table 14"
  where: {set: B}
  match: [point, model]
  rows:
    - {point: 0, model: cnn, accuracy: 0.9667, loss: 0.1036}
    - {point: 0, model: ms_cnn, accuracy: 0.9767, loss: 0.0835}
    - {point: 1, model: cnn, accuracy: 0.925, loss: 0.2009}
    - {point: 1, model: ms_cnn, accuracy: 0.94, loss: 0.1375}
    - {point: 2, model: cnn, accuracy: 0.9556, loss: 0.17}
    - {point: 2, model: ms_cnn, accuracy: 0.965, loss: 0.1007}
    - {point: 3, model: cnn, accuracy: 0.7083, loss: 0.4959}
    - {point: 3, model: ms_cnn, accuracy: 0.8767, loss: 0.3008}
    - {point: 4, model: cnn, accuracy: 0.8528, loss: 0.2497}
    - {point: 4, model: ms_cnn, accuracy: 0.8817, loss: 0.2041}
    - {point: 5, model: cnn, accuracy: 0.9222, loss: 0.2048}
    - {point: 5, model: ms_cnn, accuracy: 0.9517, loss: 0.1196}
table15_set_c:
  source: points
  caption: "Paper 2, Table 15"
  where: {set: C}
  match: [point, model]
  rows:
    - {point: 0, model: cnn, accuracy: 0.8815, loss: 0.2081}
    - {point: 0, model: ms_cnn, accuracy: 0.97, loss: 0.1506}
    - {point: 1, model: cnn, accuracy: 0.7963, loss: 0.5109}
    - {point: 1, model: ms_cnn, accuracy: 0.9083, loss: 0.3018}
    - {point: 2, model: cnn, accuracy: 0.8093, loss: 0.4722}
    - {point: 2, model: ms_cnn, accuracy: 0.9133, loss: 0.3307}
    - {point: 3, model: cnn, accuracy: 0.7481, loss: 0.6712}
    - {point: 3, model: ms_cnn, accuracy: 0.8733, loss: 0.297}
    - {point: 4, model: cnn, accuracy: 0.8444, loss: 0.4085}
    - {point: 4, model: ms_cnn, accuracy: 0.915, loss: 0.207}
    - {point: 5, model: cnn, accuracy: 0.8167, loss: 0.349}
    - {point: 5, model: ms_cnn, accuracy: 0.925, loss: 0.2152}
