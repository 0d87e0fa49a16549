# Every row selector on the 13 sets of Table I, each beside random rows of the same count.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
selector:
  - [mfcnn, fcnn, cnn, rnn, enn, allknn, pop, drop3]
  - {chain: [enn, fcnn]}
  - {name: random, rows: [0.1, 0.2]}
  - {name: kmeans, rows: [0.1, 0.2]}
  - {name: ccs, rows: [0.1, 0.2]}
  - {name: case-control, rows: [0.1, 0.2]}
  - {name: mvs, rows: [0.1, 0.2]}
  - {name: guided, rows: [0.1, 0.2]}
network: mlp
evaluation: {protocol: cv, folds: 5, repeats: 4}
