# Paper 1's three detectors and two classifiers.
models: [ocsvm, akpca, isolation_forest, svm, feature_cnn]
add: []
fusions: [together, mean]
fusion_of: {}
favourites: []
