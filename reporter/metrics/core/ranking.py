"""How well a score puts one class above the rest, and how much each row moves that."""

from bisect import bisect
from enum import Enum, auto

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.core.terms import lazy

LIFT_SHARE = 0.1
# The influence of a score is looked up in a table: exact up to this many scores, then from quantiles of them.
_EXACT_KNOTS = 20_000
_QUANTILE_KNOTS = 256


class RankStatistic(Enum):
    AUC = auto()
    AVERAGE_PRECISION = auto()
    KS = auto()
    LIFT = auto()


def dense_at_ends(count: int) -> Floats:
    """Shares from 0 to 1, closest together near both."""
    return np.sin(np.linspace(0, np.pi / 2, count)) ** 2


class Ranking:
    """Needs at least one row on each side. Arrays have an entry for each distinct score of a positive, rising."""

    def __init__(self, positives: Distribution, negatives: Distribution) -> None:
        self.positives, self.negatives = positives, negatives
        self.scores, running = positives.steps()
        self.gain = np.diff(running) / positives.total
        # Weight at or above each score, and strictly above it.
        remaining = np.subtract(positives.total, running, out=running)
        self.tp, self.tp_above = remaining[:-1], remaining[1:]
        below, up_to = negatives.around(self.scores)
        self.fp = negatives.total - below
        self.fp_above = self.fp if up_to is below else negatives.total - up_to

    @property
    def fewest(self) -> float:
        """Rows on the smaller side."""
        return min(self.positives.rows, self.negatives.rows)

    @lazy
    def precision(self) -> Floats:
        return self.tp / (self.tp + self.fp)

    @lazy
    def auc(self) -> float:
        outranked = np.einsum("s,s->", self.gain, self.fp) + np.einsum("s,s->", self.gain, self.fp_above)
        return float(1 - outranked / 2 / self.negatives.total)

    @property
    def usual_auc_variance(self) -> float:
        """Hanley and McNeil's, which follows from the AUC and the numbers of rows alone, in Newcombe's form."""
        auc, smaller, larger = self.auc, self.fewest, max(self.positives.rows, self.negatives.rows)
        shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
        return (
            auc * (1 - auc) * (1 / smaller / larger + shape * ((1 / smaller + 1 / larger) / 2 - 1 / smaller / larger))
        )

    @lazy
    def average_precision(self) -> float:
        return float(np.einsum("s,s->", self.gain, self.precision))

    @lazy
    def ks(self) -> float:
        odds = self.negatives.total / self.positives.total
        ahead, behind = (self.tp * odds - self.fp).max(), -(self.tp_above * odds - self.fp_above).min()
        return float(max(ahead, behind, 0)) / self.negatives.total

    @lazy
    def lift(self) -> float:
        return self._found(LIFT_SHARE) / self.positives.total / LIFT_SHARE

    def value(self, statistic: RankStatistic) -> float:
        match statistic:
            case RankStatistic.AUC:
                return self.auc
            case RankStatistic.AVERAGE_PRECISION:
                return self.average_precision
            case RankStatistic.KS:
                return self.ks
        return self.lift

    def corners(self, at: Array) -> tuple[Floats, Floats]:
        """False and true positives at the ROC curve's ends, and its corners at some of the scores, highest first."""
        fp = np.column_stack([self.fp[at], self.fp_above[at]]).ravel()[::-1]
        tp = np.column_stack([self.tp[at], self.tp_above[at]]).ravel()[::-1]
        return np.concatenate([[0], fp, [self.negatives.total]]), np.concatenate([[0], tp, [self.positives.total]])

    def _found(self, share: float) -> float:
        """Positives among the top share of the rows, with tied rows taken in proportion."""
        flagged, count = share * (self.positives.total + self.negatives.total), len(self.scores)
        near = bisect(range(count), -flagged, key=lambda at: -(self.tp[at] + self.fp[at]))
        fp, tp = self.corners(np.arange(max(near - 1, 0), min(near + 1, count)))
        return float(np.interp(flagged, fp + tp, tp))

    def error_bound(self, statistic: RankStatistic) -> float | None:
        """The most that the unknown order within each bin of a histogram can change a statistic."""
        if self.positives.edges is None:
            return None
        tied_negatives = (self.fp - self.fp_above) / self.negatives.total
        if statistic is RankStatistic.AUC:
            return float((self.gain * tied_negatives).sum() / 2)
        if statistic is RankStatistic.AVERAGE_PRECISION:
            best, worst = self.tp / (self.tp + self.fp_above), self.tp_above / (self.tp_above + self.fp + 1e-300)
            return float((self.gain * (best - worst)).sum())
        if statistic is RankStatistic.KS:
            return float(np.minimum(self.gain, tied_negatives).max())
        return float(self.gain.max() / LIFT_SHARE)

    # How much one more unit of weight at a score changes a statistic: for a negative row, and for a positive one.

    def auc_influence(self, scores: Floats) -> tuple[Floats, Floats]:
        """DeLong's placement values, with his n / (n − 1) folded in."""

        def placement(among: Distribution, own: Distribution) -> tuple[Floats, float]:
            correction = 1 / np.sqrt(1 - 1 / max(own.rows, 2))
            return (among.below(scores) + among.up_to(scores)) / 2 / among.total, correction / own.total

        positives_below, of_negative = placement(self.positives, self.negatives)
        negatives_below, of_positive = placement(self.negatives, self.positives)
        return (1 - positives_below - self.auc) * of_negative, (negatives_below - self.auc) * of_positive

    def average_precision_influence(self, scores: Floats) -> tuple[Floats, Floats]:
        # A row changes the precision at every positive's score that it reaches.
        reached = np.searchsorted(self.scores, scores, "right")
        step = self.gain / (self.tp + self.fp)
        lowers, raises = (
            np.where(reached > 0, np.cumsum(each, out=each)[reached - 1], 0) for each in (step * self.precision, step)
        )
        raises -= lowers
        tp = self.positives.total - self.positives.below(scores)
        flagged = tp + self.negatives.total - self.negatives.below(scores)
        own = np.divide(tp, flagged, out=np.ones_like(tp), where=flagged > 0)
        return -lowers, (own - self.average_precision) / self.positives.total + raises

    def lift_influence(self, scores: Floats) -> tuple[Floats, Floats]:
        rows = self.positives.total + self.negatives.total
        # A row that enters the top pushes out one at the margin, which is positive at this rate.
        margin = (self._found(LIFT_SHARE * 1.3) - self._found(LIFT_SHARE * 0.7)) / (LIFT_SHARE * 0.6 * rows)
        above = rows - self.positives.up_to(scores) - self.negatives.up_to(scores)
        tied = rows - self.positives.below(scores) - self.negatives.below(scores) - above
        inside = np.clip((LIFT_SHARE * rows - above) / np.maximum(tied, rows * 1e-15), 0, 1)
        scale = 1 / (self.positives.total * LIFT_SHARE)
        of_negative = margin * (LIFT_SHARE - inside) * scale
        return of_negative, of_negative + (inside - self.lift * LIFT_SHARE) * scale

    def influence_table(self, statistics: list[RankStatistic], classes: int) -> "InfluenceTable":
        sides = (self.positives, self.negatives)
        if sum(len(side.values) for side in sides) <= _EXACT_KNOTS / classes:
            knots = np.unique(np.concatenate([side.values for side in sides]))
        else:
            # Densest in the tails, where the classes of a strong model overlap.
            levels = dense_at_ends(_QUANTILE_KNOTS)
            knots = np.unique(np.concatenate([side.at(levels * side.total) for side in sides]))
        just_above, just_below_next = np.nextafter(knots, np.inf), np.nextafter(np.append(knots[1:], np.inf), -np.inf)
        influences = {
            RankStatistic.AUC: self.auc_influence,
            RankStatistic.AVERAGE_PRECISION: self.average_precision_influence,
            RankStatistic.LIFT: self.lift_influence,
        }
        tables = {}
        for statistic in statistics:
            influence = influences[statistic](np.concatenate([knots, just_above, just_below_next]))
            at, above, below_next = np.split(np.column_stack(influence), 3)
            tables[statistic] = np.stack([at, (above + below_next) / 2], axis=1).ravel()
        return InfluenceTable(knots, tables)


