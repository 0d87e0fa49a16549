"""The code, libraries and objects that a pipeline's results depend on.

Nothing here tries to prove that two pieces of code are equal. hybridsel counts by one hash of its
files, and a user's module by its file and its current state. Whatever cannot be checked gets a
random entry, so that no stored trial matches it.
"""

import inspect
import platform
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import hybridsel
from hybridsel._core.fingerprint import fingerprint, is_importable, module_of, variables_of
from hybridsel._core.module_text import digest, imports_of, source_of, syntax_digest
from hybridsel._core.user_modules import file_of, is_users_module, load_if_users, package_of
from hybridsel.experiment.trial_store import CODE_LENGTH
from hybridsel.pipeline.description import Pipeline, Step

# The version or hash of each library and module, by its name. Further facts about one of them, or
# about a step, are named "ASPECT of NAME".
Provenance = dict[str, str]

_NUMERICAL = ("numpy", "numba", "scipy", "sklearn", "pandas")
_UNKNOWN = "unknown "  # starts a value that matches no other; a reason and a random text follow
_NO_FILE = "it is defined in a script, a notebook or a function"
_NO_HASH = "it holds an object that cannot be pickled"


class ProvenanceReader:
    """A reader of one run's provenance, which examines each module and step only once."""

    def __init__(self) -> None:
        self._of_step, self._of_module = cache(_of_step), cache(_of_module)

    def of(self, pipeline: Pipeline) -> Provenance:
        """Return the version or hash of all the code and objects that the pipeline depends on."""
        provenance = {name: _version(name) for name in _NUMERICAL}
        provenance["python"] = "{}.{}".format(*sys.version_info)
        # The version in memory tells a process apart that was started before an upgrade.
        provenance["hybridsel"] = digest(
            f"{hybridsel.__version__}{_files_digest('hybridsel')}".encode()
        )
        seen, pending = set(), list[str]()
        for entries, modules in map(self._of_step, pipeline.steps()):
            provenance |= {
                name: _joined(provenance.get(name), value) for name, value in entries.items()
            }
            pending += modules
        while pending:
            if (module := pending.pop()) not in seen:
                seen.add(module)
                entries, modules = self._of_module(module)
                provenance |= entries
                pending += modules
        return dict(sorted(provenance.items()))


def _joined(first: str | None, second: str) -> str:
    """Combine the values of one entry: two steps of a pipeline can have the same name."""
    if first is None or first == second:
        return second
    unknown = [value for value in (first, second) if value.startswith(_UNKNOWN)]
    return unknown[0] if unknown else digest(f"{first}{second}".encode())


def _of_step(step: Step) -> tuple[Provenance, list[str]]:
    """Return the entries for the objects that a step holds, and the modules that define them."""
    entries, modules = {}, list[str]()
    for definition in step.fingerprint.definitions:
        if not is_importable(definition):
            name = f"{module_of(definition)}.{definition.__qualname__}"
            entries[f"the definition of {name}"] = _unknown(_NO_FILE)
        modules += map(module_of, getattr(definition, "__mro__", [definition]))
    if step.fingerprint.definitions:
        entries[f"the settings of {step.name}"] = step.fingerprint.digest or _unknown(_NO_HASH)
    modules = [module for module in modules if module != "__main__"]
    libraries = {package_of(module) for module in modules if not is_users_module(module)}
    entries |= {name: _version(name) for name in libraries - {"hybridsel"} if _version(name)}
    return entries, modules


def _of_module(module: str) -> tuple[Provenance, list[str]]:
    """Return the entries for a module, and the other modules that it uses."""
    if module == "__main__":
        return {"the state of __main__": _unknown("it is a script or a notebook")}, []
    if load_if_users(module):
        return _of_users_module(module)
    package = package_of(module)
    is_covered = package in ("hybridsel", *_NUMERICAL, *sys.stdlib_module_names)
    if is_covered or is_users_module(package) or not _files_digest(package):
        return {}, []
    # A user's own installed package often changes without a new version.
    return {f"the files of {package}": _files_digest(package)}, []


