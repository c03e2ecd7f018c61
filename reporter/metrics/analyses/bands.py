"""Predicted against observed: in bands of the prediction or by grade, and for amounts by the main features."""

from itertools import combinations, pairwise
from math import comb, isclose

import numpy as np
from msgspec.structs import replace

from reporter.dataset import GRADE, Array, Batch, Floats, Grouping
from reporter.errors import ChoiceError, InputError
from reporter.metrics.analyses import band_tests
from reporter.metrics.analyses.band_lift import lifts
from reporter.metrics.analyses.band_tests import OBSERVED_MEAN, OBSERVED_RATE
from reporter.metrics.analyses.comparison import correct
from reporter.metrics.analyses.group_sums import MIN_ROWS, searchable, sum_by_groups
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import OfMeans
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup, MetricRequest, Selection, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.bands import BAND_METRICS, Band, Bands, Reversal
from reporter.record.measure import Difference, Measure

DECILES = 10
_FEATURES, _FEATURE_VALUES = 3, 26
_MEAN_SCORE = replace(OBSERVED_RATE, key="score", compute=OfMeans((ClassRows.score,), no_interval="extreme-value"))
_MEAN_SQUARE = replace(
    OBSERVED_MEAN, key="square", compute=OfMeans((NumericRows.squared_actual,), no_interval="extreme-value")
)
# A band still without its numbers, and its rows.
_Planned = tuple[Band, Selection]


def measure_bands(evaluator: Evaluator, model: int) -> Bands:
    _check(evaluator, model)
    reading, classifies = evaluator.reading, evaluator.context.classifies
    planned = _by_grade(reading.grades) if reading.grades else _by_prediction(evaluator, model)
    planned += [] if classifies else _by_features(evaluator, model)
    requests = _requests(evaluator, model, [rows for _, rows in planned])
    results = evaluator.measure(requests)
    found = [(band, results[each]) for (band, _), each in zip(planned, requests, strict=True) if each in results]
    # Nobody asked for a feature's rare values, which may be personal.
    declared = {None, *(each.column for each in evaluator.dataset.groupings if each.kind == "declared")}
    found = [(band, result) for band, result in found if band.feature in declared or result.summary.rows >= MIN_ROWS]
    for band, result in found:
        _describe(band, result)
    own = _ranked([pair for pair in found if pair[0].feature is None])
    event = None if classifies else _typical_event(evaluator, model, [result for _, result in own])
    _test(evaluator, model, found, event)

    ungraded = next((band for band, _ in own if [band.label] == reading.grades[-1:]), None)
    ordered = [pair for pair in own if pair[0] is not ungraded]
    if not ordered:
        raise InputError(f"No evaluated row has a grade in '{reading.columns['grade'][0]}'. Choose another --grade.")
    bands = Bands(bands=[band for band, _ in ordered], ungraded=ungraded)
    bands.reversal = _clearest_reversal(ordered, event)
    bands.falls = sum(_observed(one) > _observed(other) for one, other in pairwise(bands.bands))
    if reading.grades:
        bands.grade = reading.columns["grade"][0]
        bands.by_name = _follow_names(bands.bands, reading.grades)
    else:
        _number(bands.bands)
    if classifies:
        _add_lift(own, ordered)
    for band, _ in found:
        if band.feature is not None:
            bands.features.setdefault(band.feature, []).append(band)
    return bands


def _check(evaluator: Evaluator, model: int) -> None:
    reading = evaluator.reading
    asked = "--grade" if reading.grades else "--bands" if evaluator.options.bands else "A gate on bands"
    if reading.task == "multiclass":
        raise InputError(f"{asked} cannot serve a multiclass task. Leave it out, or test one class against the rest.")
    if reading.task == "binary" and "no-scores" in evaluator.absent(evaluator.dataset.models[model]):
        raise InputError(f"{asked} needs each row's probability or score. Give it with --score, or leave this out.")
    if reading.task == "binary" and reading.positive is None:
        raise ChoiceError(
            f"{asked} needs to know which class to count.", ({"positive": each} for each in reading.labels)
        )


def _blank(label: str, **known: object) -> Band:
    return Band(label=label, rows=0, predicted=0, observed=Measure(value=None), **known)  # type: ignore[arg-type]


def _by_grade(grades: list[str]) -> list[_Planned]:
    return [(_blank(grade), InGroup({GRADE: code})) for code, grade in enumerate(grades)]


def _by_prediction(evaluator: Evaluator, model: int) -> list[_Planned]:
    """The edges are quantiles of the first pass's sample. Equal predictions stay in one band."""
    first_pass, count = evaluator.first_pass, evaluator.options.bands or DECILES
    sample = (first_pass.scores[model, 1] if evaluator.context.classifies else first_pass.predicted[model]).values
    weights = np.ones(len(sample)) if first_pass.weight is None else first_pass.weight.values
    cuts = Distribution.sort(sample, weights).quantile(np.arange(1, count) / count, evaluator.context.whole_weights)
    # Where many rows share the highest prediction, they get a band of their own.
    below_top = sample[sample < sample.max()].max(initial=-np.inf)
    edges = [None, *np.unique(cuts.clip(max=below_top))[: count * bool(np.isfinite(below_top))].tolist(), None]
    return [(_blank("", over=low, up_to=high), _between(model, low, high)) for low, high in pairwise(edges)]


