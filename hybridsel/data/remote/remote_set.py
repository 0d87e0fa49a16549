"""A data set on a server, with the roles that the server and our catalog give its columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from hybridsel._core.phrases import listed
from hybridsel.data.columns.identifiers import has_id_name
from hybridsel.data.dataset import Dataset
from hybridsel.data.options import SourceOptions
from hybridsel.data.readers.by_format import read_file
from hybridsel.data.readers.numbers import plain_numbers
from hybridsel.data.remote import cache
from hybridsel.data.remote.catalog_copy import CatalogCopy
from hybridsel.errors import InputError
from hybridsel.task import TaskName
from hybridsel.task_guess import guess_task

_IGNORED = "not an input, according to the server"  # the reason in the note on such a column


class RemoteSet:
    """The raw table of a remote source, marked with its target, ids and ignored columns.

    Only `dataset` checks the table against its description, since rows to predict need no target.
    """

    def __init__(self, source: str, options: SourceOptions) -> None:
        self._download, self._task = cache.fetch(source)
        self._facts = facts = self._download.facts
        self.options = options.model_copy(update={"missing": (*options.missing, *facts.missing)})
        self.origin = {
            "id": str(facts.id),
            "title": facts.title,
            "version": facts.version,
            "status": facts.status,
            "sha256": self._download.sha256,
            "server": self._download.server,
        }
        reading = SourceOptions(header=True, charset=options.charset)
        self.table = read_file(self._download.path, reading)
        self._targets = [self._task.target] if self._task else self._column_names(facts.targets)
        self._ignored = self._column_names([*facts.ids, *facts.ignored])
        ids = [*self._column_names(facts.ids), *filter(has_id_name, self._ignored)]
        self.table = replace(
            self.table,
            decimal=".",
            curated=True,
            nominal=self.table.nominal.union(self._positions(facts.nominal)),
            targets=self._positions(self._targets),
            ids=frozenset(self._positions(ids)),
            excluded=dict.fromkeys(self._positions(self._ignored), _IGNORED)
            | dict(self.table.excluded),
        )
        # A task stays as published, so that results can be compared with other people's.
        self._copy = None if self._task else CatalogCopy.find(self._download.service, facts.id)
        if self._copy:
            self.table = self._copy.apply(self.table)
        if self._task or self._copy:
            self.table = replace(self.table, ids_give_groups=False)
        if options.task is None:
            self.options = self.options.model_copy(update={"task": self._declared_task()})

    def _declared_task(self) -> TaskName | None:
        """Return the task that the server declares, or None to let the target's values decide.

        A numeric type alone only settles what the values leave open, since many sets of classes
        have been uploaded with numeric codes.
        """
        named = self.options.target
        targets = self.table.targets if named is None else self._positions([named])
        if len(targets) != 1 or targets[0] in self._positions(self.options.categorical):
            return None
        if self._copy and targets == self.table.targets:
            return "classification"
        stated = self._task.kind if self._task else self._facts.task
        if stated and targets[0] in self._positions(self._targets):
            return stated
        (target,) = targets
        is_typed = self.table.declares_types or self.table.typed
        is_numeric = is_typed or target in self._positions(self._facts.continuous)
        if is_numeric and target not in self.table.nominal and self._is_ambiguous(target):
            self.table.notes.append(
                f"The target {self.table.names[target]!r} is read as a quantity, because the "
                "server declares it numeric. If it holds classes, set `task` (--task) to "
                "classification."
            )
            return "regression"
        return None

    def _is_ambiguous(self, index: int) -> bool:
        """Return whether a column holds numbers that could be either classes or quantities."""
        values = plain_numbers(self.table.column(index), ".")
        try:
            if values is not None:
                guess_task(values[np.isfinite(values)])
        except InputError:
            return True
        return False

    def dataset(self, assemble: Callable[[], Dataset]) -> Dataset:
        """Check the table against the server's description and the catalog, and assemble it.

        `assemble` makes the data set from the table. A task's splits are added to the result.
        """
        self._facts.warn_if_inactive()
        if self.options.target is None:
            self._check_target()
        if absent := self._list_absent([*self._ignored, *self._facts.nominal]):
            self._report_mismatch(f"The server describes columns that its file lacks: {absent}.")
        if self._task:
            self._task.check_options(self.options)
            return self._task.apply_splits(assemble(), len(self.table.lines))
        if self._copy:
            self._check_shape(self._copy)
        return assemble()

    def _check_target(self) -> None:
        """Raise InputError if there is no usable target, and note one that the catalog chose."""
        advice = f"Name the column to predict as `target`: {self._list_columns()}."
        if self._copy and self.table.targets != self._positions(self._targets):
            self.table.notes.append(
                f"The target is {self.table.names[self.table.targets[0]]!r}, as in the catalog's "
                f"{self._copy.entry.name}."
            )
        elif not self._targets:
            raise InputError(f"The server names no target. {advice}")
        elif absent := self._list_absent(self._targets):
            raise InputError(f"The server's target, {absent}, is not in its file. {advice}")

    def _check_shape(self, copy: CatalogCopy) -> None:
        """Report a mismatch if the counts of rows, features or classes are not the catalog's.

        A wrong column name alone gives only a note, since the catalog's counts are more reliable
        than its record of a server's names.
        """
        absent = self._list_absent(copy.names)
        remark = f"The catalog names columns that the file lacks: {absent}." if absent else ""
        if differences := copy.differences(self.table, self._facts.missing):
            problem = f"This is not the catalog's {copy.entry.name}: it has {listed(differences)}."
            self._report_mismatch(f"{problem} {remark}".strip())
        elif remark:
            self.table.notes.append(
                f"{remark} The numbers of rows, columns and classes still match the catalog."
            )

    def _report_mismatch(self, problem: str) -> None:
        """Raise InputError for a mismatch, or only note it if the option `strict` is off."""
        if self.options.strict:
            raise InputError(
                f"{problem} Its columns are {self._list_columns()}. To use it as it is, set "
                "`strict` to false (--no-strict) and `drop` any columns that leak the target, or "
                f"use the file {self._download.path}."
            )
        self.table.notes.append(problem)

    def _column_names(self, names: Iterable[str]) -> list[str]:
        """Return the column names in a server's list, splitting entries that hold several.

        OpenML's uploaders often give several names as one text, with commas and quotes.
        """
        parts = []
        for name in names:
            if self.table.match(name) is None:
                parts += [part.strip("\"' ") for part in name.split(",")]
            else:
                parts.append(name)
        return [part for part in parts if part]

    def _positions(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the positions of the named columns, skipping those that the table lacks."""
        return tuple(index for name in names if (index := self.table.match(name)) is not None)

    def _list_absent(self, names: Iterable[str]) -> str:
        """Return the names that the table lacks, as text for a message, or "" if it has all."""
        absent = [repr(name) for name in dict.fromkeys(names) if self.table.match(name) is None]
        return listed(absent, 15)

    def _list_columns(self) -> str:
        """Return the table's column names, as text for a message."""
        return listed([repr(name) for name in self.table.names], 40)
