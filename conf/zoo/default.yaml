# The signature's two models, with paper 1's classical ones as rivals.
models: [view_distance, akpca, ocsvm, view_lda, svm]
add: []
fusions: [concat]
fusion_of: {akpca: mean, ocsvm: mean, svm: mean}  # in place of fusions
favourites: [view_distance, view_lda]  # chosen unless a rival is clearly better
