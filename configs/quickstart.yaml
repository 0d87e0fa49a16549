# Which keeps more accuracy: the paper's selector, or as many guided rows?
dataset: pima
selector: [mfcnn, {name: guided, rows: {like: mfcnn}}]
network: mlp
