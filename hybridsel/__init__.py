"""How few rows and columns does a neural network need, and which method finds them?"""

from importlib import import_module
from typing import Any

from hybridsel.registry import METHODS

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without Numba and scikit-learn.
_HOMES = {method.class_name: method.module for method in METHODS} | {
    "InputError": "hybridsel.errors",
    "fit": "hybridsel.experiment.model_file",
    "save": "hybridsel.experiment.model_file",
    "shrink": "hybridsel.shrinking.shrink",
    "load": "hybridsel.experiment.model_file",
    "load_dataset": "hybridsel.data.sources",
    "run": "hybridsel.experiment.runner",
    "threads": "hybridsel._threads",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hybridsel' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
