"""Which forecasts could overtake the best one in the seasons that a test under a year did not see.

What two forecasts' errors share cannot change their order. The rest, one less their correlation, may grow in one season
and shrink in another. A rival that is the leader plus noise is behind by just that share, so it never counts.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reporter.dataset import Batch, Floats
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.estimation.estimate import perfect_value, power_of
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import scan
from reporter.metrics.estimation.result import Estimates

# The lead that other seasons may undo, per unit of unshared error. Chosen on real series with a yearly cycle.
_SWING = 0.75
# Twice the error is a loss, however unlike the two are.
_DECISIVE = 0.5


def may_overtake(evaluator: Evaluator, results: Sequence[Estimates], best: int, key: str) -> list[int]:
    metric, untested = CATALOGUE[key], evaluator.span.untested
    perfect, ours = perfect_value(metric), results[best].measures[key].value
    if not untested or perfect is None or ours is None:
        return []
    with_best, squares = scan(evaluator.dataset, partial(_products, best)) / results[best].weight
    found = []
    for model, result in enumerate(results):
        theirs, apart = result.measures[key].value, squares[best] + squares[model] - 2 * with_best[model]
        if model == best or theirs is None or theirs == perfect or min(apart, squares[best], squares[model]) <= 0:
            continue
        gain = 1 - abs((ours - perfect) / (theirs - perfect)) ** (1 / power_of(metric))
        unshared = 1 - max(with_best[model] / np.sqrt(squares[best]) / np.sqrt(squares[model]), 0)
        if evaluator.context.blocks.resampled == "panel":
            # A season moves all series together, so only the differences that they have in common count.
            levels = result.course.levels - results[best].course.levels
            unshared *= np.sqrt(result.course.shares @ levels**2 / apart)
        if gain < min(_SWING * untested * unshared, _DECISIVE):
            found.append(model)
    return found


def _products(best: int, batch: Batch) -> Floats:
    """Each model's errors times the best one's, and times their own, summed."""
    weight = 1 if batch.weight is None else batch.weight
    leading = weight * (batch.predictions[best].predicted - batch.actual)
    errors = (each.predicted - batch.actual for each in batch.predictions)
    return np.array([(leading @ error, (weight * error) @ error) for error in errors]).T
