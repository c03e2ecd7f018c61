"""What it would cost to do without the model."""

from collections.abc import Sequence

from reporter.metrics.analyses.baseline import Alternative
from reporter.metrics.analyses.skill import Contests
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.record.decision import Costs, Policy, PolicyKind


class Policies:
    def __init__(
        self, evaluator: Evaluator, simple: Sequence[Alternative], model: Estimates, champion: Estimates | None
    ) -> None:
        self.model, self.positive = model, evaluator.reading.positive
        self.champion = champion if champion and champion.measures[COST.key].value is not None else None
        contests = Contests(evaluator, COST, simple, [model.request])
        results = evaluator.measure(contests.requests) | {model.request: model}
        measured = [
            (self._policy(self._kind(each), results[own], results[ours], each.constant), results[own])
            for each, (own, (ours,)) in contests.pairs.items()
            if own in results
        ]
        # Forecasts differ in their rows, so the hardest is found by the saving.
        self.simple = sorted(measured, key=lambda pair: (pair[0].saving.value or 0, pair[0].cost.value or 0))

    def describe(self) -> Costs:
        champion = self._policy("champion", self.champion, self.model) if self.champion else None
        return Costs(policies=[policy for policy, _ in self.simple], champion=champion)

    def _kind(self, alternative: Alternative) -> PolicyKind:
        if self.positive is None:
            return alternative.kind
        if alternative.constant is None:
            return "flag-at-random"
        return "flag-all" if alternative.constant == self.positive else "flag-none"

    @staticmethod
    def _policy(kind: PolicyKind, theirs: Estimates, ours: Estimates, constant: float | str | None = None) -> Policy:
        return Policy(
            kind=kind,
            constant=None if isinstance(constant, str) else constant,
            rows=theirs.summary.rows,
            cost=theirs.measures[COST.key],
            saving=paired_difference(theirs, ours, COST.key),
        )
