"""Tests whether a model does worse on one set of rows than on another: the basis of drift and overfitting."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Batch, Floats, Prediction, SimpleForecast
from reporter.metrics.analyses.group_sums import MIN_FREEDOM
from reporter.metrics.analyses.yardstick import Yardstick, bounded
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.diagnostics import Contrast
from reporter.record.measure import Cause

# Within a period, a drift may be this many times as steep as a steady one.
_STEEPEST = 2
# Metrics of classes that a more even mix of the classes makes worse, whatever the model.
_BY_CLASS_MIX = ("accuracy", "brier", "log_loss", "f1_micro", "precision_micro", "recall_micro", "recall_weighted")


class Side(Struct):
    """A model's results on some rows. For amounts, also those of the benchmark, or else of these rows' own mean."""

    model: Estimates
    alternative: Estimates | None = None

    def mean(self, name: str) -> Any:
        return self.model.summary.extras[name] / self.model.weight


def measure_sides(
    evaluator: Evaluator,
    model: int,
    yardsticks: Sequence[Yardstick],
    selections: Sequence[Where | None],
    rival: SimpleForecast | None = None,
) -> list[Side] | None:
    """None if a selection has no rows. A `rival` takes the benchmark's place."""
    keys = [each.metric.key for each in yardsticks]
    requests = [replace(each, extras=_sizes) for each in evaluator.parts(model, selections, keys)]
    results = evaluator.measure(requests)
    if len(results) < len(requests):
        return None
    sides = [Side(results[request]) for request in requests]
    if not evaluator.context.classifies:
        has_benchmark = evaluator.first_pass.benchmark_weight > 0
        requests = [
            _alternative(side.model.request, rival, None if has_benchmark else side.mean("actual")) for side in sides
        ]
        results = evaluator.measure(requests)
        sides = [Side(side.model, results.get(request)) for side, request in zip(sides, requests, strict=True)]
    return sides


def _sizes(rows: Any) -> dict[str, Any]:
    if rows.classifies:
        return {"magnitude": np.float64(rows.total()), "classes": rows.sums(None, rows.actual, rows.classes)}
    return {"magnitude": np.float64(rows.total(rows.magnitude)), "actual": rows.total(rows.actual)}


def _alternative(request: MetricRequest, rival: SimpleForecast | None, constant: float | None) -> MetricRequest:
    selection = request.selection

    def predict(batch: Batch) -> Any:
        if rival:
            return batch.simple_forecasts[rival]
        return batch.benchmark if constant is None else np.full(len(batch.row), constant)

    return replace(
        request,
        model=lambda batch: Prediction(predict(batch)),
        selection=Where(lambda batch: np.isfinite(predict(batch)) & (selection is None or selection.mask(batch))),
        absent=frozenset[Cause]([*request.absent, "no-quantiles"]),
        centre=None,
        extras=None,
    )


class _Error(NamedTuple):
    """A yardstick's value, its distance from perfect, and each block's influence on that."""

    value: float
    distance: np.float64
    influence: Floats

    @classmethod
    def of(cls, yardstick: Yardstick, result: Estimates | None) -> "_Error | None":
        estimate = result and result.estimates[yardstick.metric.key]
        if not result or not estimate or estimate.measure.value is None or estimate.influence is None:
            return None
        distance, influence = yardstick.error(estimate.measure.value), np.zeros(len(result.occupied))
        influence[result.occupied] = estimate.influence / (2 * distance if yardstick.power == 2 and distance else 1)
        usable = distance >= 0 and np.isfinite(influence).all()
        return cls(estimate.measure.value, distance, influence) if usable else None


def contrast(yardsticks: Sequence[Yardstick], these: Side, others: Side) -> Contrast | None:
    """By the first yardstick that can be tested on both sides."""
    return next(filter(None, (_contrast(yardstick, these, others) for yardstick in yardsticks)), None)


