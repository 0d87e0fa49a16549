import importlib
import sys
from pathlib import Path

import numba
import pytest

from hybridsel._numba import disk_cache
from hybridsel._numba.jit import kernel

CALLER = """
from hybridsel._numba.jit import kernel
{statement}

@kernel
def answer():
    return {callee}()
"""
CALLEE = """
from hybridsel._numba.jit import inline
from sample.constants import NUMBER

@inline
def number():
    return NUMBER
"""
STYLES = {
    "from sample.callee import number": "number",
    "from sample import callee": "callee.number",
    "import sample.callee": "sample.callee.number",
    "import sample.callee as other": "other.number",
    "from .callee import number": "number",
    "if True:\n    from . import (\n        callee,\n    )": "callee.number",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write a package and import its kernel, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "compiled"))
    Path("sample").mkdir()
    Path("sample/__init__.py").touch()
    Path("sample/callee.py").write_text(CALLEE)

    def forget():
        for name in [name for name in sys.modules if name.split(".")[0] == "sample"]:
            del sys.modules[name]
        disk_cache.cache_folder.cache_clear()

    def load(number, statement="from sample.callee import number"):
        forget()
        Path("sample/constants.py").write_text(f"NUMBER = {number}")
        caller = Path("sample/caller.py")
        if not caller.exists():
            caller.write_text(CALLER.format(statement=statement, callee=STYLES[statement]))
        importlib.invalidate_caches()
        return importlib.import_module("sample.caller").answer

    yield load
    forget()


@pytest.mark.parametrize("statement", STYLES)
def test_an_edit_two_imports_away_replaces_the_cached_code(load, statement):
    assert load(1, statement)() == 1
    again = load(1)
    assert again() == 1 and again.stats.cache_hits
    assert load(2)() == 2
    assert len(list(Path("compiled").glob("kernels/*/*"))) == 1


def test_kernels_run_where_nothing_can_be_written(load):
    Path("compiled").touch()
    assert load(1)() == 1
    assert load(2)() == 2


def test_numbas_setting_is_put_back_even_after_an_error(load):
    before = numba.config.CACHE_DIR
    load(1)
    with pytest.raises(TypeError):
        kernel(Path)
    assert before == numba.config.CACHE_DIR
