"""Recommends a threshold, and estimates its results on rows that had no part in choosing it."""

from collections.abc import Sequence
from math import hypot
from typing import Literal, Self, cast, get_args

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Array, Floats
from reporter.metrics.analyses.decision.choices import ROUNDING, of_measures, runs
from reporter.metrics.analyses.decision.gate_ranges import MovableGate, sort_gates
from reporter.metrics.analyses.decision.policies import Policies
from reporter.metrics.analyses.decision.sweep import Sweeps
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.catalogue.metric import Share
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.blocks import SEED, Blocks
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.record.charts import Curve
from reporter.record.decision import BestThreshold, Choice, GateRanges, Instead, Rival, ThresholdRange
from reporter.record.gates import GateTerms
from reporter.record.measure import Measure

# Averaging over several ways to deal the folds takes the luck of the deal out of the estimate.
_FOLDS, _DEALS = 10, 5
_FLAGGED = replace(
    CATALOGUE["recall"],
    key="selection_rate",
    compute=Share(
        (ClassRows.tp, ClassRows.fp, ClassRows.fn, ClassRows.tn), lambda tp, fp, fn, tn: (tp + fp, tp + fp + fn + tn)
    ),
)


def deal_folds(blocks: Blocks, occupied: Array) -> Array:
    """Each block's fold, for each deal. A series stays in one fold, and stretches of time go with their neighbours."""
    # By the few blocks, so that slices fall into the same folds.
    unit = np.arange(blocks.count) % blocks.few
    stretches = len(blocks.stretches or ())
    in_time = stretches == blocks.count
    if stretches and not in_time:
        unit //= stretches
    units = np.unique(unit[occupied])
    folds = np.zeros((1 if in_time else _DEALS, blocks.few), np.intp)
    folds[:, units] = np.arange(len(units)) * min(_FOLDS, len(units)) // len(units)
    if not in_time:
        folds[:, units] = np.random.default_rng(SEED).permuted(folds[:, units], axis=1)
    return folds[:, unit]


def _widened(measure: Measure, reach: float, least: float = -np.inf) -> Measure:
    """With a further, independent source of error."""
    value, low, high = measure.value, measure.low, measure.high
    if value is not None and low is not None and high is not None:
        low, high = max(value - hypot(value - low, reach), least), value + hypot(high - value, reach)
    return Measure(value=value, low=low, high=high, method=measure.method, cause=measure.cause)


