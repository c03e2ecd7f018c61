"""The same model on a reference period: what moved since, and whether the model got worse."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Dataset, Floats, Summary
from reporter.deciles import Deciles
from reporter.metrics.analyses.contrasts import contrast, measure_sides
from reporter.metrics.analyses.periods import dates_of
from reporter.metrics.analyses.shift import Shares, Table, shift
from reporter.metrics.analyses.yardstick import bounded, yardsticks
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.stability import PSI
from reporter.metrics.core import intervals
from reporter.metrics.estimation.differences import keep_in_range
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import scan
from reporter.record.diagnostics import Contrast
from reporter.record.evaluation import Evaluation
from reporter.record.measure import Difference, Measure, Measures
from reporter.record.reference import BaseRate, Reference, ReferenceReading, Shift

# Rows cannot weigh nothing.
_ABSENT = 1e-9
# Standard errors of independent rows, for a two-sided 1%.
_BEYOND_SAMPLING = 2.576


def add_reference(
    evaluation: Evaluation, now: Evaluator, reference: Dataset, features: Dataset, reading: ReferenceReading
) -> None:
    """`features` has the rows of `now`. Its groupings and the reference's are `reading.features`, in order."""
    then = Evaluator(reference, now.options, now.context.view_type)
    (measured,) = then.measure([then.whole(0)]).values()
    unlike = _unlike(then, now)
    metrics = [
        each
        for each in now.metrics
        if each.layer != "counts" and each.key in evaluation.metrics and {*unlike}.isdisjoint(_rests_on(each))
    ]
    before = {each.key: measured.measures[each.key] for each in metrics}
    labels = _shared_labels(then, now)
    output = _output_coders(then, now, labels)
    sides = (
        _Tally.of(then, reference, labels, output[0], _centre(then)),
        _Tally.of(now, features, labels, output[1], _centre(then)),
    )
    base = _class_shares(*sides, labels, now.reading.positive) if labels else _mean_actual(*sides, _centre(then))
    columns = len(reading.features) + 1
    psi = {
        name: shift(sides[0].features[at], sides[1].features[at], kind, columns)
        for at, (name, kind) in enumerate(reading.features.items())
    }
    moved = Shift(value=None, cause="no-scores")
    if sides[0].output and sides[1].output:
        moved = shift(sides[0].output, sides[1].output, output[2], columns)
    evaluation.reference = Reference(
        rows=reference.reading.rows,
        reading=reading,
        dates=dates_of(then),
        over_time=any(side.table.blocks.over_time for side in sides),
        metrics=before,
        differences={each.key: unpaired(evaluation.metrics[each.key], before[each.key], each) for each in metrics},
        unlike=unlike,
        psi=dict(sorted(psi.items(), key=lambda pair: -(pair[1].value or 0))),
        output=moved,
        base_rate=base,
        decline=_decline(evaluation, then, now, before, sides, labels),
    )
    evaluation.metrics["psi"] = Measure(**{name: getattr(moved, name) for name in Measure.__struct_fields__})
    evaluation.glossary["psi"] = PSI


def unpaired(now: Measure, then: Measure, metric: Metric) -> Measure:
    """The difference of independent values. Its interval is recovered from theirs, as Zou and Donner do."""
    if now.value is None or then.value is None:
        missing = now if now.value is None else then
        return Measure(value=None, cause=missing.cause, rows=missing.rows)
    doubt = (now.error_bound or 0) + (then.error_bound or 0)
    found = Difference(value=(value := now.value - then.value), error_bound=doubt or None)
    if now.low is None or now.high is None or then.low is None or then.high is None:
        found.cause = now.cause or then.cause
    else:
        found.low = value - float(np.hypot(now.value - now.low, then.high - then.value))
        found.high = value + float(np.hypot(now.high - now.value, then.value - then.low))
        found.method = "unpaired"
        keep_in_range(found, metric)
    return Measure(**{name: getattr(found, name) for name in Measure.__struct_fields__})


def _unlike(then: Evaluator, now: Evaluator) -> list[Literal["decisions", "scale"]]:
    def differ(*names: str) -> bool:
        return any(getattr(then.reading, name) != getattr(now.reading, name) for name in names)

    found: dict[Literal["decisions", "scale"], bool] = {
        "decisions": differ("threshold"),
        "scale": differ("scale_from", "season", "benchmark", "horizon"),
    }
    return [name for name, differs in found.items() if differs]


def _rests_on(metric: Metric) -> list[str]:
    rests = {"decisions": "no-threshold" in metric.needs, "scale": metric.layer in ("scaled", "benchmark")}
    return [name for name, holds in rests.items() if holds]


