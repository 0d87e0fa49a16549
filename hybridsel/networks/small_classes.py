"""scikit-learn's warnings about classes of few rows, which a selection makes on purpose."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from hybridsel._core.arrays import Ints

_CHANGING_FILTERS = threading.RLock()  # all threads share one list of them


def allowing_many_classes(labels: Ints) -> AbstractContextManager[None]:
    """Keep scikit-learn from guessing that under two rows a class are a regression problem."""
    if 2 * (labels.max() + 1) <= len(labels):
        return nullcontext()
    return ignoring_warning("The number of unique classes")


@contextmanager
def ignoring_warning(start: str) -> Iterator[None]:
    """Ignore the warning that starts so. Only one thread at a time runs such a block."""
    with _CHANGING_FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", start, UserWarning)
        yield
