"""From a dataset to every number in the record."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Dataset
from reporter.metrics.analyses.baseline import baseline_request, describe_baseline
from reporter.metrics.analyses.breakdowns import add_breakdowns
from reporter.metrics.analyses.comparison import add_comparison
from reporter.metrics.analyses.decision import add_decision
from reporter.metrics.analyses.periods import add_periods
from reporter.metrics.analyses.primary import Primary, choose_primary
from reporter.metrics.analyses.skill import Contests
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.catalogue.losses import find_loss, loss_of_runs, tweedie_power
from reporter.metrics.catalogue.metric import ErrorQuantile
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.intervals import RESAMPLES
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.tasks import TASKS, OneTarget
from reporter.options import Options
from reporter.record.evaluation import Evaluation, Uncertainty
from reporter.record.gates import GateTerms
from reporter.record.reference import ReferenceReading
from reporter.record.skill import Skill


def evaluate_dataset(
    dataset: Dataset,
    options: Options,
    *,
    comparing: bool,
    gates: Sequence[GateTerms] = (),
    parameters: Sequence[Mapping[str, str]] = (),
    reference: tuple[Dataset, Dataset, ReferenceReading] | None = None,
) -> Evaluation:
    """Unless `comparing`, the last model is the subject, and any other its champion. `parameters` are the runs'."""
    task = TASKS[dataset.reading.task]
    if not isinstance(task, OneTarget):
        from reporter.metrics.targets.evaluate import evaluate_targets

        with np.errstate(all="ignore"):
            return evaluate_targets(dataset, options, task.terms, comparing=comparing, gates=gates)
    loss = options.loss or loss_of_runs(parameters)
    options = replace(options, tweedie_power=options.tweedie_power or tweedie_power(loss, parameters))
    with np.errstate(all="ignore"):
        evaluator = Evaluator(dataset, options, task.terms, [gate.metric for gate in gates if gate.metric])
        defaults = task.primaries(evaluator)
        # The metric that is likely to be primary shares the one pass; only where it proves undefined is there another.
        plan = _Plan(evaluator, task, choose_primary(evaluator, defaults, loss), comparing)
        results = plan.measure()
        primary = choose_primary(evaluator, defaults, loss, [results[request] for request in plan.wholes])
        if primary != plan.primary:
            plan = _Plan(evaluator, task, primary, comparing)
            results = plan.measure()
        evaluation = plan.evaluation(results)
        simple = task.baselines(evaluator, COST).opponents if options.has_costs else []
        add_decision(evaluation, evaluator, [results[each] for each in plan.wholes], plan.subject, simple, gates)
        if "protected" in dataset.reading.columns:
            from reporter.metrics.analyses.fairness import add_fairness

            add_fairness(evaluation, evaluator, plan.subject, gates)
        add_periods(evaluation, evaluator, plan.subject)
        if reference:
            from reporter.metrics.analyses.reference import add_reference

            add_reference(evaluation, evaluator, *reference)
        add_breakdowns(evaluation, evaluator, [results[each] for each in plan.wholes], plan.subject, gates)
    known = find_loss(loss) if loss else None
    evaluation.loss = loss if known else None
    # A high quantile is meant to lose by the default metric.
    unnamed_quantile = known and known.metrics == ("pinball",) and primary.source == "default"
    if unnamed_quantile and evaluation.skill and evaluation.skill.outcome != "beats":
        evaluation.skill = Skill(outcome="unknown", baseline=None, metric=primary.metric.key, doubt="quantile-level")
    return evaluation


class _Plan:
    """Everything to measure in the main pass, given the primary metric."""

    def __init__(self, evaluator: Evaluator, task: OneTarget, primary: Primary, comparing: bool) -> None:
        self.evaluator, self.primary = evaluator, primary
        evaluator.carry_in_slices(primary.metric, primary.of_skill)
        self.wholes = [evaluator.whole(model) for model in range(len(evaluator.dataset.models))]
        self.subject = None if comparing else len(self.wholes) - 1
        self.description = None if self.subject is None else task.analyses(evaluator, self.subject, self.wholes[-1])
        self.baseline, opponents = task.baselines(evaluator, primary.of_skill)
        self.baseline_request = baseline_request(evaluator, self.baseline)
        self.contests = Contests(evaluator, primary.of_skill, opponents, self.wholes)

    def measure(self) -> dict[MetricRequest, Estimates]:
        compared = [*self.wholes, *self.contests.requests]
        # Only quantiles and models' ranks need more work to be compared.
        paired = compared if isinstance(self.primary.of_skill.compute, ErrorQuantile) else self.wholes
        others = [self.baseline_request, *(self.description.requests if self.description else ())]
        return self.evaluator.measure([*compared, *others], paired=len(paired) if len(paired) > 1 else 0)

    def _skill(self, model: int, results: dict[MetricRequest, Estimates]) -> Skill:
        """A few huge counts or amounts can leave a gain in RMSE unproven on any number of rows.

        Where nobody asked for RMSE, the Poisson deviance then decides: it aims at the mean too, and they sway it less.
        """
        skill, whole, metric = self.contests.judge(model, results), self.wholes[model], CATALOGUE["poisson_deviance"]
        by_default = self.primary.source == "default" and self.evaluator.reading.task == "regression"
        unproven = skill.outcome != "beats" and min((each.margin for each in skill.contests), default=0) > 0
        if not (by_default and unproven) or results[whole].measures[metric.key].value is None:
            return skill
        contests = Contests(self.evaluator, metric, list(self.contests.pairs), [whole])
        second = contests.judge(0, results | self.evaluator.measure(contests.requests))
        return second if second.outcome == "beats" and len(second.contests) == len(skill.contests) else skill

    def evaluation(self, results: dict[MetricRequest, Estimates]) -> Evaluation:
        evaluator, models = self.evaluator, [results[request] for request in self.wholes]
        skills = [self._skill(model, results) for model in range(len(models))]
        per_class = [each for each in CATALOGUE.values() if each.per_class and evaluator.context.classifies]
        infos = {metric.key: metric.info for metric in (*per_class, *evaluator.metrics)}
        evaluation = Evaluation(
            primary=self.primary.metric.key,
            primary_from=self.primary.source,
            tweedie_power=evaluator.context.tweedie_power if "tweedie_deviance" in infos else None,
            mostly_zero=2 * evaluator.first_pass.zero_actuals >= evaluator.reading.rows,
            skill=skills[-1],
            metrics={},
            glossary={key: infos[key] for key in CATALOGUE if key in infos},
            uncertainty=Uncertainty(
                resampled=evaluator.context.blocks.resampled,
                blocks=int(models[0].occupied.sum()),
                resamples=RESAMPLES,
                exact_ranks=evaluator.exact,
                period_only=evaluator.context.blocks.period_only or all(each.wandering for each in models),
                change_to_history=evaluator.context.change_to_history,
                level_moved=evaluator.context.blocks.over_time and 1 < evaluator.context.level_reach < math.inf,
                unseen_seasons=evaluator.context.unseen_seasons > 0,
                shared_shocks=any(each.shared_shocks for each in models),
            ),
            baseline=describe_baseline(self.baseline, results[self.baseline_request]),
        )
        if self.description:
            self.description.add_to(evaluation, results)
        if len(models) > 1:
            add_comparison(evaluation, evaluator, models, self.subject)
            for described, skill in zip(evaluation.models.values(), skills, strict=True):
                described.skill = replace(skill, contests=[])
            if self.subject is None and evaluation.comparison:
                evaluation.skill = skills[list(evaluation.models).index(evaluation.comparison.ranking[0])]
        return evaluation
