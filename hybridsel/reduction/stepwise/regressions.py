"""Linear regressions of any inputs on all the others, from one inverse of their covariances."""

from typing import Self

import numpy as np

from hybridsel._core.arrays import Float32, Float64, Mask

_LEAST_RIDGE, _RIDGE_BY_CROWDING = 1e-3, 0.1  # the latter for each input a row


class Regressions:
    def __init__(self, means: Float64, covariances: Float64) -> None:
        self.means, self._covariances = means, covariances
        self._precision = np.linalg.inv(covariances)

    @classmethod
    def of(cls, X: Float32) -> Self:
        means = X.mean(axis=0, dtype=np.float64)
        centred = X - means.astype(np.float32)
        ridge = _LEAST_RIDGE + _RIDGE_BY_CROWDING * X.shape[1] / len(X)
        return cls(means, centred.T @ centred / len(X) + ridge * np.eye(X.shape[1]))

    def among(self, inputs: Mask) -> "Regressions":
        return Regressions(self.means[inputs], self._covariances[np.ix_(inputs, inputs)])

    def slopes(self, removed: Mask, wanted: Mask) -> Float64:
        """The inputs that stay x the wanted ones, which are among the removed."""
        return -self._precision[np.ix_(~removed, removed)] @ self._residuals(removed, wanted)

    def explained_share(self, removed: Mask, wanted: Mask) -> float:
        """Of the wanted inputs' variance, by those that stay."""
        unexplained = self._residuals(removed, wanted)[wanted[removed]].trace()
        return float(1 - unexplained / self._covariances.diagonal()[wanted].sum())

    def _residuals(self, removed: Mask, wanted: Mask) -> Float64:
        """The covariances of what the regressions leave: removed x wanted."""
        return np.linalg.inv(self._precision[np.ix_(removed, removed)])[:, wanted[removed]]
