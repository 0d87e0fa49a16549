"""The parser against Python's csv module, and large files against small ones."""

import csv
import io
import re

import numpy as np
import pyarrow as pa
import pytest

from hybridsel import load_dataset
from hybridsel.data.readers import csv_parser
from hybridsel.data.readers.numbers import plain_numbers
from hybridsel.data.readers.records import records_of
from hybridsel.data.readers.text import TextFile
from hybridsel.errors import InputError


def by_csv_module(text, has_escapes):
    lines = io.StringIO(text, newline="")
    if has_escapes:  # the module would drop a backslash that escapes nothing
        lines = (re.sub(r'(\\[\\",])|\\', lambda m: m[1] or "\\\\", line) for line in lines)
    escape = "\\" if has_escapes else None
    reader, line = csv.reader(lines, escapechar=escape, skipinitialspace=True), 1
    for cells in reader:
        if cells:
            yield line, cells
        line = reader.line_num + 1


def trimmed(records):
    return [(line, [cell.strip() for cell in cells]) for line, cells in records]


@pytest.mark.parametrize("has_escapes", [False, True])
def test_any_text_in_any_blocks_gives_the_rows_and_lines_of_the_csv_module(
    has_escapes, monkeypatch, tmp_path
):
    monkeypatch.setattr(csv_parser, "_swallows_rows", lambda *_: False)
    rng, dialect = np.random.default_rng(0), csv_parser.Dialect(has_escapes=has_escapes)
    marks = ["a", "é", "12", " ", ",", ",", '"', '"', "\n", "\r\n", "\r", "\t", "x\\"]
    for _ in range(300):
        text = "".join(rng.choice(marks, rng.integers(30))) + "z"
        (path := tmp_path / "any.csv").write_bytes(text.encode())
        monkeypatch.setattr(csv_parser, "_MAX_BLOCK_CHARACTERS", int(rng.integers(1, 40)))
        pieces = csv_parser.parse(TextFile(path, "utf-8"), dialect)
        records = [record for piece in pieces for record in records_of(piece)]
        assert trimmed(records) == trimmed(by_csv_module(text, has_escapes)), text


def test_runs_of_spaces_separate_cells_except_inside_quotes(tmp_path):
    (path := tmp_path / "aligned.txt").write_text('  1   "a  b"\t 2\n30 c    4 \n')
    pieces = csv_parser.parse(TextFile(path), csv_parser.Dialect(" "))
    records = [record for piece in pieces for record in records_of(piece)]
    assert records == [(1, ["1", "a  b", "2"]), (2, ["30", "c", "4"])]


def test_empty_cells_among_plain_numbers_are_missing():
    texts = pa.array(["1", "", "2.5", "", "-3"])
    np.testing.assert_array_equal(plain_numbers(texts, "."), [1, np.nan, 2.5, np.nan, -3])
    np.testing.assert_array_equal(plain_numbers(texts[3:], "."), [np.nan, -3])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_header_or_a_blank_row_is_found_in_a_block_of_regular_rows(end, monkeypatch, tmp_path):
    monkeypatch.setattr(csv_parser, "_MAX_BLOCK_CHARACTERS", 100)
    rows = ["1.5,2,a", "2.5,3,b"] * 25
    lines = ["x,z,y", *rows, " , ,", *rows, "x,z,y", *rows]
    (path := tmp_path / "joined.csv").write_bytes(end.join(lines).encode())
    dataset = load_dataset(path)
    assert len(dataset.y) == 150
    assert "Skipped line 103: the header again." in dataset.notes


def test_the_rules_and_line_numbers_hold_across_the_blocks_of_a_large_file(tmp_path):
    rows = [f'{row % 7}.5,"{"long" * 40}\n{row % 3}",{"ab"[row % 2]}' for row in range(9000)]
    lines = ["x,note,y", *rows[:8000], ",,", "x,note,y", *rows[8000:], "Source: a survey"]
    (path := tmp_path / "long.csv").write_text("\n".join(lines))
    dataset = load_dataset(path)
    assert np.array_equal(dataset.X[:, 0], np.arange(9000) % 7 + 0.5)
    assert "Skipped line 16003: the header again." in dataset.notes
    assert "Skipped line 18004: text below the table." in dataset.notes
    path.write_text("\n".join([*lines[:8500], "1,2,3,4", *lines[8500:]]))
    with pytest.raises(InputError, match="Line 16998 has 4 cells"):
        load_dataset(path)
