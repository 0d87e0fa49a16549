# Guided directions and then guided rows, at the budgets that Table II prints: F features, and I rows
# or half as many. I is taken as a share of the set, and so shrinks with the training fold.
dataset: [heart, letter, breast, twonorm, wine, sonar, nursery, pima, spambase, magic, ionosphere,
          bupa, chess]
reducer:
  name: guided
  features:
    per_dataset:
      {heart: 6, letter: 8, breast: 2, twonorm: 7, wine: 6, sonar: 13, nursery: 6, pima: 5,
       spambase: 21, magic: 7, ionosphere: 13, bupa: 4, chess: 10}
selector:
  name: guided
  rows:
    - per_dataset:
        {heart: 0.3889, letter: 0.2268, breast: 0.3671, twonorm: 0.1409, wine: 0.3427,
         sonar: 0.2692, nursery: 0.2047, pima: 0.4453, spambase: 0.2147, magic: 0.3443,
         ionosphere: 0.2365, bupa: 0.5681, chess: 0.0954}
    - per_dataset:
        {heart: 0.1944, letter: 0.1134, breast: 0.1836, twonorm: 0.0705, wine: 0.1713,
         sonar: 0.1346, nursery: 0.1024, pima: 0.2227, spambase: 0.1074, magic: 0.1721,
         ionosphere: 0.1182, bupa: 0.2841, chess: 0.0477}
order: features-first
network: mlp
evaluation: {protocol: cv, folds: 5, repeats: 4}
