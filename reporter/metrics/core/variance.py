"""The variance of a sum of influences, and its degrees of freedom. Blocks run along the first axis."""

from typing import Any

import numpy as np

from reporter.dataset import Array, Floats

# Fewer stretches say nothing about their own autocorrelation.
_JUDGED_STRETCHES = 8
_FEWEST_COSINES = 2
# Over 32 stretches, a random walk's autocorrelation is about 0.85. Intervals are given up to this one: withholding more
# would leave just those whose persistence is understated.
_UNBOUNDED = 0.75
_SLOW_COSINES = 3
# Errors wander where more of their variation than this is slow.
WANDERING = 0.5


def _centred(influence: Floats, occupied: Array) -> tuple[Floats, Array]:
    count = np.count_nonzero(occupied, axis=0)
    return np.where(occupied, influence - influence.sum(axis=0) / np.maximum(count, 1), 0), count


def _autocorrelation(centred: Floats) -> Any:
    return (centred[1:] * centred[:-1]).sum(axis=0) / np.maximum(np.square(centred).sum(axis=0), np.finfo(float).tiny)


def autocorrelation(values: Floats) -> float:
    """Between each stretch and the next."""
    centred = values - values.mean()
    # Rounding leaves a pattern of its own where nothing varies.
    return float(_autocorrelation(centred)) if np.abs(centred).max() > 1e-10 * np.abs(values).max() else 0


def persists(influence: Floats) -> bool:
    """Whether each stretch is so like the last that their variance cannot be told."""
    return autocorrelation(influence) > _UNBOUNDED


def slow_share(levels: Floats) -> float:
    """The part of the variation among these stretches that is slow: most of a random walk's, little of a season's."""
    size, centred = len(levels), levels - levels.mean()
    if size < _JUDGED_STRETCHES or not (total := np.square(centred).sum()):
        return 0
    waves = np.cos(np.pi * np.outer(np.arange(1, _SLOW_COSINES + 1), np.arange(size) + 0.5) / size)
    return float(2 / size * np.square(waves @ centred).sum() / total)


def of_clusters(influence: Floats, occupied: Array) -> tuple[Any, Any]:
    """For blocks that are independent of each other."""
    centred, count = _centred(influence, occupied)
    return np.square(centred).sum(axis=0) * count / np.maximum(count - 1, 1), np.maximum(count - 1, 0)


def of_stretches(influence: Floats, occupied: Array, most: float = 1) -> tuple[Any, Any]:
    """For consecutive stretches of time: the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson.

    It averages the power of the slowest cosines. Only those are used that an autoregression with the influences' own
    persistence leaves about half of its power, and each is scaled up by what it lost. `most` limits that persistence.
    """
    centred, count = _centred(influence, occupied)
    size = np.maximum(count, 1)
    # Influences that are not finite leave the variance undefined, whatever their persistence.
    seen = np.nan_to_num(_autocorrelation(centred))
    # Kendall's correction, since a short record understates its own persistence.
    corrected = np.clip(seen + (1 + 3 * seen) / size, 0, np.minimum(1 - 4 / size, most))
    persistence = np.where(count < _JUDGED_STRETCHES, 0, corrected)
    half_power = size * (1 - persistence) / np.sqrt(np.maximum(persistence, 1e-9)) / np.pi
    cosines = np.minimum(np.maximum(np.rint(half_power), _FEWEST_COSINES), size - 1)
    angle, total = np.pi * (np.cumsum(occupied, axis=0) - 0.5) / size, np.zeros(np.shape(count))
    for wave in range(1, int(np.max(cosines, initial=0)) + 1):
        lost = 1 + 2 * persistence * (1 - np.cos(np.pi * wave / size)) / (1 - persistence) ** 2
        total += np.where(wave <= cosines, 2 * lost * np.square((np.cos(wave * angle) * centred).sum(axis=0)), 0)
    return total / np.maximum(cosines, 1), cosines


def of_panel(influence: Floats, occupied: Array, most: float = 1) -> tuple[Any, Any]:
    """For series by stretches, along the first two axes: the sum of both variances, less what both of them count."""
    across, series_freedom = of_clusters(influence.sum(axis=1), occupied.sum(axis=1) > 0)
    over_time, time_freedom = of_stretches(influence.sum(axis=0), occupied.sum(axis=0) > 0, most)
    total = np.maximum(across + over_time - np.square(influence).sum(axis=(0, 1)), np.maximum(across, over_time))
    # Each part keeps its own critical value, as in Cochran and Cox's test: a few periods may be calm by chance.
    share = over_time / np.maximum(total, np.finfo(float).tiny)
    freedom = 1 / (share / np.maximum(time_freedom, 1) + (1 - share) / np.maximum(series_freedom, 1))
    alone = (total == 0) | (np.minimum(series_freedom, time_freedom) == 0)
    return total, np.where(alone, np.maximum(series_freedom, time_freedom), freedom)
