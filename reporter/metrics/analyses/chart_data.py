"""Reduces any number of rows to the fixed-size data of the figures."""

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.blocks import Stretches
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.core.merge import Extent
from reporter.metrics.core.ranking import Ranking, dense_at_ends
from reporter.metrics.estimation.first_pass import FirstPass, distinct
from reporter.record.charts import Charts, Cloud, Curve, Grid, Histogram, Points, ThresholdRow, Timeline
from reporter.record.data_summary import DataSummary

_POINTS = 400
_CELLS = 60
_CURVE_POINTS = 200
_OUTLINE_SCORES = 5000
_WORST_ROWS = 10


class _Axis(Struct, frozen=True):
    low: float
    high: float
    cells: int

    @classmethod
    def over(cls, sample: Floats, extent: Extent, cells: int) -> "_Axis":
        """The whole extent, unless a few far values would squeeze the rest into a corner."""
        low, high = extent.low, extent.high
        bulk_low, bulk_high = np.quantile(sample, [0.005, 0.995]).tolist()
        if len(sample) > _POINTS and bulk_high > bulk_low:
            room = (bulk_high - bulk_low) / 2
            low, high = max(low, bulk_low - room), min(high, bulk_high + room)
        if high - low <= 1e-12 * abs(high):
            low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
        return cls(low, high, cells)

    def cell(self, values: Floats) -> Array:
        """`cells` itself stands for outside."""
        cell = np.minimum(((values - self.low) * (self.cells / (self.high - self.low))).astype(np.intp), self.cells - 1)
        cell[(values < self.low) | (values > self.high)] = self.cells
        return cell


class NumericPlots:
    def __init__(self, first_pass: FirstPass, model: int, reading: DataSummary) -> None:
        actual, predicted = first_pass.actual.values, first_pass.predicted[model].values
        moments = first_pass.moments[model]
        # Actual and prediction share an axis, so that a perfect prediction lies on the diagonal.
        self.values = _Axis.over(
            np.concatenate([actual, predicted]), moments.actual.extent + moments.predicted.extent, _CELLS
        )
        self.errors = _Axis.over(predicted - actual, moments.error.extent, _CELLS)
        self.bars = _Axis(self.errors.low, self.errors.high, int(np.clip(2 * reading.rows ** (1 / 3), 5, _CELLS)))
        self.points = (predicted, actual) if reading.rows <= _POINTS else None
        times, horizons = distinct(first_pass.time), distinct(first_pass.horizon)
        # A mean over time would jump wherever some series end and others begin.
        staggered = times is not None and horizons is not None and len(times) > len(horizons) > 1
        self.by_horizon = staggered and first_pass.cutoff is None
        times = horizons if self.by_horizon else times
        self.stretches = None if times is None else Stretches.of(times, _CURVE_POINTS)
        self.origin = 0.0 if times is None else float(times[0])

    def collect(self, rows: NumericRows) -> dict[str, Array]:
        side, column = _CELLS + 1, self.values.cell(rows.predicted)
        counts = {
            "actual": np.bincount(self.values.cell(rows.actual) * side + column, minlength=side**2),
            "error": np.bincount(self.errors.cell(rows.error) * side + column, minlength=side**2),
            "bars": np.bincount(self.bars.cell(rows.error), minlength=self.bars.cells + 1),
        }
        if self.stretches is not None:
            time = rows.batch.horizon if self.by_horizon else rows.batch.time
            assert time is not None
            stretch, count = self.stretches.find(time), len(self.stretches)
            terms = (None, time - self.origin, rows.actual, rows.predicted)
            counts["timeline"] = np.array([rows.sums(term, stretch, count) for term in terms])
        return counts

    def charts(self, counts: dict[str, Array], errors: Distribution, repeats: bool) -> Charts:
        edges = np.linspace(self.bars.low, self.bars.high, self.bars.cells + 1)
        charts = Charts(
            errors=Histogram(
                edges=edges.tolist(), counts=counts["bars"][:-1].tolist(), outside=int(counts["bars"][-1])
            ),
            error_quantiles=error_quantiles(errors, repeats),
        )
        if self.points is None:
            charts.actual_predicted = self._grid(counts["actual"], self.values)
            charts.residuals = self._grid(counts["error"], self.errors)
        else:
            predicted, actual = self.points
            charts.actual_predicted = Cloud(points=Points(x=predicted.tolist(), y=actual.tolist()))
            charts.residuals = Cloud(points=Points(x=predicted.tolist(), y=(predicted - actual).tolist()))
        if "timeline" in counts:
            time, actual, predicted = counts["timeline"][1:] / counts["timeline"][0]
            charts.timeline = Timeline(
                time=(time + self.origin).tolist(),
                actual=actual.tolist(),
                predicted=predicted.tolist(),
                averaged=bool(counts["bars"].sum() > len(time)),
                by_horizon=self.by_horizon,
            )
        return charts

    def _grid(self, counts: Array, y: _Axis) -> Cloud:
        inside = counts.reshape(_CELLS + 1, -1)[:-1, :-1]
        ranges = {"x_range": (self.values.low, self.values.high), "y_range": (y.low, y.high)}
        return Cloud(grid=Grid(**ranges, counts=inside.tolist(), outside=int(counts.sum() - inside.sum())))


