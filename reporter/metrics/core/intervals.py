"""95% intervals and tests from sums and per-block influences."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.core.blocks import SEED

Z = 1.959963984540054
RESAMPLES = 1000
# No resample holds a larger error than the sample did, so with heavy tails the long side falls short. It is stretched
# by this much for each unit of skewness beyond a mild one. benchmarks/real measures the result.
_TAIL_STRETCH, _MILD_SKEW = 3.5, 0.08
_MOST_LOG_SHIFT = 50
# Resamples in one product: too few for BLAS to wake its pool of threads.
_AT_ONCE = 8
# From here on a normal transformation gives Student's t to six digits, for chances down to 1e-8. That spares
# independent rows the import of SciPy, which takes longer than evaluating them.
_MANY_DEGREES = 20
_ENDLESS = 1e30


def upper_tail(statistic: Any, freedom: Any = math.inf) -> Floats:
    """The chance of a larger Student's t."""
    statistic, freedom = np.asarray(statistic, float), np.asarray(freedom, float)
    if np.any(freedom < _MANY_DEGREES):
        from scipy.special import stdtr

        return stdtr(freedom, -statistic)
    statistic, freedom = np.clip(statistic, -_ENDLESS, _ENDLESS), np.minimum(freedom, _ENDLESS)
    square = (freedom - 0.5) * np.log1p(statistic**2 / freedom)
    normal = np.sign(statistic) * np.sqrt(square) * _to_normal(square, freedom)
    return np.vectorize(math.erfc, otypes=[float])(normal / math.sqrt(2)) / 2


def critical_value(freedom: Any) -> Floats:
    """The t that `upper_tail` gives 2.5%."""
    freedom = np.asarray(freedom, float)
    if np.any(freedom < _MANY_DEGREES):
        from scipy.special import stdtrit

        return stdtrit(freedom, 0.975)
    square, freedom = Z**2, np.minimum(freedom, _ENDLESS)
    # Each round gains three digits or more.
    for _ in range(3):
        square = (Z / _to_normal(square, freedom)) ** 2
    return np.sqrt(freedom * np.expm1(square / (freedom - 0.5)))


@lru_cache(maxsize=1024)
def critical_value_for(blocks: int) -> float:
    """For the mean of this many independent blocks."""
    return float(critical_value(blocks - 1))


def _to_normal(square: Any, freedom: Floats) -> Any:
    """The factor that makes the root of (freedom - 1/2) log(1 + t²/freedom) normal, in Hill's expansion (1970)."""
    scale = 48 * (freedom - 0.5) ** 2
    cubic = ((0.4 * square + 3.3) * square + 24) * square + 85.5
    return 1 + (square + 3 - cubic / (0.8 * square**2 + 100 + scale)) / scale


def wilson(share: Any, trials: Any) -> tuple[Floats, Floats]:
    pull = Z**2 / trials
    reach = Z * np.sqrt(share * (1 - share) / trials + pull / trials / 4)
    # The ends are exactly 0 and 1 where the share is; rounding must not put the value outside them.
    low, high = (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)


def logistic_shift(value: float, change: float) -> float:
    """`value + change` to first order, along the logit so that it stays between 0 and 1."""
    if not 0 < value < 1:
        return value + change
    logit = math.log(value / (1 - value)) + change / (value * (1 - value))
    return (1 + math.tanh(logit / 2)) / 2


def bounded_shift(value: float, change: float, low: float | None, high: float | None) -> float:
    """`value + change` to first order, along the logarithm or the logit so that it stays within the bounds."""
    if low is not None and high is not None:
        return low + (high - low) * logistic_shift((value - low) / (high - low), change / (high - low))
    bound = high if low is None else low
    if bound is None or value == bound:
        return value + change
    return bound + (value - bound) * math.exp(min(change / (value - bound), _MOST_LOG_SHIFT))


def standard_error(influence: Floats) -> Any:
    """From the influences of independent blocks, along the first axis."""
    blocks = len(influence)
    return np.sqrt(np.square(influence - influence.sum(axis=0) / blocks).sum(axis=0) * blocks / max(blocks - 1, 1))


def _standardised(influence: Floats) -> Floats:
    return (influence - influence.sum() / len(influence)) / standard_error(influence)


@lru_cache(maxsize=64)
def _draws(blocks: int) -> Array:
    """How often each resample draws each block. Models share these, which pairs their comparisons."""
    drawn = np.random.default_rng(SEED).integers(blocks, size=(RESAMPLES, blocks), dtype=np.int32)
    draws = np.empty(drawn.shape)
    for counts, resample in zip(draws, drawn, strict=True):
        counts[:] = np.bincount(resample, minlength=blocks)
    return draws


def resampled_t(influence: Floats) -> Floats:
    """The t statistic of each resample of the blocks, in rising order."""
    blocks = len(influence)
    unit = _standardised(influence)
    # In double precision, since signing computes this again, on a processor that may round otherwise.
    sums = _draws(blocks).reshape(-1, 1, _AT_ONCE, blocks) @ np.array([unit, unit * unit])[..., None]
    shift, squares = sums[:, 0].ravel(), sums[:, 1].ravel()
    variance = np.maximum(squares - shift * shift / blocks, 1e-12) * blocks / (blocks - 1)
    return np.sort(shift / np.sqrt(variance))


def skewness(influence: Floats) -> float:
    """Of the sum over the blocks."""
    unit = _standardised(influence)
    skew = float(unit * unit @ unit)
    return skew if math.isfinite(skew) else 0


def studentised_reach(influence: Floats) -> tuple[float, float]:
    """How far below and above the value the bootstrap-t interval ends. Unlike percentiles, it allows for skew."""
    statistics, cut, spread = resampled_t(influence), round(RESAMPLES * 0.025), float(standard_error(influence))
    return -float(statistics[-cut]) * spread, -float(statistics[cut - 1]) * spread


def stretched(below: float, above: float, skew: float, blocks: int) -> tuple[float, float]:
    """The reach of an interval, with room on its long side for larger errors than were seen."""
    # The last term is the skewness that chance gives so few blocks.
    stretch = 1 + _TAIL_STRETCH * max(abs(skew) - _MILD_SKEW - 5 / blocks, 0)
    return (below, above * stretch) if skew > 0 else (below * stretch, above)
