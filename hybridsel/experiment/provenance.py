"""The code and libraries that a pipeline's results depend on, and nothing else."""

import platform
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import hybridsel
from hybridsel._core.estimators import is_estimator
from hybridsel._core.sources import code_digest, digest, source_of, syntax_digest, with_imports
from hybridsel.pipeline import evaluate, splitting
from hybridsel.pipeline.description import Pipeline

Provenance = dict[str, str]  # a version or a hash for each library, module or class

_NUMERICAL = ("numpy", "numba", "scipy", "sklearn", "pandas")
# They list or word things, and compute nothing.
_INERT = ("hybridsel", "hybridsel.registry", "hybridsel.errors")


def versions(pipelines: Iterable[Pipeline] = ()) -> dict[str, str]:
    """For people: those of hybridsel, of Python, and of the libraries that are used."""
    used = {name for pipeline in pipelines for name in provenance(pipeline)} | set(_NUMERICAL)
    libraries = sorted(name for name in used - {"python"} if "." not in name and _version(name))
    ours = {"hybridsel": hybridsel.__version__, "python": platform.python_version()}
    return ours | {name: _version(name) for name in libraries}


def provenance(pipeline: Pipeline) -> Provenance:
    classes = {type(part) for step in pipeline.steps() for part in _estimators(step.prototype)}
    found = dict(_of_modules(frozenset(each.__module__ for each in classes)))
    for each in classes:
        if each.__module__ == "__main__" or "<locals>" in each.__qualname__:
            found[f"class {each.__qualname__}"] = code_digest(each)
    return dict(sorted(found.items()))


def provenance_id(found: Provenance) -> str:
    return digest(repr(found).encode())[:8]


def changes(old: Provenance, new: Provenance) -> list[str]:
    """What differs, in words."""
    return [
        f"{name} {old[name]} to {new[name]}"
        if "." in old.get(name, "") and name in new
        else f"the code of {name}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def _estimators(estimator: Any) -> list[Any]:
    return [estimator, *filter(is_estimator, estimator.get_params().values())]


def _of_modules(modules: frozenset[str]) -> Provenance:
    """Our modules and the user's count by their code, and an installed library by its version."""
    ours = frozenset(name for name in modules if name.startswith("hybridsel."))
    found = _of_our_modules(ours) | {"python": "{}.{}".format(*sys.version_info)}
    for name in with_imports(modules - ours - {"__main__"}, _is_local):
        package = name.partition(".")[0]
        if package == "hybridsel":
            found |= _of_our_modules(frozenset([name]))
        elif _is_local(name):
            found[name] = syntax_digest(source_of(name) or b"")
        elif _version(package):
            found[package] = _version(package)
    return found


@cache
def _of_our_modules(modules: frozenset[str]) -> Provenance:
    def computes(name: str) -> bool:
        return name.startswith("hybridsel.") and name not in _INERT

    reached = with_imports({evaluate.__name__, splitting.__name__, *modules}, computes)
    found = {name: _of_our_module(name) for name in reached if computes(name)}
    return found | {name: _version(name) for name in _NUMERICAL}


@cache
def _of_our_module(name: str) -> str:
    return syntax_digest(source_of(name) or b"")


def _is_local(module: str) -> bool:
    """Whether it is a file of the user's, and not of Python or of an installed package."""
    path = Path(getattr(sys.modules[module], "__file__", None) or "")
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    is_library = installed or path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not is_library and module.partition(".")[0] != "hybridsel"


def _version(package: str) -> str:
    module = import_module(package) if package in _NUMERICAL else sys.modules.get(package)
    return "" if package in sys.stdlib_module_names else str(getattr(module, "__version__", ""))
