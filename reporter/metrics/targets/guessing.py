"""Tests each label against guessing. With many labels the tests must hold far into their tails, and for rare labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.core import intervals
from reporter.metrics.core.ranking import RankStatistic
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.targets.sums import GAPS, Trial, simultaneous_reach
from reporter.record.skill import Contest

# Little or no skill: recall exceeds the false positive rate by less than this, or the AUC is below 0.6.
_SLIGHT = 0.2


def decisions_against_guessing(counts: Estimates) -> Iterator[Trial]:
    """By the likelihood ratio of each label's table of outcomes, with a correction for continuity."""
    terms = (ClassRows.tp, ClassRows.fn, ClassRows.fp, ClassRows.tn)
    known = 1 - counts.mean(GAPS)
    shares = np.array([counts.mean(term) for term in terms]) / known
    tp, fn, fp, tn = shares
    actual, given = tp + fn, tp + fp
    by_chance = np.array([actual * given, actual * (1 - given), (1 - actual) * given, (1 - actual) * (1 - given)])
    signs, excess = np.array([[1], [-1], [-1], [1]]), tp - by_chance[0]
    # What a row with each outcome adds to the covariance of the label and the decision.
    moves = signs * by_chance[::-1] - excess
    influence = np.einsum("obl,ol->bl", np.array([counts.sums[term] for term in terms]), moves) / counts.weight
    rows = _worth(counts, influence / known, (shares * moves**2).sum(axis=0), known)
    seen = by_chance + signs * np.sign(excess) * np.maximum(np.abs(excess) - 0.5 / rows, 0)
    ratio = 2 * rows * np.where(seen > 0, seen * np.log(seen / by_chance), 0).sum(axis=0)
    p_values = 2 * intervals.upper_tail(np.sqrt(np.nan_to_num(np.maximum(ratio, 0))))

    recall, fpr = tp / actual, fp / (fp + tn)
    scaled = rows * (intervals.Z / simultaneous_reach(len(tp))) ** 2
    above, below = intervals.wilson(recall, scaled * actual)[1], intervals.wilson(fpr, scaled * (1 - actual))[0]
    most = recall - fpr + np.hypot(above - recall, fpr - below)
    # A guess that gives the label as often as the model does.
    f1, guessed = 2 * tp / (actual + given), 2 * by_chance[0] / (actual + given)
    for at, gain in enumerate((recall - fpr).tolist()):
        yield _trial(counts, f1[at], guessed[at], gain, p_values[at], most[at])


def scores_against_guessing(counts: Estimates) -> Iterator[Trial]:
    """By Mann and Whitney's test."""
    reach = simultaneous_reach(len(counts.context.reading.targets))
    for label, known in enumerate(1 - counts.mean(GAPS)):
        if (ranking := counts.ranks.rankings.get(label)) is None:
            yield Trial(Contest(outcome="unknown", baseline="guessing"), slight=False)
            continue
        influence = counts.ranks.influence[RankStatistic.AUC, label][counts.occupied]
        rows = _worth(counts, influence, counts.ranks.variance[label] * counts.effective_rows * known, known)
        share = ranking.positives.total / counts.weight / known
        error = float(np.sqrt((1 + 1 / rows) / (12 * rows * share * (1 - share))))
        p_value = 2 * intervals.upper_tail(abs(ranking.auc - 0.5) / error)
        yield _trial(counts, ranking.auc, 0.5, 2 * ranking.auc - 1, p_value, 2 * (ranking.auc + reach * error) - 1)


def _worth(counts: Estimates, influence: Floats, row_variance: Any, known: Any) -> Any:
    """How many independent rows of equal weight would vary as little as the blocks do, of the `known` share."""
    if not counts.dependent and View.weight not in counts.summary.squares:
        return counts.summary.rows * known
    error, freedom = counts.spread(influence)
    spread = error * intervals.critical_value(np.maximum(freedom, 1)) / intervals.Z
    # With no variation to go by, each block counts once.
    return np.minimum(np.where(spread > 1e-12, row_variance / spread**2, len(influence)), counts.effective_rows * known)


def _trial(counts: Estimates, value: float, guessed: float, gain: float, p_value: Any, most: float) -> Trial:
    contest = Contest(outcome="unknown", baseline="guessing")
    if not np.isfinite(gain):
        return Trial(contest, slight=False)
    contest.value, contest.baseline_value, contest.gain = float(value), float(guessed), gain
    contest.p_value = float(p_value) if counts.testable else None
    return Trial(contest, slight=counts.testable and bool(most < _SLIGHT))
