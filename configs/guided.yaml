# The guided methods beside their rivals, on the 13 sets of Table I. They were developed on these.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
pipelines:
  - selector:
      - {name: random, rows: [0.1, 0.2]}
      - {name: kmeans, rows: [0.1, 0.2]}
      - {name: ccs, rows: [0.1, 0.2]}
      - {name: guided, rows: [0.1, 0.2]}
  - reducer:
      - {name: mrmr, features: 0.5}
      - {name: guided-columns, features: 0.5}
      - {name: pca, features: 0.5}
      - {name: guided, features: 0.5}
network: mlp
evaluation: {protocol: cv, folds: 5, repeats: 10}