def _of_users_module(module: str) -> tuple[Provenance, list[str]]:
    """Return the entries for a user's module, and the other modules that it uses.

    Both its file and its loaded state are hashed, since either can change while the other stays.
    """
    variables = variables_of(sys.modules[module])
    state = fingerprint(variables, with_code=True)
    entries = {f"the classes and variables of {module}": state.digest or _unknown(_NO_HASH)}
    used = list(map(module_of, state.definitions))
    try:
        used += imports_of(module, in_functions=True)
        if source := source_of(module):
            entries[module] = syntax_digest(source)
        elif (file := Path(file_of(module) or "")).is_file():  # such as a compiled extension
            entries[module] = digest(file.read_bytes())
    except SyntaxError:
        entries[f"the file of {module}"] = _unknown("its file is no longer valid Python")
    used += [value.__name__ for value in variables.values() if inspect.ismodule(value)]
    if parent := module.rpartition(".")[0]:
        used.append(parent)
    return entries, used


@cache
def _files_digest(package: str) -> str:
    """Return a hash of an installed package's Python files, or "" if it has none."""
    files: list[Path] = []
    with suppress(ImportError, ValueError):
        if spec := find_spec(package):
            folders = map(Path, spec.submodule_search_locations or ())
            files = [file for folder in folders for file in folder.rglob("*.py")]
            files = files or [Path(spec.origin or "")]
    # Sorted and with one kind of line end, so that machines of a cluster agree.
    hashes = sorted(
        digest(file.name.encode() + file.read_bytes().replace(b"\r\n", b"\n"))
        for file in files
        if file.is_file()
    )
    return digest("".join(hashes).encode()) if hashes else ""


def _unknown(reason: str) -> str:
    """Return a random value for an entry that cannot be checked, so that it matches no other."""
    return f"{_UNKNOWN}{reason} {uuid.uuid4().hex}"


def _version(package: str) -> str:
    """Return the version of a numerical or an already imported library, or else ""."""
    module = import_module(package) if package in _NUMERICAL else sys.modules.get(package)
    if module is None or package in sys.stdlib_module_names:
        return ""
    return str(vars(module).get("__version__", ""))  # getattr warns where it is deprecated


def versions(pipelines: Iterable[Pipeline] = ()) -> dict[str, str]:
    """Return the versions of hybridsel, Python and the libraries that the pipelines use."""
    reader = ProvenanceReader()
    used = {_subject(name) for pipeline in pipelines for name in reader.of(pipeline)}
    libraries = sorted(name for name in {*used, *_NUMERICAL} if "." not in name and _version(name))
    ours = {"hybridsel": hybridsel.__version__, "python": platform.python_version()}
    return ours | {name: _version(name) for name in libraries}


def provenance_id(provenance: Provenance) -> str:
    """Return the short hash of a provenance with which a trial's key ends."""
    return digest(repr(provenance).encode())[:CODE_LENGTH]


def installed_part(provenance: Provenance) -> Provenance:
    """Return the entries that must be equal on every machine of a cluster."""
    return {name: value for name, value in provenance.items() if _subject(name) == name}


def changes(old: Provenance, new: Provenance) -> list[str]:
    """Return a phrase for each library, module or object that is known to have changed."""
    differing = {name for name, value in new.items() if old.get(name) != value}
    phrases = []
    for name in sorted(differing):
        before, now, subject = old.get(name, ""), new[name], _subject(name)
        if subject == name:
            is_version = "." in before  # a hash has no dot
            phrases.append(f"{name} {before} to {now}" if is_version else f"the code of {name}")
        elif before and subject not in differing and not now.startswith(_UNKNOWN):
            phrases.append(name)
    return phrases


def uncheckable(provenance: Provenance) -> list[str]:
    """Return a phrase for each thing that cannot be checked for changes, with the reason."""
    return [
        f"{_subject(name)} ({value.removeprefix(_UNKNOWN).rpartition(' ')[0]})"
        for name, value in provenance.items()
        if value.startswith(_UNKNOWN)
    ]


def _subject(name: str) -> str:
    """Return the NAME of an entry that is called "ASPECT of NAME", and any other name as it is."""
    return name.rpartition(" of ")[2]