def _shared_labels(then: Evaluator, now: Evaluator) -> list[str]:
    """The classes of both. Two with a positive one match by their place, since 1 may be written True."""
    ours = now.reading.labels
    return ours if now.reading.positive else list(dict.fromkeys([*ours, *then.reading.labels]))


def _places(evaluator: Evaluator, labels: Sequence[str]) -> Array:
    own = evaluator.reading.labels
    return np.arange(len(own)) if evaluator.reading.positive else np.array([labels.index(each) for each in own])


def _centre(then: Evaluator) -> float:
    return then.first_pass.moments[0].actual.mean if then.first_pass.moments else 0


class _Output(Struct, frozen=True):
    """Bins the last model's score, its predicted amount, or its predicted class."""

    bins: int
    part: str
    find: Callable[[Array], Array]

    def __call__(self, batch: Batch) -> Array:
        return self.find(getattr(batch.predictions[-1], self.part))


def _output_coders(
    then: Evaluator, now: Evaluator, labels: Sequence[str]
) -> tuple[_Output | None, _Output | None, Literal["numbers", "categories"]]:
    models, sampled = [each.dataset.models[-1] for each in (then, now)], then.first_pass
    if not labels or (now.reading.task == "binary" and all(each.scores for each in models)):
        values = (sampled.scores[0, 1] if labels else sampled.predicted[0]).values
        deciles = Deciles.of(values, sampled.weight.values if sampled.weight else None)
        coder = _Output(deciles.bins, "score" if labels else "predicted", deciles.find)
        return coder, coder, "numbers"
    if then.reading.threshold != now.reading.threshold or not all(each.decisions for each in models):
        return None, None, "categories"
    before, after = (_Output(len(labels) + 1, "predicted", _places(each, labels).take) for each in (then, now))
    return before, after, "categories"


class _Tally(Struct):
    """One table's shares of everything that may have moved, from one pass."""

    features: list[Shares]
    output: Shares | None
    # Of classes, their shares. Of amounts: by block, the weight, and the sums of the actuals, their squares and sizes.
    actual: Shares | Floats
    table: Table

    @classmethod
    def of(
        cls, evaluator: Evaluator, dataset: Dataset, labels: Sequence[str], output: _Output | None, centre: float
    ) -> "_Tally":
        context, blocks, classes = evaluator.context, evaluator.context.blocks, len(labels)
        sizes, places = {each.column: len(each.labels) for each in dataset.groupings}, _places(evaluator, labels)

        def summarise(batch: Batch) -> dict[Any, Any]:
            rows, block = context.view(batch, batch.predictions[-1]), blocks.assign(batch, few=True)

            def by_bin(codes: Array, bins: int) -> Floats:
                cells = np.multiply(codes, blocks.few, dtype=np.intp)
                cells += block
                return np.bincount(cells, batch.weight, bins * blocks.few).reshape(bins, -1).T.astype(float)

            sums: dict[Any, Any] = {at: by_bin(batch.groups[name], sizes[name]) for at, name in enumerate(sizes)}
            sums["output"] = output and by_bin(output(batch), output.bins)
            if classes:
                sums["actual"] = by_bin(places.take(batch.actual), classes)
            else:
                offset = batch.actual - centre
                terms = None, offset, offset**2, np.abs(batch.actual)
                sums["actual"] = np.array([rows.sums(each, block, blocks.few) for each in terms])
            return sums | {"weight": rows.total(), "squares": rows.total(batch.weight)}

        sums, times = scan(dataset, summarise, list(sizes)), evaluator.first_pass.times
        table = Table(
            blocks,
            effective_rows=sums["weight"] ** 2 / sums["squares"],
            size=sums["weight"] if context.whole_weights else evaluator.reading.rows,
            weighted=evaluator.first_pass.weight is not None,
            span=times.high - times.low if times else 0,
        )
        return cls(
            [Shares(table, sums[at]) for at in range(len(sizes))],
            Shares(table, sums["output"]) if output else None,
            Shares(table, sums["actual"]) if labels else sums["actual"],
            table,
        )


def _tested(change: float, spreads: Sequence[tuple[Any, Any]], tries: int = 1) -> tuple[Measure, float | None]:
    """Welch's interval and test, from each side's standard error and degrees of freedom."""
    squares, freedoms = np.square([error for error, _ in spreads]), np.array([freedom for _, freedom in spreads])
    if freedoms.min() < 1 or not squares.sum():
        return Measure(value=change, cause="too-few-blocks" if squares.sum() else "no-variation"), None
    error, freedom = np.sqrt(squares.sum()), 1 / (np.square(squares / squares.sum()) / freedoms).sum()
    reach, p_value = (
        float(error * intervals.critical_value(freedom)),
        intervals.upper_tail(abs(change) / error, freedom),
    )
    measure = Measure(value=change, low=change - reach, high=change + reach, method="unpaired")
    return measure, min(2 * tries * float(p_value), 1)


