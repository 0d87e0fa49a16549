# Table II of Abroudi et al. (2013), on held-out rows. `hybridsel table` also runs it under the
# paper protocol, with the arms that the paper printed.
# docs/methods/papers.md explains each choice.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess, wisconsin]
encoding: ordinal
network:
  - {name: mlp, activation: logistic, tune: false}
  - {name: nfn, solver: paper}
pipelines:
  - selector: {name: random, rows: {like: mfcnn}}
  - selector: mfcnn
  - selector: mfcnn
    reducer:
      name: anteda
      features: &F
        per_dataset: {heart: 6, letter: 8, breast: 2, twonorm: 7, wine: 6, sonar: 13, nursery: 6,
                      pima: 5, spambase: 21, magic: 7, ionosphere: 13, bupa: 4, chess: 10,
                      wisconsin: 2}
  - selector: {name: guided, rows: {like: mfcnn}}
    reducer: {name: guided, features: *F}
    order: features-first
  - selector: none
evaluation: {protocol: cv, folds: 5, repeats: 10}
