# The gradient-trained networks and the references, with default settings and all the data.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
network: [mlp, nfn, rbf, knn, tree]
evaluation: {protocol: cv, folds: 5, repeats: 4}
controls: false
