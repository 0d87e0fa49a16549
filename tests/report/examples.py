HOSTILE = [
    "<script>window.ran=1</script>",
    "=1+1",
    "a_b%",
    "../$x$",
    "\"'><img src=x onerror=window.ran=1>",
    r"$\undefined{$ & {{7*7}}",
    "]]></text></svg><svg onload=window.ran=1>",
]
CONFIGS = {
    "hostile": {
        "selector": ["enn", {"name": "random", "rows": [7, 30]}],
        "reducer": {"name": "mrmr", "features": 7},
        "network": "tree",
        "evaluation": {"folds": 2, "repeats": 1},
    },
    "grid": {
        "dataset": "pima",
        "selector": ["fcnn", "enn", {"name": "random", "rows": [0.02, 0.5]}],
        "reducer": ["none", {"name": "anteda", "features": 2}],
        "network": "knn",
        "evaluation": {"folds": 5, "repeats": 1},
    },
    "paper": {
        "dataset": ["wine", "heart"],
        "selector": ["fcnn", "mfcnn"],
        "network": "knn",
        "evaluation": "paper",
    },
    "plain": {"dataset": "wine", "network": "tree", "evaluation": "holdout", "controls": False},
}