class Search:
    """Applies one rule to all rows, for the recommendation, and to all but each fold, for what to expect of it."""

    def __init__(
        self, evaluator: Evaluator, model: Estimates, thresholds: Floats, gates: list[MovableGate], untried: list[str]
    ) -> None:
        self.evaluator, self.model, self.thresholds, self.untried = evaluator, model, thresholds, untried
        self.costs = [COST] if evaluator.options.has_costs else []
        self.folds = deal_folds(evaluator.context.blocks, model.occupied)
        rests = [deal != fold for deal in self.folds for fold in range(self.folds.max() + 1)]
        self.subsets = np.array([np.ones_like(rests[0]), *rests], float)

        metrics = [*self.costs, *(gate.metric for gate in gates if gate.slices is None)]
        whole = replace(model.request, metrics=metrics, extras=None, edges={})
        sweeps = Sweeps(evaluator, [whole, *(each for gate in gates for each in gate.slices or ())], thresholds)
        (self.sweep,) = sweeps.of([whole])
        self.gates, self.sweeps = gates, sweeps
        self.shortfalls = {gate.terms.name: self._shortfall(gate, self.subsets) for gate in gates}
        # The share flagged does not depend on the actuals, so all rows may decide it.
        self.flagged = self.sweep.values(_FLAGGED, self.subsets[:1])[0]
        self.divides = (self.flagged > ROUNDING) & (self.flagged < 1 - ROUNDING)
        self.within_capacity = self.flagged <= (evaluator.options.capacity or 1) + ROUNDING

    @classmethod
    def of(cls, evaluator: Evaluator, model: Estimates, thresholds: Floats, gates: Sequence[GateTerms]) -> Self | None:
        """None where there is no goal, or no rows to hold out."""
        assert isinstance(model.request.model, int)
        movable, untried = sort_gates(evaluator, model.request.model, gates)
        if not (evaluator.options.has_costs or evaluator.options.capacity or movable):
            return None
        if not deal_folds(evaluator.context.blocks, model.occupied).any():
            return None
        return cls(evaluator, model, thresholds, movable, untried)

    def fills_capacity(self) -> float | None:
        within = self.thresholds[self.within_capacity & self.divides]
        return float(within[0]) if self.evaluator.options.capacity and len(within) else None

    def cost_curve(self) -> Curve | None:
        if not self.costs or len(self.thresholds) < 4:
            return None
        return Curve(x=self.thresholds[1:-1].tolist(), y=self.sweep.values(COST, self.subsets[:1])[0, 1:-1].tolist())

    def best(self, policies: Policies | None) -> BestThreshold:
        goal: Literal["cost", "gates", "capacity"] = (
            "cost" if self.costs else "gates" if self.shortfalls else "capacity"
        )
        unmet = sum(self.shortfalls.values(), np.zeros((len(self.subsets), len(self.thresholds))))
        if self.shortfalls:
            # Flagging all rows or none is no threshold, and no way for a model to meet a gate.
            unmet[:, ~self.divides] = np.inf
        meets = (unmet[0] == 0) & self.within_capacity
        best = BestThreshold(goal=goal, threshold=None)
        if self.shortfalls:
            by_gate = {name: self._ranges(each[0] == 0) for name, each in self.shortfalls.items()}
            best.gates = GateRanges(ranges=self._ranges(meets), by_gate=by_gate, untried=self.untried)
            if not meets.any():
                best.gates.undecided = self._ranges(self._values_meet() & self.within_capacity)
        if goal == "gates" and not meets.any():
            best.instead = "gates-unmet"
            return best

        badness = self._badness(goal)
        chosen = self._least(badness, unmet if meets.any() else np.zeros_like(unmet))
        best.on_these_rows = self._choice(chosen[0])
        best.threshold = best.on_these_rows.threshold
        if not self.divides[chosen[0]]:
            best.threshold, best.instead = None, "flag-all" if best.on_these_rows.flagged else "flag-none"
        if goal == "cost" and self.shortfalls and meets.any():
            cheapest = self._least(badness, np.zeros_like(unmet))[0]
            best.cheapest = self._choice(cheapest) if badness[0, cheapest] < badness[0, chosen[0]] else None

        held_out = np.take_along_axis(chosen[1:].reshape(len(self.folds), -1), self.folds, axis=1)
        expected = self.sweep.mixed(held_out, [*self.costs, CATALOGUE["recall"], CATALOGUE["precision"], _FLAGGED])
        best.metrics = expected.measures
        if policies:
            # How much the choice flatters its own rows also shows how much it could have come out otherwise.
            luck = (best.metrics[COST.key].value or 0) - (best.on_these_rows.cost or 0)
            best.metrics[COST.key] = _widened(best.metrics[COST.key], luck, least=0)
            others = {"in_use": self.model, "simple": policies.simple[0][1], "champion": policies.champion}
            for name in get_args(Rival):
                if (other := others[name]) and other.measures[COST.key].value is not None:
                    best.savings[name] = _widened(paired_difference(other, expected, COST.key), luck)
            if not (self.shortfalls and meets.any()) and (best.savings["simple"].value or 0) <= 0:
                # Whatever it gains on these rows is not expected on others.
                best.threshold, best.instead = None, cast("Instead", policies.simple[0][0].kind)
        return best

    def _shortfall(self, gate: MovableGate, subsets: Array) -> Floats:
        sweeps = [self.sweep] if gate.slices is None else self.sweeps.of(gate.slices)
        return gate.shortfall(sweeps, subsets, len(self.thresholds))

    def _values_meet(self) -> Array:
        """By threshold: whether the gates would pass if their intervals did not count."""
        lenient = (replace(gate, terms=replace(gate.terms, judge="value")) for gate in self.gates)
        return ~np.any([self._shortfall(gate, self.subsets[:1])[0] for gate in lenient], axis=0)

    def _badness(self, goal: str) -> Floats:
        """By subset and threshold."""
        if goal == "cost":
            return self.sweep.values(COST, self.subsets)
        if goal == "capacity":
            return np.tile(-self.flagged, (len(self.subsets), 1))
        # Meeting the gates is all that was asked, so a threshold in use that does is kept.
        in_use = self.thresholds == self.evaluator.reading.threshold
        return -np.nan_to_num(self.sweep.values(CATALOGUE["f1"], self.subsets)) - 2 * in_use

    def _least(self, badness: Floats, unmet: Floats) -> Array:
        """For each subset, the best of the thresholds within the capacity that come nearest to meeting the gates."""
        chosen, allowed = [], np.flatnonzero(self.within_capacity)
        for its_badness, its_unmet in zip(badness, unmet, strict=True):
            tied = allowed[its_unmet[allowed] == its_unmet[allowed].min()]
            tied = tied[np.isclose(its_badness[tied], its_badness[tied].min(), rtol=ROUNDING, atol=0)]
            chosen.append(tied[len(tied) // 2])
        return np.array(chosen)

    def _choice(self, at: int) -> Choice:
        counts = [*self.costs, *(CATALOGUE[key] for key in ("tp", "fn", "fp"))]
        choice = of_measures(self.sweep.at(at, counts), self.thresholds[at])
        assert choice is not None
        return choice

    def _ranges(self, passes: Array) -> list[ThresholdRange]:
        ends = self.thresholds.tolist()
        return [(ends[first], ends[last]) for first, last in runs(passes & self.divides)]