def _contrast(yardstick: Yardstick, these: Side, others: Side) -> Contrast | None:
    ours, theirs = _Error.of(yardstick, these.model), _Error.of(yardstick, others.model)
    if not ours or not theirs:
        return None
    # Within a series the scale is fixed, so a scaled error grows with the values too.
    grows = yardstick.has_unit or yardstick.metric.layer == "scaled"
    size = max(bounded(these.mean("magnitude") / others.mean("magnitude")), 1) if grows else 1.0

    def p_value(allowed: float, ours_less: Any = 0, theirs_less: Any = 0) -> float | None:
        influences = ours.influence - ours_less, theirs_less - allowed * theirs.influence
        excess = ours.distance - allowed * theirs.distance
        return _p_value(excess, these.model, influences[0], others.model, influences[1])

    if (beyond_size := p_value(size)) is None:
        return None
    ratio = ours.distance / theirs.distance
    found = Contrast(
        metric=yardstick.metric.key,
        rows=these.model.summary.rows,
        value=ours.value,
        others=theirs.value,
        size_ratio=size,
        ratio=bounded(ratio / size),
        rate_gap=float(ours.distance - theirs.distance) if yardstick.is_rate else 1.0,
        p_value=beyond_size,
    )
    harder, more = size, []
    simple, simple_before = _Error.of(yardstick, these.alternative), _Error.of(yardstick, others.alternative)
    if simple and simple_before and simple.distance and simple_before.distance:
        harder = bounded(simple.distance / simple_before.distance)
        # What surprises the model mostly surprises the alternative too, so this test is the sharper one.
        expected = harder * theirs.distance
        more = [expected / each.distance * each.influence for each in (simple, simple_before)]
        found.relative = bounded(ours.distance / simple.distance)
        found.others_relative = bounded(theirs.distance / simple_before.distance)
    elif yardstick.metric.key in _BY_CLASS_MIX:
        mixed, mixed_before = (1 - np.square(side.mean("classes")).sum() for side in (these, others))
        harder = max(bounded(mixed / mixed_before), 1)
    found.own_ratio, found.own_p_value = bounded(ratio / max(harder, size)), p_value(harder, *more)
    return found


def _p_value(excess: Any, these: Estimates, ours: Floats, others: Estimates, theirs: Floats) -> float | None:
    """One-sided, from each side's influence on the excess."""
    blocks = these.context.blocks
    if these.context is not others.context:
        error, freedom = blocks.spread(ours, these.occupied)
        other_error, other_freedom = others.context.blocks.spread(theirs, others.occupied)
        error, freedom = np.hypot(error, other_error), min(freedom, other_freedom)
    else:
        trend = _trend(excess, [(these, ours), (others, theirs)]) if blocks.stretches and excess > 0 else 0
        error, freedom = blocks.spread(ours + theirs - trend, these.occupied | others.occupied)
    if freedom < MIN_FREEDOM or not np.isfinite(error):
        return None
    return float(intervals.upper_tail(np.nan_to_num(excess / np.hypot(error, 1e-9 * excess)), freedom))


def _trend(excess: Any, periods: Sequence[tuple[Estimates, Floats]]) -> Any:
    """The influences that come of a drift going on within the late and the early period, which is no noise.

    Left in, they would pass for persistent errors, and hide the clearest drift.
    """
    (late, _), _ = periods
    time = np.arange(len(late.occupied)) % len(late.context.blocks.stretches or ())
    shares = [result.summary.sums[View.weight] / result.weight for result, _ in periods]
    steady = excess / max((shares[0] - shares[1]) @ time, 1)
    total = np.zeros(len(time))
    for sign, share, (_, influence) in zip((1, -1), shares, periods, strict=True):
        shape = sign * share * (time - share @ time)
        total += shape * np.clip(np.nan_to_num(influence @ shape / (shape @ shape)), 0, _STEEPEST * steady)
    return total
