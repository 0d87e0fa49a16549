# The choices that the first paper leaves open: the scaling before MFCNN, and the rows that AntEDA is
# fitted on. All else is as in `hybridsel table`.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
encoding: ordinal
selector:
  - {name: mfcnn, scale: minmax}
  - {name: mfcnn, scale: standard}
  - {name: mfcnn, scale: none}
reducer:
  - none
  - name: anteda
    fit_on: all
    features: &F
      per_dataset: {heart: 6, letter: 8, breast: 2, twonorm: 7, wine: 6, sonar: 13, nursery: 6,
                    pima: 5, spambase: 21, magic: 7, ionosphere: 13, bupa: 4, chess: 10}
  - {name: anteda, fit_on: selected, features: *F}
network:
  - {name: mlp, activation: logistic, tune: false}
  - {name: nfn, solver: paper}
evaluation: {protocol: cv, folds: 5, repeats: 4}
controls: false
