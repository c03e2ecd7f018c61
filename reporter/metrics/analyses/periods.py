"""When the rows are from, and the primary metric in each calendar period."""

from copy import copy
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Floats
from reporter.metrics.core.blocks import Blocks
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.record.evaluation import Evaluation
from reporter.record.measure import Measure
from reporter.record.reference import Period, Periods

_FEWEST, _MOST = 2, 18
_FEWEST_ROWS = 30
# NumPy's unit, how many of them a period has, and how many lie between the start of one and 1970.
_UNITS: dict[Any, tuple[str, int, int]] = {
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}


class _During(Struct, frozen=True):
    start: float
    end: float
    columns: tuple[str, ...] = ()

    def mask(self, batch: Batch) -> Array:
        assert batch.time is not None
        return (batch.time >= self.start) & (batch.time < self.end)


def dates_of(evaluator: Evaluator) -> tuple[float, float] | None:
    times = evaluator.first_pass.times
    return (times.low, times.high) if times and evaluator.reading.time_kind in ("date", "datetime") else None


def add_periods(evaluation: Evaluation, evaluator: Evaluator, model: int | None) -> None:
    evaluation.dates = dates_of(evaluator)
    sample, is_forecast = evaluator.first_pass.time, evaluator.reading.task == "forecast"
    # Where a forecast has no drift to test, later only means further ahead.
    if model is None or not evaluation.dates or not sample or (is_forecast and not evaluation.diagnostics.drift):
        return
    times, counts = np.unique(sample.values, return_counts=True)
    rows = counts * evaluator.reading.rows / counts.sum()
    for unit in _UNITS:
        if spans := _spans(times, rows, *_UNITS[unit]):
            evaluation.periods = _measure(evaluator, model, evaluation.primary, unit, spans)
            return


def _spans(times: Floats, rows: Floats, unit: str, step: int, before: int) -> list[_During]:
    """The periods that have enough rows; none if they are too many or too few, or miss much of the table."""
    counted = np.floor(times).astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
    numbers, of_time = np.unique((counted + before) // step, return_inverse=True)
    sizes = np.bincount(of_time, rows)
    large = sizes >= _FEWEST_ROWS
    if not _FEWEST <= large.sum() <= _MOST or sizes[large].sum() < 0.9 * sizes.sum():
        return []
    ends = (np.add.outer(numbers[large], [0, 1]) * step - before).astype(f"datetime64[{unit}]")
    return [_During(*pair) for pair in ends.astype("datetime64[s]").astype(np.int64).astype(float).tolist()]


def _measure(evaluator: Evaluator, model: int, key: str, unit: Any, spans: list[_During]) -> Periods | None:
    """Each interval is for its own period, so it draws rows, ids or series, and no stretches of time."""
    reading, within = evaluator.reading, copy(evaluator)
    within.context = replace(evaluator.context, blocks=Blocks.choose(reading, None, None), change_to_history=None)
    one_series = reading.task == "forecast" and (reading.series or 1) == 1
    requests = within.parts(model, spans, [key], intervals=not one_series)
    results, periods = within.measure(requests), []
    for span, request in zip(spans, requests, strict=True):
        measure = results[request].measures[key]
        if one_series:
            measure = Measure(value=measure.value)
        if measure.value is not None:
            periods.append(Period(start=span.start, rows=results[request].summary.rows, measure=measure))
    left_out = reading.rows - sum(each.rows for each in periods)
    return Periods(unit=unit, periods=periods, rows_left_out=left_out) if len(periods) >= _FEWEST else None