def _between(model: int, low: float | None, high: float | None) -> Where:
    def within(batch: Batch) -> Array:
        prediction = batch.predictions[model]
        values = prediction.predicted if prediction.score is None else prediction.score
        assert values is not None
        return (values > (-np.inf if low is None else low)) & (values <= (np.inf if high is None else high))

    return Where(within)


def _number(bands: list[Band]) -> None:
    for number, band in enumerate(bands, 1):
        band.label = str(number)


def _by_features(evaluator: Evaluator, model: int) -> list[_Planned]:
    """Chosen by the predictions alone, so that the choice cannot favour a gap that is chance."""
    groupings = [each for each in searchable(evaluator) if len(each.labels) <= _FEATURE_VALUES]
    centre = evaluator.first_pass.moments[model].predicted.mean

    def offsets(batch: Batch) -> dict[str, Floats]:
        return {"offset": np.asarray(batch.predictions[model].predicted) - centre}

    spread: dict[Grouping, float] = {}
    for grouping, sums in zip(
        groupings, sum_by_groups(evaluator, [(each,) for each in groupings], offsets), strict=True
    ):
        offset, weight = sums["offset"].sum(axis=1), sums["weight"].sum(axis=1)
        if np.count_nonzero(weight) > 1:
            spread[grouping] = float(np.nansum(offset**2 / weight))
    return [
        (_blank(label, feature=grouping.column), InGroup({grouping.column: code}))
        for grouping in sorted(spread, key=lambda each: -spread[each])[:_FEATURES]
        for code, label in enumerate(grouping.labels)
    ]


def _requests(evaluator: Evaluator, model: int, selections: list[Selection]) -> list[MetricRequest]:
    own = [OBSERVED_RATE, _MEAN_SCORE] if evaluator.context.classifies else [OBSERVED_MEAN, _MEAN_SQUARE]
    return [replace(each, metrics=[*each.metrics, *own]) for each in evaluator.parts(model, selections, BAND_METRICS)]


def _describe(band: Band, result: Estimates) -> None:
    measures, classifies = result.measures, result.context.classifies
    band.rows, band.observed = result.summary.rows, measures["observed"]
    band.predicted = float(result.mean(ClassRows.score if classifies else NumericRows.predicted))
    band.metrics = {each.key: measures[each.key] for each in result.request.computable if each.key in BAND_METRICS}


def _observed(band: Band) -> float:
    return band.observed.value or 0


def _ranked(own: list[tuple[Band, Estimates]]) -> list[tuple[Band, Estimates]]:
    """By rising prediction. Equal ones, whose means differ by rounding alone, go by outcome, so that none is a fall."""
    for one, other in pairwise(sorted((band for band, _ in own), key=lambda band: band.predicted)):
        if isclose(one.predicted, other.predicted, rel_tol=1e-11):
            other.predicted = one.predicted
    return sorted(own, key=lambda pair: (pair[0].predicted, _observed(pair[0])))


def _follow_names(ranked: list[Band], names: list[str]) -> bool:
    named = [band.predicted for band in sorted(ranked, key=lambda band: names.index(band.label))]
    return sorted(named) in (named, named[::-1])


def _typical_event(evaluator: Evaluator, model: int, own: list[Estimates]) -> float | None:
    """The actuals' mean, weighted by their own size. Over all rows, since a band's few events may be small ones."""
    if evaluator.first_pass.moments[model].actual.extent.low < 0:
        return None
    squares, total = (
        sum(float(each.totals[term]) for each in own) for term in (NumericRows.squared_actual, NumericRows.actual)
    )
    return squares / total if total else None


def _test(evaluator: Evaluator, model: int, found: list[tuple[Band, Estimates]], event: float | None) -> None:
    if not evaluator.context.classifies:
        p_values = [band_tests.of_mean(result, event) for _, result in found]
    elif evaluator.dataset.models[model].probabilities:
        p_values = band_tests.of_rates([result for _, result in found])
    else:
        return
    tests = [Difference(value=None, p_value=each) for each in p_values]
    correct(tests, sum(each is not None for each in p_values))
    for (band, _), test in zip(found, tests, strict=True):
        predicted, observed = band.predicted, _observed(band)
        band.p_value, band.p_adjusted = test.p_value, test.p_adjusted
        band.leans = None if predicted == observed else "high" if predicted > observed else "low"
        if evaluator.context.classifies:
            scale = min(max(predicted, observed), 1 - min(predicted, observed))
        else:
            scale = band.metrics["mae"].value or 0
        band.size = abs(predicted - observed) / scale if scale else 0


def _clearest_reversal(ordered: list[tuple[Band, Estimates]], event: float | None) -> Reversal | None:
    pairs = comb(len(ordered), 2)
    reversals = [
        Reversal(lower=lower, higher=higher, p_adjusted=min(pairs * p_value, 1))
        for (lower, one), (higher, other) in combinations(ordered, 2)
        if lower.predicted < higher.predicted and (p_value := band_tests.of_fall(one, other, event)) is not None
    ]
    return min(reversals, key=lambda each: each.p_adjusted, default=None)


def _add_lift(own: list[tuple[Band, Estimates]], ordered: list[tuple[Band, Estimates]]) -> None:
    if not (positives := sum(float(each.totals[ClassRows.actual]) for _, each in own)):
        return
    for (band, _), lift in zip(own, lifts([result for _, result in own]), strict=True):
        band.lift = lift
    found = 0.0
    for band, result in reversed(ordered):
        found += float(result.totals[ClassRows.actual])
        band.captured = min(found / positives, 1)
