import re
import shutil
import subprocess

import pytest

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
    "many": {
        "dataset": ["wine", "labor", "appendicitis", "lymphography"],
        "selector": ["none", "enn", "fcnn", {"name": "kmeans", "rows": [0.2, 0.3, 0.5]}],
        "reducer": ["none", {"name": "mrmr", "features": 3}],
        "network": ["knn", "tree"],
        "evaluation": {"folds": 2, "repeats": 1},
    },
    "plain": {"dataset": "wine", "network": "tree", "evaluation": "holdout", "controls": False},
}
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")


def compile_latex(path):
    """Compile a document, in which nothing may stick out of the text. Return the log."""
    arguments = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", str(path)]
    done = subprocess.run(arguments, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|Float too large", done.stdout), done.stdout
    return done.stdout
