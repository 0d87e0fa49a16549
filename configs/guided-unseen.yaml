# The guided methods and their rivals on the other bundled sets, on which they were not tuned.
dataset: [wisconsin, appendicitis, hepatitis, labor, led24, lymphography, promoter, spectf, vowel,
          winequality-red, yeast]
pipelines:
  - selector:
      - {name: random, rows: [0.1, 0.2]}
      - {name: kmeans, rows: [0.1, 0.2]}
      - {name: ccs, rows: [0.1, 0.2]}
      - {name: guided, rows: [0.1, 0.2]}
  - reducer:
      - {name: mrmr, features: 0.5}
      - {name: rfe, features: 0.5}
      - {name: guided-columns, features: 0.5}
      - {name: pca, features: 0.5}
      - {name: guided, features: 0.5}
network: mlp
evaluation: {protocol: cv, folds: 5, repeats: 4}
