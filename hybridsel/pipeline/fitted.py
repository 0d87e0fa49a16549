"""The fitted stages of a pipeline, and the model that applies them to new rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from hybridsel._core.arrays import Float32, Float64, Ints, Mask
from hybridsel.networks.base import Network
from hybridsel.preprocessing.encoder import Encoder, Encoding, Scale, impute


@dataclass(frozen=True)
class Sample:
    """Training rows between stages: one column a feature, and no gaps."""

    X: NDArray[Any]
    y: Ints
    groups: Ints
    categorical: Mask
    weighted: bool = False  # a reducer has scaled the columns by their importance

    def take(self, rows: Ints) -> "Sample":
        return replace(self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows])

    def encoder(self, encoding: Encoding, scale: Scale | Literal["auto"]) -> Encoder:
        if scale == "auto":
            scale = "none" if self.weighted else "standard"
        return Encoder.fit(self.X, self.categorical, encoding, scale)


@dataclass(frozen=True)
class KeptColumns:
    columns: Ints

    def transform(self, X: NDArray[Any]) -> NDArray[Any]:
        return X[:, self.columns]


@dataclass(frozen=True)
class LinearMap:
    encoder: Encoder
    mean: Float64
    components: Float64

    def transform(self, X: NDArray[Any]) -> Float32:
        # Block by block, so that no float64 copy of a large table is made.
        parts = np.array_split(X, 1 + X.size // 2**20)
        projected = ((self.encoder.transform(p) - self.mean) @ self.components.T for p in parts)
        return np.concatenate([part.astype(np.float32) for part in projected])


@dataclass(frozen=True)
class ImportedTransform:
    encoder: Encoder
    transformer: Any

    def transform(self, X: NDArray[Any]) -> Float64:
        output = self.transformer.transform(self.encoder.transform(X))
        return np.asarray(output.toarray() if issparse(output) else output, dtype=np.float64)


Reduction = KeptColumns | LinearMap | ImportedTransform


@dataclass(frozen=True)
class FittedPipeline:
    """All that prediction needs. The selector has done its work by now."""

    fillers: Float64
    reduction: Reduction | None
    encoder: Encoder
    network: Any
    class_count: int

    def inputs(self, X: Float64) -> Float32:
        """What the network sees of rows that have one column a feature."""
        filled = impute(X, self.fillers)
        return self.encoder.transform(
            self.reduction.transform(filled) if self.reduction else filled
        )

    def classify(self, X: Float64) -> tuple[Ints, Float64 | None]:
        """Each row's class number and, if the network gives them, every class's probability."""
        inputs = self.inputs(X)
        if not hasattr(self.network, "predict_proba"):
            return np.asarray(self.network.predict(inputs), dtype=np.intp), None
        probabilities = np.zeros((len(X), self.class_count))
        probabilities[:, self.network.classes_] = self.network.predict_proba(inputs)
        if isinstance(self.network, Network):
            return probabilities.argmax(axis=1), probabilities
        return np.asarray(self.network.predict(inputs), dtype=np.intp), probabilities
