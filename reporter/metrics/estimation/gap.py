"""How much of the gap between two forecasts over time may be luck that the period's own variation does not show."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from reporter.dataset import Floats
from reporter.metrics.core import variance

# Standard errors, as shares of the widest gap that the errors' levels could open: for levels that persist, and for
# those from one origin. With these, about 5% of equally good forecasts of real series were told apart.
_LASTING, _ONE_DRAW = 0.6, 0.7


class Course(NamedTuple):
    """How a forecast's errors run over the stretches of time that have rows."""

    # The mean error in each, and its share of their weight.
    levels: Floats
    shares: Floats
    mean_square: float


class Gap(Struct, frozen=True):
    """Whichever forecast the data happened to turn towards wins for as long as its errors keep their level."""

    # The most that one stretch's lead is taken to carry over to the next.
    persistence: float = 1
    # A further standard error, of the logarithm of the ratio of the two errors.
    luck: float = 0

    @classmethod
    def of(cls, better: Course, worse: Course, one_origin: bool) -> "Gap":
        ours, theirs, shares = better.levels, worse.levels, better.shares
        size = max(better.mean_square + worse.mean_square, np.finfo(float).tiny)

        def widest(apart: Floats, together: Floats) -> float:
            # A difference of squares is the difference times the sum, which Cauchy and Schwarz bound.
            return float(np.sqrt(shares @ apart**2) * np.sqrt(shares @ together**2) / size)

        if one_origin:
            # The level and trend are a single draw, while the swings about them recur.
            return cls(0, _ONE_DRAW * widest(_line(ours - theirs, shares), _line(ours + theirs, shares)))
        # A loser's long runs of large errors are its own fault. Only the winner's can be a run of luck.
        persistence = max(variance.autocorrelation(ours), 0)
        return cls(persistence, _LASTING * persistence * widest(ours - theirs, ours + theirs))


def _line(levels: Floats, shares: Floats) -> Floats:
    """The straight line that fits them best."""
    time = np.arange(len(levels)) - shares @ np.arange(len(levels))
    return shares @ levels + time * (shares @ (time * levels)) / (shares @ time**2 or 1)
