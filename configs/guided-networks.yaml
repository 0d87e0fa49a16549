# Do rows that were chosen for an MLP help other networks? It needs --allow-import.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
selector: [{name: random, rows: 0.1}, {name: guided, rows: 0.1}]
network: [nfn, rbf, punn, knn, tree, {class: sklearn.neural_network.MLPClassifier}]
evaluation: {protocol: cv, folds: 5, repeats: 2}
controls: false
