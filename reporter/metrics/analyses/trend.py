"""Whether a metric rises or falls over a row of reports."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from reporter.metrics.core import intervals
from reporter.record.measure import Measure

FEWEST_POINTS = 4


def trend(positions: Sequence[float], measures: Sequence[Measure]) -> Literal["rising", "falling", "none", "too-few"]:
    """By the slope of a straight line, which must stand out from both the points' scatter and their own intervals."""
    if len(set(positions)) < FEWEST_POINTS:
        return "too-few"
    offsets, values = np.array(positions) - np.mean(positions), np.array([each.value for each in measures], float)
    weights, values = offsets / (offsets @ offsets), values - values[0]
    slope, freedom = weights @ values, len(values) - 2
    scatter = np.square(values - values.mean() - slope * offsets).sum() / freedom
    halves = np.array([0 if each.low is None or each.high is None else (each.high - each.low) / 2 for each in measures])
    reach = max(
        np.sqrt(scatter * (weights @ weights)) * intervals.critical_value(freedom), np.linalg.norm(weights * halves)
    )
    return "none" if abs(slope) <= reach else "rising" if slope > 0 else "falling"
