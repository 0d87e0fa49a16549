"""The code that results depend on."""

import hashlib
import inspect
import platform
from functools import cache
from importlib import import_module
from pathlib import Path

import hybridsel
from hybridsel.pipeline.description import Step

_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "pandas")


@cache
def versions() -> dict[str, str]:
    """The hash tells apart commits of one version number."""
    package = Path(hybridsel.__file__).parent
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in ("cli", "report"):
            digest.update(path.read_bytes())
    return {
        "hybridsel": hybridsel.__version__,
        "code": digest.hexdigest()[:16],
        "python": platform.python_version(),
    } | {name: import_module(name).__version__ for name in _LIBRARIES}


def imported_code(step: Step) -> list[str]:
    """The source file and package version of a user's class, so that an edit is noticed."""
    package = import_module(step.name.partition(".")[0])
    path = Path(getattr(inspect.getmodule(type(step.prototype)), "__file__", ""))
    source = path.read_bytes() if path.is_file() else b""
    return [hashlib.sha256(source).hexdigest(), str(getattr(package, "__version__", ""))]
