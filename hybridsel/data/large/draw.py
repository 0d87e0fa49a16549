"""The draw of a stream's rows, which keeps groups whole and rare classes in.

Each row has a random key between 0 and 1, which the rows of a group share. A row is drawn if its
key is below its chance. That is the same for all rows, but for those of a rare class and their
groups. Weights in inverse proportion to the chances then give the source's odds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hybridsel._core.arrays import Float64, Ints
from hybridsel.data.large.census import NO_TARGET, Census
from hybridsel.data.readers.columnar import column_of, joined_rows
from hybridsel.data.readers.numbers import GAPS
from hybridsel.data.readers.raw import as_text
from hybridsel.data.readers.stream import Block, Stream

_RARE_SHARE, _MIN_RARE_ROWS = 0.01, 100  # the least that a class has of the sample, if it can
_MIN_GROUPS_OF_CLASS = 10
_MAX_GROUP_SHARE = 1 / 20  # a group that would fill more of the sample is drawn row by row


class Drawn(NamedTuple):
    """The rows of a sample, in the source's order."""

    block: Block
    positions: Ints  # among the source's data rows
    strata: Ints
    keys: Float64
    chances: Float64


class _Keyed(NamedTuple):
    block: Block
    start: int
    strata: Ints
    keys: Float64


@dataclass(frozen=True)
class Draw:
    """A plan to draw about `size` rows. `target` and `groups` are positions of columns."""

    stream: Stream
    census: Census
    target: int
    size: int
    seed: int
    groups: int | None = None
    large_groups: Sequence[float] = ()  # the keys of those that are drawn row by row
    class_chances: Float64 | None = None  # in place of those that the sizes of the classes give
    group_chances: "pd.Series[float] | None" = None  # by key, for the groups with a rare class
    splits_rare_groups: bool = False  # whether those groups are too many to be kept whole

    @property
    def chance(self) -> float:
        """The chance of a row in a common class."""
        return min(1, self.size / int(self.census.sizes.sum()))

    def rows(self, width: int) -> Drawn:
        """Read the stream, and return the drawn rows with all their columns."""
        cells, fields = [], []
        by_class = np.append(self._chances_of_classes(), 0)  # a row with no target has none
        for block, start, strata, keys in self._keyed(range(width)):
            chances = by_class[strata]
            if self.group_chances is not None:
                of_groups = self.group_chances.reindex(keys, fill_value=0).to_numpy()
                chances = np.where(strata == NO_TARGET, 0, np.maximum(chances, of_groups))
            at = np.flatnonzero(keys < chances)
            cells.append(block.cells.take(at))
            fields.append((block.lines[at], start + at, strata[at], keys[at], chances[at]))
        lines, *others = map(np.concatenate, zip(*fields, strict=True))
        return Drawn(Block(joined_rows(cells), lines), *others)

    def by_groups(self, groups: int, pilot: Drawn) -> Self:
        """Return the plan that keeps groups whole. The `pilot`, drawn by rows, shows their size."""
        plan = replace(self, groups=groups)
        ids = column_of(pilot.block.cells.select([groups])).filter(pilot.keys < self.chance)
        counts = pd.Series(_group_keys(ids, self.seed)).value_counts()
        most = _MAX_GROUP_SHARE * self.size
        if len(suspects := counts.index[counts / self.chance > most / 4]):
            sizes = sum(
                pd.Series(each.keys).value_counts().reindex(suspects, fill_value=0).to_numpy()
                for each in plan._keyed([])
            )
            plan = replace(plan, large_groups=suspects[sizes > most].tolist())
        if len(self.census.sizes) == 1:
            return plan
        class_chances, group_chances = plan._chances_with_groups()
        # The mean size of a row's group, from the pairs of rows that the pilot drew from one.
        small = counts.drop(plan.large_groups).to_numpy()
        group_size = 1 + (small @ (small - 1.0)) / max(small.sum(), 1) / self.chance
        plan = replace(plan, class_chances=class_chances)
        if (group_chances.index >= self.chance).sum() * group_size > self.size:
            return replace(plan, splits_rare_groups=True)
        return replace(plan, group_chances=group_chances)

    def _chances_of_classes(self) -> Float64:
        if self.class_chances is not None:
            return self.class_chances
        sizes = self.census.sizes
        least = min(max(_RARE_SHARE * self.size, _MIN_RARE_ROWS), self.size / len(sizes) / 2)
        return np.clip(least / sizes, self.chance, 1)

    def _chances_with_groups(self) -> tuple[Float64, "pd.Series[float]"]:
        """Return chances that give each class enough groups too, and those of the rare groups."""
        chances, rare = self._chances_of_classes(), []
        lowest = pd.DataFrame({"stratum": np.arange(0), "key": np.zeros(0)})
        enough = np.ones(len(chances))  # the key below which a class has enough groups
        for _, _, strata, keys in self._keyed([]):
            rows = pd.DataFrame({"stratum": strata, "key": keys})[strata != NO_TARGET]
            own = chances[rows["stratum"]]
            rare.append(rows[(own > self.chance) & (rows["key"] < own)].drop_duplicates())
            lowest = pd.concat([lowest, rows[rows["key"] < enough[rows["stratum"]]]])
            lowest = lowest.drop_duplicates().sort_values("key")
            ranks = lowest.groupby("stratum").cumcount().to_numpy()
            bounds = lowest[ranks == _MIN_GROUPS_OF_CLASS]
            enough[bounds["stratum"]] = bounds["key"]
            lowest = lowest[ranks < _MIN_GROUPS_OF_CLASS]
        chances, found = np.maximum(chances, enough), pd.concat([*rare, lowest])
        by_key = pd.Series(chances[found["stratum"]], index=found["key"].to_numpy())
        return chances, by_key[by_key > self.chance].groupby(level=0).max()

    def _keyed(self, columns: Sequence[int]) -> Iterator[_Keyed]:
        """Yield the blocks with at least these columns, and each row's stratum and key."""
        read = sorted({*columns, self.target, self.target if self.groups is None else self.groups})
        rng, start = _generator(self.seed), 0
        for block in self.stream.blocks(read):
            keys = rng.random(len(block.lines))
            if self.groups is not None:
                ids = column_of(block.cells.select([read.index(self.groups)]))
                shared = _group_keys(ids, self.seed)
                keys = np.where(np.isnan(shared) | np.isin(shared, self.large_groups), keys, shared)
            targets = column_of(block.cells.select([read.index(self.target)]))
            yield _Keyed(block, start, self.census.strata(targets, start), keys)
            start += len(keys)


