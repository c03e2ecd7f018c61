"""How much of the gap between two models over time may be luck that the period's own variation does not show."""

from dataclasses import dataclass

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core import variance
from reporter.metrics.estimation.estimate import BlockStats

# Standard errors, as shares of the widest gap that the errors' levels could open: for levels that persist, and for
# those from one origin. With these, about 5% of equally good forecasts of real series were told apart.
_LASTING, _ONE_DRAW = 0.6, 0.7


@dataclass(frozen=True)
class Gap:
    """Whichever forecast the data happened to turn towards wins for as long as its errors keep their level."""

    # The most that one stretch's lead is taken to carry over to the next.
    persistence: float = 1
    # A further standard error, of the logarithm of the ratio of the two errors.
    luck: float = 0

    @classmethod
    def of(cls, better: BlockStats, worse: BlockStats) -> "Gap":
        blocks = better.context.blocks
        if better.context.classifies or not blocks.over_time:
            return cls()
        (ours, shares), (theirs, _) = better.levels, worse.levels
        size = max(better.mean(NumericRows.squared_error) + worse.mean(NumericRows.squared_error), np.finfo(float).tiny)

        def widest(apart: Floats, together: Floats) -> float:
            # A difference of squares is the difference times the sum, which Cauchy and Schwarz bound.
            return float(np.sqrt(shares @ apart**2) * np.sqrt(shares @ together**2) / size)

        if blocks.one_origin:
            # The level and trend are a single draw, while the swings about them recur.
            return cls(0, _ONE_DRAW * widest(_line(ours - theirs, shares), _line(ours + theirs, shares)))
        # A loser's long runs of large errors are its own fault. Only the winner's can be a run of luck.
        persistence = max(variance.autocorrelation(ours), 0)
        return cls(persistence, _LASTING * persistence * widest(ours - theirs, ours + theirs))


def _line(levels: Floats, shares: Floats) -> Floats:
    """The straight line that fits them best."""
    time = np.arange(len(levels)) - shares @ np.arange(len(levels))
    return shares @ levels + time * (shares @ (time * levels)) / (shares @ time**2 or 1)
