"""Training rows on their way through a pipeline, and what each stage has to tell."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel._core.estimators import fresh
from hybridsel.pipeline.description import Step
from hybridsel.preprocessing.encoder import Encoder, Encoding, Scale

_ROLES = ("selector", "reducer", "network")


@dataclass(frozen=True)
class Sample:
    """One column of X a feature, and no gaps."""

    X: NDArray[Any]
    y: Ints
    groups: Ints
    categorical: Mask
    weights: Float64 | None = None
    time: Float64 | None = None
    soft_labels: Float64 | None = None  # rows x all classes; a learner gets them in place of y
    spread_matters: bool = False  # a reducer has scaled the columns by their importance

    def take(self, rows: Ints) -> "Sample":
        by_row = ("X", "y", "groups", "weights", "time", "soft_labels")
        given = {name: values for name in by_row if (values := getattr(self, name)) is not None}
        return replace(self, **{name: values[rows] for name, values in given.items()})

    def encoder(self, encoding: Encoding, scale: Scale | Literal["auto"]) -> Encoder:
        if scale == "auto":
            scale = "none" if self.spread_matters else "standard"
        return Encoder.fit(self.X, self.categorical, encoding, scale)

    def fit_keywords(self) -> dict[str, Any]:
        """What a `fit` gets beside X and y, if it takes it."""
        groups = np.unique(self.groups, return_inverse=True)[1]
        return {"groups": groups, "sample_weight": self.weights, "time": self.time}


class FitContext(NamedTuple):
    """What all the stages of one fold share."""

    classes: tuple[str, ...]
    encoding: Encoding
    seed: tuple[int, ...]

    def build(self, step: Step, count: int | None = None) -> Any:
        """The step's estimator, ready to fit.

        Its seed comes from the fold and the role alone: the rest of the grid has no say, and a
        pipeline's network starts from the same draw as its controls'.
        """
        entropy = np.random.SeedSequence(self.seed, spawn_key=[_ROLES.index(step.role)])
        estimator = fresh(step.prototype, int(entropy.generate_state(1)[0] >> 1))
        if step.budget_parameter and count is not None:
            estimator.set_params(**{step.budget_parameter: count})
        return estimator


@dataclass(frozen=True)
class Log:
    """What a stage took and what it has to tell."""

    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    curves: dict[str, Float32] = field(default_factory=dict)

    @classmethod
    def of(cls, step: Step, estimator: Any, start: float) -> "Log":
        """That of a fit which began at `start` and has just ended."""
        state = vars(estimator) if step.is_registered else {}
        notes = tuple(f"{step.name}: {note}" for note in state.get("notes_", ()))
        curves = {
            f"{step.role}.{name.removesuffix('_curve_')}": np.asarray(curve, dtype=np.float32)
            for name, curve in state.items()
            if name.endswith("_curve_")
        }
        return cls(time.perf_counter() - start, notes, curves)

    def __add__(self, later: "Log") -> "Log":
        curves = self.curves | later.curves
        return Log(self.seconds + later.seconds, self.notes + later.notes, curves)
