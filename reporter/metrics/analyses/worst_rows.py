"""The rows that a model got most wrong."""

from collections.abc import Callable
from typing import Any

from reporter.dataset import Array, ModelOutputs, Prediction
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.merge import Top
from reporter.metrics.core.terms import View
from reporter.record.evaluation import WorstRow

_SHOWN = 10


def largest_errors(rows: NumericRows) -> Top:
    return _worst(rows, rows.absolute_error, float)


def surest_mistakes(model: ModelOutputs, rows: ClassRows) -> Top:
    """No rows where the model states no confidence."""
    if not (model.decisions and model.probabilities):
        return Top(_SHOWN, [])
    return _worst(rows, rows.loss * (2 - rows.probability_of_actual), rows.context.reading.labels.__getitem__)


def _worst(rows: View, keys: Array, shown: Callable[[Any], float | str]) -> Top:
    batch = rows.batch
    timed = rows.context.reading.time_kind != "position"

    def describe(at: int) -> WorstRow:
        return WorstRow(
            row=int(batch.row[at]),
            id=None if batch.ids is None or batch.ids[at] is None else str(batch.ids[at]),
            actual=shown(rows.actual[at]),
            predicted=shown(rows.predicted[at]),
            score=_score(rows.prediction, at),
            series=None if batch.series is None else batch.series_names[batch.series[at]],
            time=float(batch.time[at]) if timed and batch.time is not None else None,
        )

    chosen = [at for at in Top.positions(keys, _SHOWN) if keys[at] > 0]
    return Top.of(_SHOWN, [(float(keys[at]), describe(at)) for at in chosen])


def _score(prediction: Prediction, at: int) -> float | None:
    if prediction.proba is not None and prediction.predicted is not None:
        return float(prediction.proba[prediction.predicted[at], at])
    return None if prediction.score is None else float(prediction.score[at])
