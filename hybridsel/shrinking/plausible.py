"""Keeping an estimated loss in agreement with the measurements and with the metric's bounds."""

from collections.abc import Mapping

import numpy as np

from hybridsel.evaluation.metrics import Metric
from hybridsel.shrinking.curve_fit import Loss, Reading, margin_for_one_file

_SLACK = 0.05  # the share of the limit by which a curve may miss even an exact reading


def held_to_readings(
    fitted: Loss,
    share: float,
    readings: Mapping[float, Reading],
    limit: float,
    file_variance: float,
) -> Loss:
    """Return a fitted loss, moved to where the readings around its share of the rows put it.

    A curve through sizes at which the learner learns nothing is too steep, and overshoots at larger
    ones. The range then comes from the readings too. `readings` are by share, for the same columns.
    The loss is infinite if the curve is wrong and no smaller share was scored.
    """
    shares = sorted(readings)
    fewer = [readings[each] for each in shares if each <= share][-1:]
    more = [readings[each] for each in shares if each >= share][:1]

    def noise(reading: Reading) -> float:
        return margin_for_one_file(reading, 0) + _SLACK * limit

    mean, margin = fitted.mean, fitted.high - fitted.mean
    most = min((each.loss + noise(each) for each in fewer), default=np.inf)
    least = max((each.loss - noise(each) for each in more), default=-np.inf)
    if not more and fewer:  # the curve alone cannot show a gain
        least = min(fewer[0].loss, 0) - noise(fewer[0])
    if not least <= mean <= most:
        losses = [readings[each].loss for each in shares]
        mean = float(np.interp(np.log(share), np.log(shares), losses, left=np.inf))
        margin = max(margin_for_one_file(each, file_variance) for each in fewer + more)
    # A gain over all the data is expected only as far as one was measured nearby.
    return Loss.around(max(mean, min([0, *(each.loss for each in fewer + more)])), margin)


def largest_gain(metric: Metric, value: float) -> float:
    """Return how far a value of the metric is from the best possible one."""
    least, greatest = metric.bounds
    return value - least if metric.lower_is_better else greatest - value
