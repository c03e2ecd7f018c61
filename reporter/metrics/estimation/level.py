"""How far the actuals lie from the level of their past. The errors' size follows it, which one period cannot show."""

import numpy as np
from msgspec import Struct

from reporter.metrics.catalogue.regression_terms import NumericRows

# A level this many of its own steps from its past mean shows no pull back to it: an autoregression would need 0.98.
_UNANCHORED = 5
# A random walk strays by the root of its steps, so a short history has no time to show as much. Down to half will do.
_STRAY = 0.2
# A level that moved by less than this share of itself hardly moves the errors.
_SLIGHT = 0.02
# Other periods are allowed to lie twice as far from this one as its past does, up to a factor of e.
_FURTHER, _FURTHEST = 2, 1
_FEWEST_ROWS = 8


class Level(Struct):
    """Sums over whole seasons, so that the season's own swings cancel."""

    rows: int = 0
    size: float = 0
    # From the mean of all earlier values, and from the naive forecast.
    distance: float = 0
    step: float = 0

    @classmethod
    def of(cls, rows: NumericRows) -> "Level":
        batch, season = rows.batch, rows.context.reading.season or 1
        naive = next(iter(batch.simple_forecasts))
        away = batch.actual - batch.simple_forecasts[naive._replace(kind="past-mean")]
        step = np.abs(batch.actual - batch.simple_forecasts[naive])
        known = np.isfinite(away + step)
        cycle = np.arange(len(known))
        if season > 1:
            # Rows are in order of series and time, and several cutoffs may share a time.
            first = np.diff(rows.series, prepend=-1) != 0
            new = first | (True if batch.time is None else np.diff(batch.time, prepend=np.nan) != 0)
            times = np.cumsum(new)
            cycle = np.cumsum(new & ((times - np.maximum.accumulate(times * first)) % season == 0))
            known &= (np.bincount(cycle, new & known) == season)[cycle]
        away, step, size = (np.where(known, each, 0) for each in (away, step, batch.actual))
        distance = float(np.abs(rows.sums(away, cycle, 0)).sum())
        return cls(int(np.count_nonzero(known)), rows.total(size), distance, rows.total(step))

    @property
    def _moved(self) -> float:
        """As a share of the level, beyond what noise as large as its steps explains."""
        if self.rows < _FEWEST_ROWS or not self.size or self.distance <= self.step:
            return 0
        return float(np.sqrt(1 - (self.step / self.distance) ** 2) * self.distance / self.size)

    def reach(self, season: int, steps: float | None) -> float:
        """The factor by which the errors' size may differ in other periods, either way.

        It is infinite where the level has no long-run value, as a price has none. A period holds few seasons, so their
        steps cannot show that.
        """
        bar = _UNANCHORED if steps is None else np.clip(_STRAY * np.sqrt(steps), _UNANCHORED / 2, _UNANCHORED)
        if season == 1 and self._moved > _SLIGHT and self.distance > bar * self.step:
            return np.inf
        return float(np.exp(min(_FURTHER * self._moved, _FURTHEST)))
