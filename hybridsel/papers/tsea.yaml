# The experiment of Tallón-Ballesteros et al. (2013), on those of its sets that can be bundled.
dataset: [appendicitis, breast, heart, hepatitis, labor, led24, lymphography, pima, promoter,
          spectf, vowel, winequality-red, yeast]
encoding: onehot
pipelines:
  - reducer: [none, spbi-cfs, spbi-cns, cnbi-cns, fcbf]
    network: {name: punn, polish: false}
  - network: [{name: mlp, tune: false}, rbf, knn, tree]
evaluation: {protocol: holdout, test_size: 0.25, repeats: 10}
controls: false