def _generator(seed: int) -> np.random.Generator:
    """Return a generator unlike that of the plain seed, with which the table may have been made."""
    return np.random.default_rng([seed, int.from_bytes(b"sample")])


def _group_keys(ids: pa.Array, seed: int) -> Float64:
    """Return a key from 0 to 1 that depends only on the id and the seed, or NaN for no id."""
    values: NDArray[np.generic]
    if pa.types.is_integer(ids.type) or pa.types.is_floating(ids.type):
        values = ids.to_numpy(zero_copy_only=False).astype(np.float64)
        hashes, is_gap = pd.util.hash_array(values), np.isnan(values)
        if pa.types.is_integer(ids.type):  # float64 rounds the longest ids, and would join them
            exact = pd.util.hash_array(ids.fill_null(0).to_numpy())
            hashes = np.where(np.abs(values) >= 2.0**53, exact, hashes)
    else:
        encoded = as_text(ids).dictionary_encode()
        texts, codes = pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy()
        values = pc.utf8_lower(texts).to_numpy(zero_copy_only=False)
        hashes = pd.util.hash_array(values, categorize=False)[codes]
        is_gap = pc.is_in(texts, pa.array(GAPS)).to_numpy(zero_copy_only=False)[codes]
    salt = _generator(seed).integers(1 << 63, dtype=np.uint64)
    return np.where(is_gap, np.nan, (pd.util.hash_array(hashes ^ salt) >> np.uint64(11)) / 2.0**53)
