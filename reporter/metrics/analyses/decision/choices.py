"""Thresholds worth trying, and what each does to these rows. All of it follows from the ranking, with no pass."""

from bisect import bisect_left
from decimal import ROUND_FLOOR, Decimal
from itertools import count, pairwise
from typing import Any

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.core.ranking import Ranking, dense_at_ends
from reporter.metrics.estimation.result import Estimates
from reporter.record.charts import Curve
from reporter.record.decision import Choice, DecisionCurve
from reporter.record.measure import Measure

_MOST_CANDIDATES = 300
_RECALLS = (0.5, 0.75, 0.9)
# A smaller lead in net benefit, as a share of the positives, is none.
_LEAD = 0.01
# Below every score; a histogram's first bin starts here.
_OPEN_END = np.finfo(float).min
# Sums of fractional weights can pass a share by this much through rounding.
ROUNDING = 1e-12


def _at_or_above(ranking: Ranking, thresholds: Any) -> tuple[Floats, Floats]:
    """The weight of the positives, and of the negatives."""
    positives, negatives = ranking.positives, ranking.negatives
    return positives.total - positives.below(thresholds), negatives.total - negatives.below(thresholds)


def _flagged(ranking: Ranking, thresholds: Any) -> Floats:
    return np.add(*_at_or_above(ranking, thresholds)) / (ranking.positives.total + ranking.negatives.total)


def shortest_between(below: float, score: float) -> float:
    """The number with the fewest digits that is above `below` and at most `score`."""
    exact = Decimal(repr(score))
    start = Decimal(max(abs(below), abs(score))).adjusted() + 1
    rounded = (float(exact.quantize(Decimal(1).scaleb(power), ROUND_FLOOR)) + 0.0 for power in count(start, -1))
    return next(each for each in rounded if each > below)


def candidates(ranking: Ranking, capacity: float | None, in_use: float | None) -> Floats:
    """Thresholds that can be typed, rising from −∞, which flags every row, to ∞.

    They are spread by the share of rows flagged, and not by class, so that they tell nothing of a held-out row.
    """
    sides = ranking.positives, ranking.negatives
    scores = np.unique(np.concatenate([side.at(dense_at_ends(2000) * side.total) for side in sides]))
    scores = scores[scores > _OPEN_END]
    if len(scores) > _MOST_CANDIDATES:
        shares = _flagged(ranking, scores)
        # Closest where few rows are flagged, as for a rare class, or few are not.
        aims = np.concatenate(
            [np.geomspace(max(shares[-1], 1e-6), 1, 170), np.linspace(0, 1, 101), 1 - np.geomspace(1e-4, 0.1, 29)]
        )
        scores = scores[np.unique(np.minimum(np.searchsorted(-shares, -aims), len(scores) - 1))]
    typed = [shortest_between(*pair) for pair in pairwise(scores.tolist())]
    special = [in_use, capacity and _filling(ranking, capacity)]
    return np.unique([-np.inf, *typed, *(each for each in special if each is not None), np.inf])


def _filling(ranking: Ranking, capacity: float) -> float | None:
    """The threshold that flags the most rows within the capacity, if any flags some and not all."""
    over, within = [], []
    for side in (ranking.positives, ranking.negatives):
        at = bisect_left(side.values, True, key=lambda score: float(_flagged(ranking, score)) <= capacity + ROUNDING)
        over += side.values[max(at - 1, 0) : at].tolist()
        within += side.values[at : at + 1].tolist()
    return shortest_between(max(over), min(within)) if over and within and max(over) > _OPEN_END else None


def choice(
    threshold: float | None, found: float, missed: float, alarms: float, rows: float, cost: float | None = None
) -> Choice:
    return Choice(
        threshold=float(threshold) if threshold is not None and np.isfinite(threshold) else None,
        flagged=float(found + alarms),
        found=float(found),
        missed=float(missed),
        false_alarms=float(alarms),
        flagged_share=float((found + alarms) / rows),
        cost=cost,
    )


def of_measures(result: Estimates, threshold: float | None) -> Choice | None:
    """None for a model that makes no decisions."""
    found, missed, alarms = (result.measures[key].value for key in ("tp", "fn", "fp"))
    if found is None or missed is None or alarms is None:
        return None
    cost = result.measures[COST.key].value if COST in result.request.metrics else None
    return choice(threshold, found, missed, alarms, result.weight, cost)


def three_choices(ranking: Ranking, thresholds: Floats) -> list[Choice]:
    finite, positives = thresholds[1:-1], ranking.positives.total
    found, alarms = _at_or_above(ranking, finite)
    enough = (np.flatnonzero(found >= recall * positives) for recall in _RECALLS)
    # A lower threshold with no more false alarms finds more for nothing.
    chosen = dict.fromkeys(int(np.argmax(alarms == alarms[each[-1]])) for each in enough if len(each))
    rows = positives + ranking.negatives.total
    return [choice(finite[at], found[at], positives - found[at], alarms[at], rows) for at in chosen]


def runs(holds: Array) -> list[tuple[int, int]]:
    """The first and last position of each stretch in which it holds."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def decision_curve(ranking: Ranking, auc: Measure) -> DecisionCurve:
    """Vickers and Elkin's, over the thresholds that the scores reach."""
    positives, rows = ranking.positives, ranking.positives.total + ranking.negatives.total
    prevalence = positives.total / rows
    reach = max(float(positives.at(0.95 * positives.total)), 2 * prevalence)
    step = next(each for each in (1e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 1e-2) if 100 * each >= min(reach, 1))
    thresholds = np.arange(0, min(reach + step, 0.95 + step / 2), step).round(5)
    found, alarms = _at_or_above(ranking, thresholds)
    odds = thresholds / (1 - thresholds)
    model, of_all = (found - odds * alarms) / rows, prevalence - odds * (1 - prevalence)
    ranks = (auc.value or 0 if auc.low is None else auc.low) > 0.5
    leads = runs(ranks & (model - np.maximum(of_all, 0) > _LEAD * prevalence))
    first, last = max(leads, key=lambda run: run[1] - run[0], default=(0, 0))
    x = thresholds.tolist()
    return DecisionCurve(
        model=Curve(x=x, y=model.tolist()),
        flag_all=Curve(x=x, y=of_all.tolist()),
        ahead=(x[first], x[last]) if last > first else None,
    )
