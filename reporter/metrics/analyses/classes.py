"""What the rules need to know about a classifier, beyond its metrics."""

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, ModelOutputs
from reporter.metrics.catalogue.classification_terms import CALIBRATION_BINS, ClassRows, scored_classes
from reporter.metrics.catalogue.metric import OfRanking
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core import intervals
from reporter.metrics.core.merge import Tally, Top
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.record.charts import ReliabilityBin
from reporter.record.diagnostics import Calibration, ClassFacts, ClassTotal, ConfusedPair
from reporter.record.evaluation import Confusion, Group

_PAIRS_SHOWN = 10
_DENSE_CLASSES = 200
_TOTALS_SHOWN = 5
# A sum of outcomes is near enough to normal for a test from about this variance.
_TESTABLE_VARIANCE = 5


class ClassDetails(Struct):
    # By the actual class times the number of classes, plus the predicted class.
    confusion: Tally | None
    # By calibration bin.
    bins: dict[str, Array]
    # By class, where there are more than two: the sum of its probabilities, and the variance of its count.
    expected: Array | None = None
    variance: Array | None = None


def collect_class_details(model: ModelOutputs, rows: ClassRows) -> ClassDetails:
    confusion, bins = None, {}
    if model.decisions:
        confusion = Tally.of(rows.actual * rows.classes + rows.predicted, rows.weights)
    if model.probabilities:
        chance = rows.stated * (1 - rows.stated)
        terms = {"weight": None, "stated": rows.stated, "squares": rows.weights, "variance": rows.weighted(chance)}
        bins = {name: rows.sums(term, rows.calibration_bin, CALIBRATION_BINS) for name, term in terms.items()}
        bins["rows"] = np.bincount(rows.calibration_bin, minlength=CALIBRATION_BINS)
    details = ClassDetails(confusion, bins)
    if model.probabilities and rows.proba is not None:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        details.expected = np.einsum("cr,r->c", rows.proba, weights)
        squares = np.einsum("cr,cr,r->c", rows.proba, rows.proba, weights**2)
        details.variance = np.einsum("cr,r->c", rows.proba, weights**2) - squares
    return details


def confusion_matrix(evaluator: Evaluator, details: ClassDetails) -> Confusion | None:
    if details.confusion is None:
        return None
    labels = evaluator.reading.labels
    cells = details.confusion
    sums = cells.sums.astype(int) if evaluator.context.whole_weights else cells.sums
    actual, predicted = np.divmod(cells.codes, len(labels))
    if len(labels) > _DENSE_CLASSES:
        return Confusion(
            labels=labels, cells=list(zip(actual.tolist(), predicted.tolist(), sums.tolist(), strict=True))
        )
    counts = np.zeros((len(labels), len(labels)), sums.dtype)
    counts[actual, predicted] = sums
    return Confusion(labels=labels, counts=counts.tolist())


def class_groups(evaluator: Evaluator, result: Estimates) -> dict[str, Group]:
    assert evaluator.first_pass.class_rows is not None
    labels = evaluator.reading.labels
    groups = [Group(rows=rows, metrics={}) for rows in evaluator.first_pass.class_rows.tolist()]
    for metric in CATALOGUE.values():
        if metric.per_class and result.request.absent.isdisjoint(metric.needs):
            given = scored_classes(evaluator.reading) if isinstance(metric.compute, OfRanking) else range(len(labels))
            measures = result.by_class(metric)
            for label in given:
                groups[label].metrics[metric.key] = measures[label]
    return dict(zip(labels, groups, strict=True))


def class_facts(evaluator: Evaluator, result: Estimates, details: ClassDetails) -> ClassFacts:
    labels, weights, rows = (
        evaluator.reading.labels,
        evaluator.first_pass.class_weights,
        evaluator.first_pass.class_rows,
    )
    assert weights is not None and rows is not None
    shares = weights / weights.sum()
    rarest = int(np.argmin(np.where(rows > 0, rows, np.inf)))
    facts = ClassFacts(
        most_common=labels[int(shares.argmax())],
        most_common_share=float(shares.max()),
        rarest=labels[rarest],
        rarest_rows=int(rows[rarest]),
        prevalence=None if evaluator.reading.positive is None else float(shares[1]),
        calibration=_calibration(result, details, weights) if details.bins else None,
    )
    if details.confusion is not None:
        predicted = np.bincount(details.confusion.codes % len(labels), details.confusion.sums, len(labels))
        largest_first = np.argsort(-weights, kind="stable")
        facts.never_predicted = [labels[each] for each in largest_first if weights[each] and not predicted[each]]
        facts.never_occurring = [labels[each] for each in largest_first if predicted[each] and not weights[each]]
        facts.confused = _confused_pairs(labels, details.confusion)
    return facts


