"""What each column is: numbers, categories, or nothing to learn from."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from hybridsel._core.arrays import Float64, Mask
from hybridsel.data import limits
from hybridsel.data.columns.values import Cells, TextCells
from hybridsel.data.dataset import Column
from hybridsel.data.options import SourceOptions
from hybridsel.errors import InputError

_MANY = 20  # more distinct values than a set of codes usually has
_ID_NAME = re.compile(r"(?i:(^|[ _.-]|row|record|case|sample)id:?$|^id[ _.-])|[a-z]I[Dd]$")
# These also name measurements, so they count only if no value repeats.
_ROW_NAME = re.compile(
    r"(?i)(idx|index|key|row|no|nr|#|unnamed: \d+|(row|record|case|serial|sample)[ _.]?"
    r"(no|nr|num|number|names?))\.?"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T,].*)?$"
)

Feature = tuple[Column, Float64]


@dataclass
class Interpreter:
    """Turns cells into features. A method that returns text gives the reason to leave one out."""

    options: SourceOptions
    place: Callable[[int], str]
    notes: list[str] = field(default_factory=list)

    def infer(self, name: str, cells: Cells, named: bool, nominal: bool) -> Feature | str:
        """`named` is false for a gap in the header, `nominal` true for declared categories."""
        if isinstance(cells, TextCells):
            if len(cells.texts) == 0:
                return "no values"
            if nominal or not self._holds_numbers(name, cells):
                return _unusable_text(name, cells) or self.categories(name, cells)
        column, values = self.numbers(name, cells)
        if np.isnan(values[0]) and np.isnan(values).all():
            return "no values"
        return self._identifier(name, values, named) or (column, values)

    def numbers(self, name: str, cells: Cells) -> Feature:
        if isinstance(cells, TextCells):
            self._refuse(
                name,
                cells,
                cells.among(cells.parsed.words),
                "among numbers. Correct it, or list it under `missing`, or list the column under "
                "`categorical` or `drop`",
            )
            self._refuse(
                name,
                cells,
                cells.among(cells.parsed.unclear & (self.options.decimal != cells.parsed.mark)),
                'where the mark could be for decimals or thousands. Set `decimal` to "," or ".", '
                "and write the whole column that way",
            )
            cells = cells.spread(cells.parsed.values + 0.0)  # as for plain numbers, no -0.0
        if max(cells.max(), -cells.min()) <= limits.MAX_MAGNITUDE:
            return Column(name), cells
        self._refuse(
            name,
            cells,
            (cells > limits.MAX_MAGNITUDE) | (cells < -limits.MAX_MAGNITUDE),
            f"but numbers must lie within ±{limits.MAX_MAGNITUDE:g}. Correct it, or list it under "
            "`missing`",
        )
        return Column(name), cells

    def categories(self, name: str, cells: TextCells) -> Feature:
        if len(cells.texts) > limits.MAX_LEVELS:
            raise InputError(
                f"Column {name!r} has {len(cells.texts):,} categories, and the limit is "
                f"{limits.MAX_LEVELS:,}. Merge rare ones, or list the column under `drop`."
            )
        positions, levels = cells.labels()
        self.note_misspellings(name, cells)
        return Column(name, levels), cells.spread(positions.astype(np.float32))  # half the memory

    def as_trained(self, column: Column, cells: Cells) -> Float64:
        """Read cells as `column` was read in training. A new category gets the code -1."""
        if column.levels is None or not isinstance(cells, TextCells):
            return self.numbers(column.name, cells)[1]
        return cells.spread(cells.labels(column.levels)[0])

    def note_misspellings(self, name: str, cells: TextCells) -> None:
        """Point out a rare label that differs from a common one by case or a full stop alone."""
        positions, levels = cells.labels()
        plain = [unicodedata.normalize("NFKC", level).casefold().rstrip(".") for level in levels]
        if len(set(plain)) == len(plain):
            return
        counts = np.bincount(positions, cells.counts)
        commonest: dict[str, int] = {}
        for level in np.argsort(-counts, kind="stable").tolist():
            usual = commonest.setdefault(plain[level], level)
            if 4 * counts[level] <= counts[usual]:
                row = int(cells.among(positions == level).argmax())
                self.notes.append(
                    f"Column {name!r} has {levels[level]!r} on {self.place(row)}, and it is kept "
                    f"apart from the commoner {levels[usual]!r}."
                )

    def _refuse(self, name: str, cells: Cells, faulty: Mask, problem: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            cell = repr(cells.at(row)[:60]) if isinstance(cells, TextCells) else cells[row]
            raise InputError(f"Column {name!r} has {cell} on {self.place(row)}, {problem}.")

    def _holds_numbers(self, name: str, cells: TextCells) -> bool:
        """Whether any words in a column are strays, and not categories such as 1, 2, 3, more."""
        is_word, is_number = cells.parsed.words, ~np.isnan(cells.parsed.values)
        if 0 < is_number.sum() < 10:  # as in None, 1, 2, where it is no gap
            is_word = is_word | np.array([t.lower() == "none" for t in cells.texts.to_pylist()])
        if not is_word.any() or not is_number.any():
            return bool(is_number.any() or (len(cells.texts) == 1 and not is_word[0]))
        words, numbers = cells.counts[is_word].sum(), cells.counts[is_number].sum()
        fractions = (cells.parsed.values != cells.parsed.values.round()) & is_number
        if (
            (numbers > words and words <= max(1, numbers / 20))
            or is_number.sum() >= max(10, 5 * is_word.sum())
            or fractions.sum() > max(3, is_word.sum())
        ):
            return True
        if numbers > words and not _unusable_text(name, cells):
            row = int(cells.among(is_word).argmax())
            self.notes.append(
                f"Column {name!r} is read as categories, since it has words among its numbers, "
                f"such as {cells.at(row)!r} on {self.place(row)}."
            )
        return False

    def _identifier(self, name: str, values: Float64, named: bool) -> str | None:
        """Distinct whole numbers may be measurements, so an id needs a name or a gapless run."""
        called_id = not named or _ID_NAME.search(name)
        first = values[:200]
        if (first % 1 > 0).any() or not (called_id or 2 * len(set(first.tolist())) >= len(first)):
            return None
        distinct, counts = np.unique(values, return_counts=True)
        unique, many = len(distinct) == len(values), len(distinct) > _MANY
        gapless = (np.diff(distinct) == 1).all() and (unique or (counts == 2).all())
        if gapless and (many or (np.diff(values) == 1).all()):
            return "row numbers; `numeric` keeps such a column"
        if (called_id and (unique or many)) or (unique and _ROW_NAME.fullmatch(name)):
            return "an id; `numeric` keeps such a column, and `groups` splits by it"
        if called_id:
            self.notes.append(f"Column {name!r} is kept as a number. If it is an id, `drop` it.")
        elif unique and many and (len(values) >= 100 or (np.diff(values) > 0).all()):
            self.notes.append(
                f"Column {name!r} has another whole number in every row. If it is an id, `drop` it."
            )
        return None


def _unusable_text(name: str, cells: TextCells) -> str | None:
    distinct, filled = len(cells.texts), np.count_nonzero(cells.codes >= 0)
    if pc.mean(pc.match_substring_regex(cells.texts[:1000], _DATE)).as_py() > 0.8:
        return "dates"
    mostly_distinct = 2 * distinct >= filled or _ID_NAME.search(name)
    if distinct >= 0.9 * len(cells.codes) or (distinct >= _MANY and mostly_distinct):
        return "names, ids or free text; `categorical` keeps such a column"
    if distinct > limits.MAX_LEVELS:
        return f"more than {limits.MAX_LEVELS:,} categories"
    return None


def stack(columns: Sequence[Float64]) -> Float64:
    """Columns side by side in C order, copied in blocks of rows that stay in the CPU's cache."""
    X = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(X), 4096):
        block = X[start : start + 4096]
        block.T[:] = [values[start : start + 4096] for values in columns]
        # One kind of zero and of NaN, so that equal tables hash equally.
        block += 0.0
        block[np.isnan(block)] = np.nan
    return X