def _class_shares(then: _Tally, now: _Tally, labels: Sequence[str], positive: str | None) -> BaseRate:
    assert isinstance(then.actual, Shares) and isinstance(now.actual, Shares)
    sides = then.actual, now.actual
    rows = [side.table.effective_rows for side in sides]
    pooled = np.average([side.values for side in sides], axis=0, weights=rows)
    spreads = [side.spread(side.influence) for side in sides]
    # A class that one table lacks shows no variance there.
    errors = [
        np.maximum(error, np.sqrt(pooled * (1 - pooled) / n)) for (error, _), n in zip(spreads, rows, strict=True)
    ]
    changes = now.actual.values - then.actual.values
    at = 1 if positive else int(np.argmax(np.nan_to_num(np.abs(changes) / np.hypot(*errors))))
    own = [(error[at], freedom[at]) for error, (_, freedom) in zip(errors, spreads, strict=True)]
    difference, p_value = _tested(float(changes[at]), own, len(labels) if len(labels) > 2 else 1)
    before, after = (float(side.values[at]) for side in sides)
    sampling = np.sqrt(pooled[at] * (1 - pooled[at]) * sum(1 / n for n in rows))
    return BaseRate(
        label=labels[at],
        reference=before,
        now=after,
        difference=difference,
        p_value=p_value,
        beyond_sampling=bool(abs(changes[at]) > _BEYOND_SAMPLING * sampling),
        size=bounded(np.abs(changes[at]) / np.float64(min(before, 1 - before))) if changes[at] else 0,
    )


def _mean_actual(then: _Tally, now: _Tally, centre: float) -> BaseRate:
    means, spreads, scales, sampling = [], [], [], 0.0
    for side in (then, now):
        assert not isinstance(side.actual, Shares)
        weight, offset, squares, magnitude = side.actual
        means.append(float(offset.sum() / weight.sum()))
        spreads.append(side.table.blocks.spread((offset - weight * means[-1]) / weight.sum(), weight > 0))
        variance = max(squares.sum() / weight.sum() - means[-1] ** 2, 0)
        sampling += variance / side.table.effective_rows
        # Rare large amounts, such as claims, spread so widely that a doubled mean would be small beside that.
        scales.append(np.minimum(np.sqrt(variance), magnitude.sum() / weight.sum()))
    change = means[1] - means[0]
    difference, p_value = _tested(change, spreads)
    return BaseRate(
        reference=centre + means[0],
        now=centre + means[1],
        difference=difference,
        p_value=p_value,
        beyond_sampling=bool(abs(change) > _BEYOND_SAMPLING * np.sqrt(sampling)),
        size=bounded(abs(change) / scales[0]) if change else 0,
    )


class _Reweighted:
    """A dataset whose classes weigh more or less."""

    def __init__(self, dataset: Dataset, factors: Floats) -> None:
        self._dataset, self._factors = dataset, factors
        self.reading, self.models, self.training = dataset.reading, dataset.models, None
        self.groupings, self.protected = (), dataset.protected

    def map_reduce(
        self,
        summarise: Callable[[Batch], Summary],
        merge: Callable[[Summary, Summary], Summary],
        groups: Sequence[str] = (),
    ) -> Summary:
        factors = self._factors

        def reweighted(batch: Batch) -> Summary:
            weight = factors.take(batch.actual) * (1 if batch.weight is None else batch.weight)
            return summarise(replace(batch, weight=weight))

        return self._dataset.map_reduce(reweighted, merge, groups)


def _decline(
    evaluation: Evaluation,
    then: Evaluator,
    now: Evaluator,
    before: Measures,
    sides: Sequence[_Tally],
    labels: Sequence[str],
) -> Contrast | None:
    """What the reference would have given with today's mix of classes is the fair measure of the model."""
    judges = yardsticks(now, evaluation, evaluation.metrics, before)
    if isinstance(sides[0].actual, Shares) and isinstance(sides[1].actual, Shares):
        if min(map(np.count_nonzero, (sides[0].actual.values, sides[1].actual.values))) < 2:
            return None
        factors = (sides[1].actual.values / sides[0].actual.values)[_places(then, labels)]
        then = copy(then)
        then.dataset = _Reweighted(then.dataset, np.where(np.isfinite(factors) & (factors > 0), factors, _ABSENT))
        then.context = replace(then.context, whole_weights=False)
    for judge in judges:
        ours, theirs = (measure_sides(each, len(each.dataset.models) - 1, [judge], [None]) for each in (now, then))
        if ours and theirs and (found := contrast([judge], *ours, *theirs)):
            return found
    return None