def _confused_pairs(labels: list[str], cells: Tally) -> list[ConfusedPair]:
    actual, predicted = np.divmod(cells.codes, len(labels))
    mistakes, of_class = cells.sums * (actual != predicted), np.bincount(actual, cells.sums)
    top = Top.of(_PAIRS_SHOWN, [(float(mistakes[cell]), cell) for cell in Top.positions(mistakes, _PAIRS_SHOWN)])
    return [
        ConfusedPair(
            actual=labels[actual[cell]],
            predicted=labels[predicted[cell]],
            count=count,
            share_of_class=count / float(of_class[actual[cell]]),
            share_of_errors=count / float(mistakes.sum()),
        )
        for count, cell in top.entries
        if count
    ]


def _calibration(result: Estimates, details: ClassDetails, class_weights: Array) -> Calibration:
    gaps, bins = result.sums[ClassRows.calibration_gap], details.bins
    # Of two classes, a probability under a half is confidence in the other one.
    confident = np.ones(CALIBRATION_BINS)
    if len(result.context.reading.labels) == 2:
        confident[: CALIBRATION_BINS // 2] = -1
    # Tested: each bin, all together, and all in the direction of confidence.
    sums = np.column_stack([np.eye(CALIBRATION_BINS), np.ones(CALIBRATION_BINS), confident])
    by_block = np.einsum("bk,kt->bt", gaps, sums)
    variance, freedom = np.einsum("k,kt->t", bins["variance"], sums**2), np.full(sums.shape[1], np.inf)
    unit = bins["squares"].sum() / result.summary.rows
    if result.context.blocks.dependent:
        influence = result.influence_on_mean(ClassRows.calibration_gap)
        error, freedom = result.spread(np.einsum("bk,kt->bt", influence, sums))
        variance, freedom = np.maximum(variance, (error * result.weight) ** 2), np.maximum(freedom, 1)
    # The floor makes near-certain statements testable without letting one or two surprises condemn them.
    statistics = np.abs(by_block.sum(axis=0)) / np.sqrt(np.maximum(variance, _TESTABLE_VARIANCE * unit))
    p_value = min(2 * len(statistics) * float(intervals.upper_tail(statistics, freedom).min()), 1)
    gap = gaps.sum(axis=0) / result.weight
    stated, of_total = bins["stated"].sum(), variance[CALIBRATION_BINS]
    if details.expected is None or details.variance is None:
        rarer = int(class_weights[1] <= class_weights[0])
        expected = {rarer: (stated if rarer else result.weight - stated, of_total)}
    else:
        # Dependence between the rows is taken to inflate each class's variance as it does the likeliest one's.
        inflation = np.fmax(of_total / bins["variance"].sum(), 1) if bins["variance"].any() else 1
        expected = dict(enumerate(zip(details.expected, inflation * details.variance, strict=True)))
    totals = _class_totals(result, expected, class_weights, unit, freedom[CALIBRATION_BINS]) if result.testable else []
    return Calibration(
        mean_stated=float(stated / result.weight),
        mean_observed=float(np.clip(stated / result.weight + gap.sum(), 0, 1)),
        overconfidence=float(-(gap * confident).sum()),
        chance_ece=float(np.sqrt(2 / np.pi * variance[:CALIBRATION_BINS]).sum() / result.weight),
        p_value=p_value if result.testable else None,
        totals=totals,
    )


def _class_totals(
    result: Estimates, expected: dict[int, tuple[float, float]], observed: Array, unit: float, freedom: float
) -> list[ClassTotal]:
    """`expected` is the mean and variance of each count if the probabilities are right; `unit` a squared weight."""
    totals = []
    for label, (mean, variance) in expected.items():
        distance = abs(observed[label] - mean)
        # Less half a row, since a count moves in steps.
        statistic = max(distance - np.sqrt(unit) / 2, 0) / np.sqrt(max(variance, _TESTABLE_VARIANCE * unit))
        total = ClassTotal(
            label=result.context.reading.labels[label],
            expected=float(max(mean, 0) / result.weight),
            observed=float(observed[label] / result.weight),
            gap=float(distance / (max(mean, observed[label]) or 1)),
            p_value=min(2 * len(expected) * float(intervals.upper_tail(statistic, freedom)), 1),
        )
        totals.append(total)
    return sorted(totals, key=lambda each: (each.p_value, -each.gap))[:_TOTALS_SHOWN]


def reliability(result: Estimates, details: ClassDetails) -> list[ReliabilityBin]:
    if not details.bins:
        return []
    bins = details.bins
    stated = bins["stated"] / bins["weight"]
    observed = np.clip(stated + result.totals[ClassRows.calibration_gap] / bins["weight"], 0, 1)
    low, high = intervals.wilson(observed, bins["weight"] ** 2 / bins["squares"])
    columns = (stated, observed, low, high, bins["rows"])
    return [
        ReliabilityBin(**dict(zip(ReliabilityBin.__struct_fields__, values, strict=True)))
        for values in zip(*(column.tolist() for column in columns), strict=True)
        if values[-1]
    ]
