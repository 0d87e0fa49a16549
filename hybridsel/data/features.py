"""What each column is: numbers, categories, or nothing to learn from."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from hybridsel._typing import Doubles, Ints, Mask
from hybridsel.data import limits
from hybridsel.data.cells import Cells, Text, missing_numbers
from hybridsel.data.dataset import Column
from hybridsel.data.options import SourceOptions
from hybridsel.errors import InputError

_MANY = 20  # more distinct values than a set of codes usually has
_ID_NAME = re.compile(
    r"(?i:^(|id|idx|index|key|row|no|nr|#|unnamed: \d+|(row|record|case|serial|sample)"
    r"[ _.]?(id|no|nr|num|number|name|names|code number))\.?:?$|[ _.-]id$|^id[ _.-])|[a-z]I[Dd]$"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T,].*)?$"
)

Feature = tuple[Column, Doubles]


@dataclass
class Interpreter:
    """Turns cells into features. A method that returns text gives the reason to leave one out."""

    options: SourceOptions
    place: Callable[[int], str]
    notes: list[str] = field(default_factory=list)

    def infer(self, name: str, cells: Cells, named: bool, nominal: bool) -> Feature | str:
        """`named` is false for a gap in the header, `nominal` true for declared categories."""
        if isinstance(cells, Text):
            if len(cells.texts) == 0:
                return "no values"
            if nominal or not self._holds_numbers(name, cells):
                return _unusable_text(name, cells) or self.categories(name, cells)
        column, values = self.numbers(name, cells)
        if np.isnan(values[0]) and np.isnan(values).all():
            return "no values"
        return self._identifier(name, values, named) or (column, values)

    def numbers(self, name: str, cells: Cells) -> Feature:
        if isinstance(cells, Text):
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
                cells.among(cells.parsed.unclear),
                'where the comma could mark decimals or thousands. Set `decimal` to "," or "."',
            )
            cells = np.append(cells.parsed.values, np.nan)[cells.codes]
        cells += 0.0  # -0.0 becomes 0.0, and below all NaNs become one: equal tables hash equally
        cells[np.isnan(cells) | np.isin(cells, missing_numbers(self.options))] = np.nan
        self._refuse(
            name,
            cells,
            np.abs(cells) > limits.MAX_MAGNITUDE,
            f"but numbers must lie within ±{limits.MAX_MAGNITUDE:g}. Correct it, or list it under "
            "`missing`",
        )
        return Column(name), cells

    def categories(self, name: str, cells: Text) -> Feature:
        if len(cells.texts) > limits.MAX_LEVELS:
            raise InputError(
                f"Column {name!r} has {len(cells.texts):,} categories, and the limit is "
                f"{limits.MAX_LEVELS:,}. Merge rare ones, or list the column under `drop`."
            )
        codes, levels = cells.labels()
        self.note_misspellings(name, codes, levels)
        return Column(name, levels), np.where(codes < 0, np.nan, codes)

    def as_trained(self, column: Column, cells: Cells) -> Doubles:
        """Read cells as `column` was read in training. A new category gets the code -1."""
        if column.levels is None or not isinstance(cells, Text):
            return self.numbers(column.name, cells)[1]
        return np.where(cells.codes < 0, np.nan, cells.labels(column.levels)[0])

    def note_misspellings(self, name: str, codes: Ints, levels: Sequence[str]) -> None:
        """Point out a rare label that differs from a common one by case or a full stop alone."""
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        commonest: dict[str, int] = {}
        for code in np.argsort(-counts, kind="stable").tolist():
            plain = unicodedata.normalize("NFKC", levels[code]).casefold().rstrip(".")
            usual = commonest.setdefault(plain, code)
            if usual != code and 4 * counts[code] <= counts[usual]:
                self.notes.append(
                    f"Column {name!r} has {levels[code]!r} on "
                    f"{self.place(int((codes == code).argmax()))}, and it is kept apart from the "
                    f"commoner {levels[usual]!r}."
                )

    def _refuse(self, name: str, cells: Cells, faulty: Mask, problem: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            cell = repr(cells.at(row)[:60]) if isinstance(cells, Text) else cells[row]
            raise InputError(f"Column {name!r} has {cell} on {self.place(row)}, {problem}.")

    def _holds_numbers(self, name: str, cells: Text) -> bool:
        """Whether any words in a column are strays, and not categories such as 1, 2, 3, more."""
        is_word, is_number = cells.parsed.words, ~np.isnan(cells.parsed.values)
        if not is_word.any():
            return bool(is_number.any()) or len(cells.texts) == 1
        words, numbers = cells.counts[is_word].sum(), cells.counts[is_number].sum()
        if numbers > words and words <= max(1, numbers / 20):
            return True
        if is_number.sum() >= max(10, 5 * is_word.sum()):
            return True
        if (cells.parsed.values[is_number] != cells.parsed.values[is_number].round()).sum() > max(
            3, is_word.sum()
        ):
            return True
        if numbers > words and not _unusable_text(name, cells):
            row = int(cells.among(is_word).argmax())
            self.notes.append(
                f"Column {name!r} is read as categories, since it has words among its numbers, "
                f"such as {cells.at(row)!r} on {self.place(row)}."
            )
        return False

    def _identifier(self, name: str, values: Doubles, named: bool) -> str | None:
        """Distinct whole numbers may be measurements, so an id needs a name or a gapless run."""
        called_id = not named or _ID_NAME.search(name)
        first = values[:200]
        if (first % 1 > 0).any() or not (called_id or len(np.unique(first)) == len(first)):
            return None
        distinct = np.unique(values)
        unique = len(distinct) == len(values)
        if unique and (np.diff(distinct) == 1).all():
            in_order = (np.diff(values) == 1).all()
            if in_order or len(values) > _MANY:
                return "row numbers; `numeric` keeps such a column"
        if called_id and (unique or len(distinct) > _MANY):
            return "an id; `numeric` keeps such a column, and `groups` splits by it"
        if called_id:
            self.notes.append(f"Column {name!r} is kept as a number. If it is an id, `drop` it.")
        elif unique and len(values) > _MANY and (len(values) > 200 or (np.diff(values) > 0).all()):
            self.notes.append(
                f"Column {name!r} has another whole number in every row. If it is an id, `drop` it."
            )
        return None


def _unusable_text(name: str, cells: Text) -> str | None:
    distinct, filled = len(cells.texts), cells.counts.sum()
    if pc.mean(pc.match_substring_regex(cells.texts[:1000], _DATE)).as_py() > 0.8:
        return "dates"
    mostly_distinct = 2 * distinct >= filled or _ID_NAME.search(name)
    if distinct >= 0.9 * len(cells.codes) or (distinct > _MANY and mostly_distinct):
        return "names, ids or free text; `categorical` keeps such a column"
    if distinct > limits.MAX_LEVELS:
        return f"more than {limits.MAX_LEVELS:,} categories"
    return None


def stack(columns: Sequence[Doubles]) -> Doubles:
    """Columns side by side in C order, copied in blocks of rows that stay in the CPU's cache."""
    X = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(X), 4096):
        X[start : start + 4096].T[:] = [values[start : start + 4096] for values in columns]
    return X
