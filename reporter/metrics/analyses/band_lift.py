"""Each band's rate over that of all rows."""

from collections.abc import Sequence

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.estimation.result import Estimates
from reporter.record.measure import Measure


def lifts(bands: Sequence[Estimates]) -> list[Measure]:
    """Of bands that share all rows, some positive. The intervals join those of their rates, as Newcombe's do."""
    observed = [band.measures["observed"] for band in bands]
    shares = np.array([band.weight for band in bands]) / sum(band.weight for band in bands)
    # Each band's part of the overall rate. Without an interval, its rate may be any.
    ends = [(each.value, each.low or 0, 1 if each.high is None else each.high) for each in observed]
    part, least, most = np.array(ends, float).T * shares
    rest = np.maximum(part.sum() - part, 0)

    def of_rest(reach: Floats) -> Floats:
        return np.sqrt(np.maximum(np.square(reach).sum() - np.square(reach), 0))

    def lift(own: Floats, others: Floats) -> Floats:
        return np.divide(own, own + others, out=np.zeros_like(own), where=own > 0) / shares

    value = lift(part, rest)
    low = value - np.hypot(value - lift(least, rest), value - lift(part, rest + of_rest(most - part)))
    fewest = np.maximum(rest - of_rest(part - least), 0)
    high = value + np.hypot(lift(most, rest) - value, lift(part, fewest) - value)
    found = np.column_stack([value, np.maximum(low, 0), np.minimum(high, 1 / shares)]).tolist()
    return [
        Measure(value=value, cause=rate.cause)
        if rate.low is None
        else Measure(value=value, low=low, high=high, method="wilson")
        for rate, (value, low, high) in zip(observed, found, strict=True)
    ]
