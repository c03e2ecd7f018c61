"""A typical, the best and the worst series of a forecast, each with its history."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from reporter.dataset import Array, Dataset, Floats, HasHistory
from reporter.metrics.catalogue.regression_terms import NumericRows, widest_interval
from reporter.metrics.core.blocks import checksums
from reporter.metrics.core.merge import Top
from reporter.record.charts import TYPICAL_AMONG, Curve, Trace

_TIMES = 200
_LEAST_HISTORY = 24
# By the metric that ranks the series, then by role; of (key, error, _Series).
Candidates = dict[str, dict[str, Top]]


class _Series(NamedTuple):
    name: str
    # Time, actual and prediction; then any interval's ends.
    values: Floats
    cut: bool


def collect_traces(rows: NumericRows, errors: Mapping[str, Floats]) -> Candidates:
    """`errors` has each series' value of a metric, or NaN. The batch holds whole series, one after the other."""
    batch, quantiles = rows.batch, rows.prediction.quantiles
    if rows.context.reading.task != "forecast" or batch.series is None or (time := batch.time) is None:
        return {}
    columns = [
        time,
        rows.actual,
        rows.predicted,
        *(quantiles[each] for each in widest_interval(tuple(quantiles)) or ()),
    ]
    starts = np.searchsorted(batch.series, np.arange(len(batch.series_names) + 1))
    lots = checksums(batch.series_names).astype(float)

    @cache
    def series(code: int) -> _Series:
        at = starts[code] + np.flatnonzero(np.diff(time[starts[code] : starts[code + 1]], append=np.inf))
        return _Series(batch.series_names[code], np.array([each[at[-_TIMES:]] for each in columns]), len(at) > _TIMES)

    def top(error: Floats, keys: Array, size: int) -> Top:
        known = np.flatnonzero(~np.isnan(error))
        chosen = known[Top.positions(keys[known], size)].tolist()
        return Top.of(size, [(float(keys[code]), float(error[code]), series(code)) for code in chosen])

    return {
        by: {"typical": top(error, lots, TYPICAL_AMONG), "best": top(error, -error, 1), "worst": top(error, error, 1)}
        for by, error in errors.items()
    }


def traces(dataset: Dataset, candidates: Mapping[str, Top]) -> dict[str, Trace]:
    """Of two series, neither is the typical one."""
    ends = {role: candidates[role].entries[0][1:] for role in ("best", "worst")}
    drawn = sorted((entry[1:] for entry in candidates["typical"].entries), key=lambda entry: entry[0])
    between = [entry for entry in drawn if all(entry[1].name != series.name for _, series in ends.values())]
    chosen = ({"typical": between[len(between) // 2]} if between else {}) | ends
    if ends["best"][1].name == ends["worst"][1].name:
        return {}
    found = {}
    for role, (error, series) in chosen.items():
        values = dict(zip(("time", "actual", "predicted", "low", "high"), series.values.tolist(), strict=False))
        found[role] = Trace(name=series.name, error=error, cut=series.cut, **values)
    whole = [trace for trace in found.values() if not trace.cut]
    if whole and isinstance(dataset, HasHistory):
        history = dataset.history({trace.name: trace.time[0] for trace in whole}, _TIMES)
        for trace in (each for each in whole if each.name in history):
            time, actual = history[trace.name][:, -max(len(trace.time), _LEAST_HISTORY) :].tolist()
            trace.history = Curve(x=time, y=actual)
    return found
