# Every feature reducer on the 13 sets of Table I. Those that take a budget keep half the features;
# FDA gives classes - 1, and the other filters decide for themselves.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
reducer:
  - {name: anteda, features: 0.5}
  - {name: eda, features: 0.5}
  - {name: pca, features: 0.5}
  - {name: guided, features: 0.5}
  - fda
  - [fcbf, cfs, cns, spbi-cfs, spbi-cns, cnbi-cns]
  - {name: mrmr, features: 0.5}
  - {name: rfe, features: 0.5}
  - {name: guided-columns, features: 0.5}
network: mlp
evaluation: {protocol: cv, folds: 5, repeats: 4}
