"""What sets two models' errors over time apart: their level, which can be one stroke of luck, or their swings."""

from dataclasses import dataclass

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.terms import View
from reporter.metrics.core.variance import WANDERING
from reporter.metrics.estimation.estimate import BlockStats

# On real series, equally good forecasts seldom differed by the first in their swings, or by the second in all.
_WIDE, _BEYOND_LUCK = np.log(1.25), np.log(5)


@dataclass(frozen=True)
class Gap:
    """Logarithms of the ratio of two root mean squares: of the errors, and of their swings about a straight line."""

    whole: float = 0
    swings: float = 0
    # The period holds only one draw of the errors' level.
    one_level: bool = False

    @classmethod
    def of(cls, one: BlockStats, other: BlockStats) -> "Gap":
        blocks = one.context.blocks
        if one.context.classifies or not blocks.over_time:
            return cls()
        ours, theirs = _squares(one), _squares(other)
        # Each group of series has one vote, whatever its size. The floor hides rounding where nothing swings.
        size = np.maximum(ours[0] + theirs[0], np.finfo(float).tiny)
        whole, swings = (
            np.log(np.divide(*(np.maximum((each / size).sum(axis=1), 1e-12) for each in (ours, theirs)))) / 2
        )
        few_series = blocks.resampled == "time"
        if few_series and one.slow_share * other.slow_share > WANDERING**2:
            # Both wander, so even their swings are just a few slow turns.
            return cls(whole, one_level=True)
        return cls(whole, swings, few_series and blocks.one_origin)

    @property
    def in_swings(self) -> bool:
        """Whether it is wide in the swings too. Those recur in every stretch, so each stretch is a new trial."""
        return bool(self.whole * self.swings > 0 and min(abs(self.whole), abs(self.swings)) > _WIDE)

    @property
    def in_level(self) -> bool:
        return not self.in_swings and abs(self.whole) > 2 * self.swings * np.sign(self.whole)

    @property
    def may_be_luck(self) -> bool:
        """Whichever forecast the data happened to turn towards wins at every time after that, which proves nothing."""
        return self.one_level and self.in_level and abs(self.whole) < _BEYOND_LUCK

    def confirms(self, log_ratio: float) -> bool:
        """Whether a metric's own ratio is as wide, and the same way."""
        return self.in_swings and log_ratio * np.sign(self.whole) > _WIDE


def _squares(stats: BlockStats) -> Floats:
    """For each group of series: the sum of the squared errors, and what is left of it without their level and trend."""
    weight, error, squared = (
        stats.by_series(term) for term in (View.weight, NumericRows.error, NumericRows.squared_error)
    )
    tiny, time = np.finfo(float).tiny, np.arange(weight.shape[1])
    total = np.maximum(weight.sum(axis=1), tiny)
    time = time - (weight @ time / total)[:, None]
    # The constant keeps a series that lies in one stretch from dividing rounding errors by each other.
    trend = np.square((error * time).sum(axis=1)) / ((weight * time**2).sum(axis=1) + 1e-9 * total)
    whole = squared.sum(axis=1)
    return np.array([whole, whole - np.square(error.sum(axis=1)) / total - trend])
