"""Turns errors into a decision: what they cost, and which threshold to use."""

from collections.abc import Sequence

from reporter.metrics.analyses.baseline import Alternative
from reporter.metrics.analyses.decision import choices
from reporter.metrics.analyses.decision.policies import Policies
from reporter.metrics.analyses.decision.threshold import Search
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.record.decision import Thresholds
from reporter.record.evaluation import Evaluation
from reporter.record.gates import GateTerms


def add_decision(
    evaluation: Evaluation,
    evaluator: Evaluator,
    models: Sequence[Estimates],
    subject: int | None,
    simple: Sequence[Alternative],
    gates: Sequence[GateTerms],
) -> None:
    """`simple` are the alternatives by cost. Only costs, a capacity or a gate on decisions take further passes."""
    policies = None
    if evaluator.options.has_costs:
        first = list(evaluation.models).index(evaluation.comparison.ranking[0]) if evaluation.comparison else 0
        champion = models[0] if subject else None
        policies = Policies(evaluator, simple, models[first if subject is None else subject], champion)
        evaluation.costs = policies.describe()
    if subject is None or evaluator.reading.positive is None:
        return
    model = models[subject]
    evaluation.thresholds = thresholds = Thresholds(in_use=choices.of_measures(model, evaluator.reading.threshold))
    if (ranking := model.ranks.rankings.get(1)) is None:
        return
    tried = choices.candidates(ranking, evaluator.options.capacity, evaluator.reading.threshold)
    thresholds.choices = choices.three_choices(ranking, tried)
    if evaluator.dataset.models[subject].probabilities:
        thresholds.decision_curve = choices.decision_curve(ranking, model.measures["roc_auc"])
    if search := Search.of(evaluator, model, tried, gates):
        evaluation.best_threshold, thresholds.cost_curve = search.best(policies), search.cost_curve()
        thresholds.fills_capacity = search.fills_capacity()