def error_quantiles(errors: Distribution, repeats: bool) -> Curve:
    shares = np.concatenate([np.arange(99) / 100, [0.99, 0.995, 0.999, 1]])
    return Curve(x=shares.tolist(), y=errors.quantile(shares, repeats).tolist())


def roc_curve(ranking: Ranking) -> Curve:
    fp, tp = ranking.corners(_outline(ranking))
    return _thinned(fp / fp[-1], tp / tp[-1])


def precision_recall_curve(ranking: Ranking) -> Curve:
    """Steps, as average precision counts them."""
    at = _outline(ranking)
    recall = ranking.corners(at)[1][1:-1] / ranking.positives.total
    return _thinned(recall, np.repeat(ranking.precision[at][::-1], 2))


def _outline(ranking: Ranking) -> Array:
    """Enough of a ranking's scores to trace its curves, densest at the ends, where they turn."""
    count = len(ranking.scores)
    if count <= _OUTLINE_SCORES:
        return np.arange(count)
    return np.unique((dense_at_ends(_OUTLINE_SCORES) * (count - 1)).round().astype(np.intp))


def _thinned(x: Floats, y: Floats) -> Curve:
    """Points evenly spaced along the curve, each with the one before it so that long steps keep their start."""
    if len(x) > _CURVE_POINTS:
        length = np.cumsum(np.abs(np.diff(x, prepend=x[0])) + np.abs(np.diff(y, prepend=y[0])))
        marks = np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS // 2 - 1))
        kept = np.unique(np.concatenate([marks, np.maximum(marks - 1, 0), [len(x) - 1]]))
        x, y = x[kept], y[kept]
    return Curve(x=x.round(5).tolist(), y=y.round(5).tolist())


def threshold_table(ranking: Ranking, in_use: float | None) -> list[ThresholdRow]:
    positives, negatives = ranking.positives, ranking.negatives
    levels = np.arange(50) / 50
    scores = np.unique(np.concatenate([side.at(levels * side.total) for side in (positives, negatives)]))
    scores = scores[scores > np.finfo(float).min]
    # Thresholds that can be typed: the fewest digits that keep most of them apart.
    for digits in range(2, 18):
        thresholds = np.unique([float(f"{score:.{digits}g}") for score in scores])
        if len(thresholds) >= 0.6 * len(scores):
            break
    thresholds = np.union1d(thresholds, [] if in_use is None else [in_use])
    tp, fp = (side.total - side.below(thresholds) for side in (positives, negatives))
    rows = positives.total + negatives.total
    return [
        ThresholdRow(
            threshold=threshold,
            flagged=(found + alarms) / rows,
            precision=found / (found + alarms),
            recall=found / positives.total,
            fpr=alarms / negatives.total,
            f1=2 * found / (found + alarms + positives.total),
            lift=found / (found + alarms) * rows / positives.total,
        )
        for threshold, found, alarms in zip(thresholds.tolist(), tp.tolist(), fp.tolist(), strict=True)
        if found + alarms > 0
    ]
