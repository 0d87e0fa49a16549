"""The loop that AntEDA and EDA share: propose projections, count their errors, keep the best."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hybridsel._core.arrays import Float32, Ints
from hybridsel._core.parameters import Budget, Seed, generator
from hybridsel._core.threads import checkpoint
from hybridsel._core.validation import training_data
from hybridsel._numba.jit import kernel
from hybridsel._numba.splitmix import State, new_state
from hybridsel.preprocessing.encoder import Encoder
from hybridsel.reduction.base import Projection, component_count
from hybridsel.reduction.projections.nearest_mean import NearestMeanCost

ErrorRate = Annotated[float, Field(ge=0, le=1)]

_LARGE = 1000  # with fewer rows, sorting them costs more than it saves
_GATHER_AT = (6, 20, 60)  # iterations: ever fewer, as the best projection settles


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
        n_components = component_count(self.n_components, data.shape[1], len(classes))
        scaler = Encoder.fit(data, np.zeros(data.shape[1], dtype=np.bool_))
        factors, varies = scaler.factors, scaler.factors > 0
        if not self.standardize:  # one factor for all changes no error, and keeps float32 in range
            scaler = replace(scaler, factors=varies * factors.min(where=varies, initial=1e300))
            factors = np.ones(len(factors))
        self.weights_, errors = self._search(scaler.transform(data), labels, n_components)
        self.components_, self.mean_ = self.weights_ * factors, scaler.centres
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
        curve, limit, large = [], len(rows), len(rows) >= _LARGE
        for done in range(self.max_iter):
            checkpoint()
            candidates = next(generations)
            errors = cost.count(candidates, n_components, limit)
            best, limit = _admit(candidates, errors, done * size, *elite)
            curve.append(elite.errors.item(best))
            if curve[-1] / len(rows) <= self.target_error:
                break
            if large and done in _GATHER_AT:
                cost.gather_hard_rows(weights[best])
            if large and done % 4 == 0:
                cost.put_likely_errors_first()
        return weights[best].copy(), curve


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
