"""The code and libraries that a pipeline's results depend on, and nothing else."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module

import hybridsel
from hybridsel._core.estimators import parts_of
from hybridsel._core.loaded_code import LoadedCode
from hybridsel._core.module_text import (
    digest,
    is_users_module,
    load_users_imports,
    source_of,
    syntax_digest,
    with_imports,
)
from hybridsel.experiment.cell_store import CODE_LENGTH
from hybridsel.pipeline import evaluate, splitting
from hybridsel.pipeline.description import Pipeline

Provenance = dict[str, str]  # a version or a hash for each library, module or class

_LOADED = "class "  # starts the name of an entry that is for code in memory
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
    classes = {type(part) for step in pipeline.steps() for part in parts_of(step.prototype)}
    found, modules = {}, {each.__module__ for each in classes}
    for each in classes:
        if code := _loaded_code(each):
            found[f"{_LOADED}{each.__module__}.{each.__qualname__}"] = code.digest
            modules |= code.modules
    return dict(sorted((found | _of_modules(modules)).items()))


def installed_part(found: Provenance) -> Provenance:
    """What must be alike on every machine of a cluster: the files, and not what is in memory."""
    return {name: value for name, value in found.items() if not name.startswith(_LOADED)}


def provenance_id(found: Provenance) -> str:
    return digest(repr(found).encode())[:CODE_LENGTH]


def changes(old: Provenance, new: Provenance) -> list[str]:
    """What differs, in words."""
    found = []
    for name in sorted(old.keys() | new.keys()):
        before, now = old.get(name), new.get(name)
        if before == now:
            continue
        is_version = before and now and "." in before  # a hash has no dot
        found.append(f"{name} {before} to {now}" if is_version else f"the code of {name}")
    return found


def _loaded_code(estimator_class: type) -> LoadedCode | None:
    """A notebook's class has no file, and a user's file may have been edited since its import."""
    if estimator_class.__module__ == "__main__" or "<locals>" in estimator_class.__qualname__:
        return LoadedCode(estimator_class)
    return _as_imported(estimator_class) if is_users_module(estimator_class.__module__) else None


# Read once, so that what a module's own runs leave in its variables does not count as an edit.
_as_imported = cache(LoadedCode)


def _of_modules(modules: set[str]) -> Provenance:
    """Our modules and the user's count by their code, and an installed library by its version."""
    ours = frozenset(name for name in modules if name.startswith("hybridsel."))
    found = _of_our_modules(ours) | {"python": "{}.{}".format(*sys.version_info)}
    others = modules - ours - {"__main__"}
    for name in with_imports(others | load_users_imports(others), is_users_module):
        package = name.partition(".")[0]
        if name.startswith("hybridsel."):
            found |= _of_our_modules(frozenset([name]))
        elif is_users_module(name):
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


def _version(package: str) -> str:
    module = import_module(package) if package in _NUMERICAL else sys.modules.get(package)
    return "" if package in sys.stdlib_module_names else str(getattr(module, "__version__", ""))
