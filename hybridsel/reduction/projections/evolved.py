"""The loop that AntEDA and EDA share: propose projections, count their errors, keep the best."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from hybridsel._core.arrays import Float32, Float64, Ints, UInt32
from hybridsel._core.parameters import Budget, Seed, generator
from hybridsel._core.threads import checkpoint, parallel_map
from hybridsel._core.validation import training_data
from hybridsel._numba.jit import kernel
from hybridsel._numba.splitmix import State, new_state
from hybridsel.preprocessing.scaling import Moments, moments, reciprocal, row_blocks
from hybridsel.reduction.base import Projection, component_count
from hybridsel.reduction.projections.nearest_mean import NearestMeanCost

ErrorRate = Annotated[float, Field(ge=0, le=1)]

_LARGE = 1000  # with fewer rows, sorting them costs more than it saves
_GATHER_AT = (3, 10, 24, 60)  # iterations: ever fewer, as the best projection settles
_SORT_EVERY = 4  # iterations


class Elite(NamedTuple):
    """The best candidates so far, a row each, in no order."""

    genes: Float32  # a candidate's weights, then anything else that it passes on
    errors: Ints
    births: Ints  # its place among all the candidates scored

    @classmethod
    def vacant(cls, size: int, n_genes: int) -> Self:
        genes = np.zeros((size, n_genes), dtype=np.float32)
        return cls(genes, np.full(size, np.iinfo(np.intp).max), np.full(size, -1))


class EvolvedProjection(Projection, ABC):
    """A projection searched for the fewest nearest-mean errors. A subclass proposes the weights."""

    n_components: Budget | None
    max_iter: int
    target_error: float
    standardize: bool
    random_state: Seed

    @abstractmethod
    def _start(self, n_weights: int, state: State) -> tuple[int, Elite, Iterator[Float32]]:
        """The size of a generation, a vacant elite, and generations with a column a candidate."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search for the projection."""
        # Doubles are centred before they are rounded, or a column far from 0 would lose its digits.
        dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
        data, labels, classes = training_data(self, X, y, dtype)
        self._refuse_huge_values(data)
        n_components = component_count(self.n_components, data.shape[1], len(classes))
        centres, factors = _standardisation(data)
        varies, reported = factors > 0, factors
        if not self.standardize:  # one factor for all changes no error, and keeps float32 in range
            factors = np.where(varies, factors.min(where=varies, initial=np.inf), 0)
            reported = np.ones(len(factors))
        self.weights_, errors = self._search(_scaled(data, centres, factors), labels, n_components)
        self.components_, self.mean_ = self.weights_ * reported, centres
        self.error_curve_, self.n_iter_ = np.array(errors) / len(data), len(errors)
        self.notes_ = []
        if len(classes) == 1:
            self.notes_.append("The rows hold one class, so the projection is random.")
        if varies.sum() < n_components:
            self.notes_.append(
                f"Only {varies.sum()} of the columns vary, "
                f"so some of the {n_components} features add nothing."
            )
        return self

    def _search(self, rows: Float32, labels: Ints, n_components: int) -> tuple[Float32, list[int]]:
        n_weights = n_components * rows.shape[1]
        size, elite, generations = self._start(n_weights, new_state(generator(self.random_state)))
        cost = NearestMeanCost(rows, labels, size)
        weights = elite.genes[:, :n_weights].reshape(-1, n_components, rows.shape[1])  # a view
        recalled, unknown = np.empty(size, dtype=np.intp), np.empty(size, dtype=np.uint32)
        curve, limit, large = [], len(rows), len(rows) >= _LARGE
        for done in range(self.max_iter):
            checkpoint()
            candidates = next(generations)
            n_unknown = _recall(candidates, *elite, recalled, unknown)
            counts = recalled + cost.count(candidates, n_components, unknown[:n_unknown], limit)
            best, limit = _admit(candidates, counts, done * size, *elite)
            curve.append(elite.errors.item(best))
            if curve[-1] / len(rows) <= self.target_error:
                break
            if large and done in _GATHER_AT:
                cost.gather_hard_rows(weights[best])
            if large and done % _SORT_EVERY == 0:
                cost.put_likely_errors_first()
        return weights[best].copy(), curve


def _standardisation(data: NDArray[Any]) -> tuple[Float64, Float64]:
    """Each column's mean, and the factor that gives it a spread of 1."""

    def measure(columns: NDArray[Any]) -> Moments:
        # NumPy reduces a column several times faster when its values lie side by side.
        return moments(map(np.asfortranarray, row_blocks(columns)))

    halves = parallel_map(measure, np.array_split(data, min(2, data.shape[1]), axis=1))
    spreads = np.concatenate([half.spread for half in halves])
    return np.concatenate([half.mean for half in halves]), reciprocal(spreads)


def _scaled(data: NDArray[Any], centres: Float64, factors: Float64) -> Float32:
    rows = np.empty(data.shape, dtype=np.float32)
    pairs = zip(row_blocks(data), row_blocks(rows), strict=True)
    parallel_map(lambda pair: np.multiply(pair[0] - centres, factors, out=pair[1]), pairs)
    return rows


@kernel
def _recall(
    candidates: Float32, genes: Float32, errors: Ints, births: Ints, counts: Ints, unknown: UInt32
) -> int:
    """Give each copy of a member of the elite that member's errors, which need no second count.

    The other candidates get 0. List them in `unknown`, and return their number.
    """
    n_unknown = 0
    for candidate in range(len(counts)):
        for member in range(len(genes)):
            same = 0
            while same < len(candidates) and candidates[same, candidate] == genes[member, same]:
                same += 1
            if same == len(candidates) and births[member] >= 0:
                counts[candidate] = errors[member]
                break
        else:
            counts[candidate], unknown[n_unknown] = 0, candidate
            n_unknown += 1
    return n_unknown


@kernel
def _admit(
    candidates: Float32, counts: Ints, first_birth: int, genes: Float32, errors: Ints, births: Ints
) -> tuple[int, int]:
    """Let candidates displace the worst of the elite; of equals, the younger is the better.

    Return the best member, and the errors of the worst.
    """
    for candidate in range(len(counts)):
        worst = 0
        for member in range(len(errors)):
            if errors[member] > errors[worst] or (
                errors[member] == errors[worst] and births[member] < births[worst]
            ):
                worst = member
        if counts[candidate] <= errors[worst]:
            errors[worst], births[worst] = counts[candidate], first_birth + candidate
    best = most = 0
    for member in range(len(errors)):
        if births[member] >= first_birth:
            for gene in range(len(candidates)):
                genes[member, gene] = candidates[gene, births[member] - first_birth]
        if errors[member] < errors[best]:
            best = member
        most = max(most, errors[member])
    return best, most
