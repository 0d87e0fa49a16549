"""The one place where Numba's options are set.

Kernels are serial, release the GIL and allocate nothing: their caller passes scratch arrays.
Without Numba's allocator they compile faster and count no references in their loops.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_OPTIONS = {
    "nogil": True,
    "fastmath": False,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


class _KernelCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, a fifth of a short run's time. Code that
        # allocates nothing loads without it.
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, UnpicklingError):  # a cut file, or another user's
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk costs a compilation, not the result
            super().save_overload(signature, code)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on its first call, and keep the code on disk."""
    # Numba's cache misses an edit to a callee in another file, so the folder's name covers them.
    digest = _fingerprint(Path(function.__code__.co_filename))
    users_choice = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(users_choice or _cache_root()) / f"kernels-{digest}")
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        compiled._cache = _KernelCache(function)
    numba.config.CACHE_DIR = users_choice
    return compiled


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, as part of each of them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def _cache_root() -> Path:
    if os.access(_PACKAGE, os.W_OK):
        return _PACKAGE / "__pycache__"
    from platformdirs import user_cache_path

    return user_cache_path("hybridsel")


@cache
def _fingerprint(path: Path) -> str:
    """Hash a source file with those of the package that it imports, directly or not."""
    source = path.read_bytes() if path.is_file() else b""
    digest = hashlib.sha256(source)
    for module in re.findall(rb"^from hybridsel\.([\w.]+) import", source, re.MULTILINE):
        digest.update(_fingerprint(_PACKAGE / f"{module.decode().replace('.', '/')}.py").encode())
    return digest.hexdigest()[:12]
