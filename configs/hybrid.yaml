# The hybrid method of Abroudi et al. (2013): MFCNN keeps rows, then AntEDA projects the features.
dataset: spambase
selector: mfcnn
reducer: {name: anteda, features: 21}
network: [mlp, nfn]
evaluation: {protocol: cv, folds: 5, repeats: 2}
seed: 0