class InfluenceTable(Struct, frozen=True):
    knots: Floats
    # By statistic; indexed by knot, then whether the score lies beyond it, then whether the row is positive.
    tables: dict[RankStatistic, Floats]

    def look_up(self, scores: Floats, is_positive: Array) -> dict[RankStatistic, Floats]:
        # A binary search is slow, and only needed for the few scores that share their bucket with a knot.
        of_knots = self._bucket(self.knots)
        beyond_knot = 4 * np.arange(len(self.knots), dtype=np.int32) + 2
        by_bucket = np.repeat(beyond_knot, np.diff(of_knots, append=of_knots[-1] + 2))
        by_bucket[of_knots] = -1
        place = by_bucket.take(self._bucket(scores), mode="clip").astype(np.intp)
        near = np.flatnonzero(place < 0)
        knot = np.searchsorted(self.knots[1:], scores[near], "right")
        place[near] = 4 * knot + 2 * (scores[near] != self.knots[knot])
        place += is_positive
        return {statistic: table.take(place) for statistic, table in self.tables.items()}

    def _bucket(self, scores: Floats) -> Array:
        """The leading bits of the distance above the second knot (the first may be a histogram's open end)."""
        distance = np.maximum((scores - self.knots[:2][-1]).astype(np.float32), 0)
        return (np.abs(distance).view(np.int32) >> 14).astype(np.intp)
