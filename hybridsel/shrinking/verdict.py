"""What held-out rows say about a smaller table, in plain words."""

from dataclasses import dataclass
from typing import Literal

from hybridsel.evaluation.intervals import Estimate

Finding = Literal["within", "outside", "unclear", "cannot-shrink"]


@dataclass(frozen=True)
class Verdict:
    rows: int
    rows_kept: int
    features: int
    features_kept: int
    tolerance: float
    searched: bool
    test_rows: int
    accuracy: float
    vs_full: Estimate
    balanced_vs_full: Estimate
    vs_random: Estimate | None  # None if every row is kept

    @property
    def finding(self) -> Finding:
        if self.searched and (self.rows_kept, self.features_kept) == (self.rows, self.features):
            return "cannot-shrink"
        if self.vs_full.low >= -self.tolerance:
            return "within"
        return "outside" if self.vs_full.high < -self.tolerance else "unclear"

    def __str__(self) -> str:
        share = 100 * self.rows_kept * self.features_kept / (self.rows * self.features)
        unseen = "that the search never saw" if self.searched else "by cross-validation"
        lines = [
            f"Kept {self.rows_kept:,} of {self.rows:,} rows and {self.features_kept} of "
            f"{self.features} features: {share:.3g} % of the values.",
            f"Accuracy on {self.test_rows:,} held-out rows {unseen}, with approximate 95 % "
            "intervals for our difference:",
            f"  this budget  {self.accuracy:6.2f} %",
            self._control("all the data", self.vs_full),
            *([self._control("random rows", self.vs_random)] if self.vs_random else []),
            f"Balanced accuracy against all the data: {_difference(self.balanced_vs_full)}"
            + (
                ". Rare classes lose more than the accuracy shows."
                if self._hurts_rare_classes
                else ""
            ),
            f"Verdict: {self._sentence()}",
            "data.csv is this budget chosen again from all rows, so the figures above test the "
            "budget and the method, not that very file.",
        ]
        if self.finding == "cannot-shrink":
            lines = [lines[0], lines[1].partition(", with")[0] + f": {self.accuracy:.2f} %."]
            lines += [f"Verdict: {self._sentence()}", "data.csv holds all rows and features."]
        return "\n".join(lines)

    def _control(self, name: str, gain: Estimate) -> str:
        return f"  {name:<12} {self.accuracy - gain.mean:6.2f} %  {_difference(gain)}"

    @property
    def _hurts_rare_classes(self) -> bool:
        return self.balanced_vs_full.high < min(0, self.vs_full.mean) - self.tolerance

    def _sentence(self) -> str:
        limit = (
            f"the tolerance of {self.tolerance:g} {'point' if self.tolerance == 1 else 'points'}"
        )
        return {
            "within": f"the loss is within {limit}.",
            "outside": f"the loss is larger than {limit}.",
            "unclear": f"the data is too small to tell whether the loss is within {limit}.",
            "cannot-shrink": f"no smaller table could be shown to stay within {limit}: the data "
            "cannot shrink, or is too small to tell.",
        }[self.finding]


def _difference(gain: Estimate) -> str:
    return f"{gain.mean:+.2f} [{gain.low:+.2f}, {gain.high:+.2f}]"
