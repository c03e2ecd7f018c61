"""From a dataset to every number in the record."""

from collections.abc import Collection, Sequence

import numpy as np

from reporter.dataset import Dataset
from reporter.metrics.analyses.baseline import fill_baseline
from reporter.metrics.analyses.comparison import add_comparison
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.intervals import RESAMPLES
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.tasks import TASKS
from reporter.options import Options
from reporter.record.evaluation import Evaluation, Uncertainty


def evaluate_dataset(dataset: Dataset, options: Options, *, comparing: bool, gated: Collection[str] = ()) -> Evaluation:
    """Unless `comparing`, the last model is the subject, and any other its champion."""
    task = TASKS[dataset.reading.task]
    with np.errstate(all="ignore"):
        evaluator = Evaluator(dataset, options, task.terms, gated)
        wholes = [evaluator.whole(model) for model in range(len(dataset.models))]
        subject = None if comparing else len(wholes) - 1
        description = None if subject is None else task.analyses(evaluator, subject, wholes[subject])
        baseline, baseline_request = task.baseline(evaluator)
        requests = [*wholes, baseline_request, *(description.requests if description else ())]
        results = evaluator.measure(requests, paired=len(wholes) if len(wholes) > 1 else 0)

        models = [results[request] for request in wholes]
        fill_baseline(baseline, results[baseline_request])
        evaluation = Evaluation(
            primary=evaluator.chosen_primary or _first_defined(task.primaries, models if comparing else models[-1:]),
            metrics={},
            glossary={
                key: metric.info
                for key, metric in CATALOGUE.items()
                if metric in evaluator.metrics or (metric.per_class and task.classifies)
            },
            uncertainty=Uncertainty(
                resampled=evaluator.context.blocks.resampled,
                blocks=int(models[0].occupied.sum()),
                resamples=RESAMPLES,
                exact_ranks=evaluator.exact,
            ),
            baseline=baseline,
        )
        if description:
            description.add_to(evaluation, results)
        if len(models) > 1:
            add_comparison(evaluation, evaluator, models, subject)
        return evaluation


def _first_defined(keys: Sequence[str], results: Sequence[Estimates]) -> str:
    """The first of these metrics that every model has."""
    keys = [key for key in keys if key in results[0].estimates]
    defined = (key for key in keys if all(result.estimates[key].measure.value is not None for result in results))
    return next(defined, keys[0])
