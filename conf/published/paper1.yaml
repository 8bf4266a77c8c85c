# Paper 1's figures, measured on its authors' own rig. Each entry sets them beside one of the run's tables.
table3_samples:
  source: samples
  caption: "Paper 1, Table 3"
  match: [Class]
  rows:
    - {Class: normal, windows: 320}
    - {Class: coupling_misalignment, windows: 80}
    - {Class: mass_imbalance, windows: 80}
    - {Class: casing_ring_wear, windows: 80}
    - {Class: blade_wear, windows: 80}
    - {Class: bench_instability, windows: 80}
table4_detector_accuracy:
  source: detector_accuracy
  caption: "Paper 1, Table 4 (its two means for ISF (together) are swapped back)"
  match: [Model]
  rows:
    - {Model: OCSVM (together), mean: 0.367}
    - {Model: OCSVM (mean), mean: 0.546}
    - {Model: AKPCA (together), mean: 0.721}
    - {Model: AKPCA (mean), mean: 0.83}
    - {Model: ISF (together), mean: 0.453}
    - {Model: ISF (mean), mean: 0.817}
table5_detector_false_negative_rate:
  source: detector_false_negative_rate
  caption: "Paper 1, Table 5 (its two means for ISF (together) are swapped back)"
  match: [Model]
  rows:
    - {Model: OCSVM (together), mean: 0.927}
    - {Model: OCSVM (mean), mean: 0.645}
    - {Model: AKPCA (together), mean: 0.383}
    - {Model: AKPCA (mean), mean: 0.144}
    - {Model: ISF (together), mean: 0.793}
    - {Model: ISF (mean), mean: 0.227}
table6_network:
  source: network
  caption: "Paper 1, Table 6"
  match: [Layer]
  rows:
    - {Layer: 0, parameters: 0}
    - {Layer: 1, parameters: 160}
    - {Layer: 2, parameters: 0}
    - {Layer: 3, parameters: 2592}
    - {Layer: 4, parameters: 0}
    - {Layer: 5, parameters: 6208}
    - {Layer: 6, parameters: 0}
    - {Layer: 7, parameters: 139328}
    - {Layer: 8, parameters: 0}
    - {Layer: 9, parameters: 2080}
    - {Layer: 10, parameters: 0}
    - {Layer: 11, parameters: 198}
table8_classifier_accuracy:
  source: classifier_accuracy
  caption: "Paper 1, Table 8"
  match: [Model]
  rows:
    - {Model: 1DCNN (together), mean: 0.89}
    - {Model: 1DCNN (mean), mean: 0.993}
    - {Model: SVM (together), mean: 0.842}
    - {Model: SVM (mean), mean: 0.996}
table9_classifier_f1:
  source: classifier_f1
  caption: "Paper 1, Table 9"
  match: [Model]
  rows:
    - {Model: 1DCNN (together), mean: 0.89}
    - {Model: 1DCNN (mean), mean: 0.997}
    - {Model: SVM (together), mean: 0.838}
    - {Model: SVM (mean), mean: 1.0}
table10_decisions:
  source: decisions
  caption: "Paper 1, Table 10"
  match: [Class]
  rows:
    - {Class: normal, ADR: 0.11, MPS: normal, P_MPS: 1.0, decision: expert}
    - {Class: coupling_misalignment, ADR: 0.438, MPS: coupling_misalignment, P_MPS: 0.875, decision: act}
    - {Class: mass_imbalance, ADR: 0.11, MPS: mass_imbalance, P_MPS: 0.94, decision: act}
    - {Class: casing_ring_wear, ADR: 0.16, MPS: casing_ring_wear, P_MPS: 0.88, decision: act}
    - {Class: blade_wear, ADR: 0.19, MPS: blade_wear, P_MPS: 1.0, decision: act}
    - {Class: bench_instability, ADR: 1.0, MPS: bench_instability, P_MPS: 1.0, decision: act}
    - {Class: strong_blade_wear, ADR: 0.979, MPS: bench_instability, P_MPS: 0.583, decision: expert}
