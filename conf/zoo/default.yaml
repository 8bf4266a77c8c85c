# The quick models. Ties go to the earlier one.
models: [mahalanobis, akpca, ocsvm, lda, svm]
add: []
fusions: [concat, mean]
