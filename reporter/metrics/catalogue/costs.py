"""What a model's mistakes cost, in the user's money."""

import numpy as np

from reporter.dataset import Array
from reporter.metrics.catalogue.metric import NUMERIC, BestConstant, Metric, OfMeans
from reporter.metrics.core.terms import Term, View


def _row_cost(rows: View) -> Array:
    """A miss is a prediction one too low. A decision between 0 and 1 is the chance of flagging the row."""
    if rows.batch.costs is None:
        return np.full(len(rows), np.nan)
    too_low, too_high = rows.take(rows.batch.costs)
    error = np.subtract(rows.take(rows.prediction.predicted), rows.actual, dtype=float)
    return np.abs(error) * np.where(error > 0, too_high, too_low)


ROW_COST = Term("row_cost", _row_cost)

COST = Metric(
    "cost", "Cost", "Mean cost of a row",
    "What the model's mistakes cost, at the prices that were stated. A right answer costs nothing.",
    "mean of the cost of each miss and false alarm; for amounts, of each unit too low or too high",
    OfMeans((ROW_COST,)),
    layer="cost", unit="money", tasks=(*NUMERIC, "binary"), needs=("no-threshold",), in_slices=True,
    best_constant=BestConstant.CHEAPEST,
)  # fmt: skip
