"""The single amount that costs least to predict for every row."""

import numpy as np

from reporter.dataset import Batch, Floats
from reporter.metrics.core.blocks import scramble
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.first_pass import SAMPLE_ROWS
from reporter.metrics.estimation.request import scan


def cheapest_constant(evaluator: Evaluator) -> float:
    """The newsvendor's quantile. With many rows it comes from a sample, and the cost is flat around it."""
    step = np.uint64(-(-evaluator.reading.rows // SAMPLE_ROWS))

    def sample(batch: Batch) -> list[Floats]:
        assert batch.costs is not None
        costs = batch.costs if batch.weight is None else batch.costs * batch.weight
        return [np.vstack([batch.actual, costs])[:, (scramble(batch.row, salt=1) >> np.uint64(32)) % step == 0]]

    actual, too_low, too_high = np.hstack(scan(evaluator.dataset, sample))
    return float(Distribution.sort(actual, too_low + too_high).at(too_low.sum()))
