# Paper 1's three detectors and two classifiers.
models: [ocsvm, akpca, isolation_forest, feature_cnn, svm]
add: []
fusions: [together, mean]
