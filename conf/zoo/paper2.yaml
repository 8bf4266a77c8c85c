# Paper 2's two networks.
models: [cnn, ms_cnn]
add: []
fusions: [concat]
fusion_of: {}
favourites: []
