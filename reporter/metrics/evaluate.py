"""From a dataset to every number in the record."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Array, Dataset
from reporter.metrics.analyses import chart_data as plots
from reporter.metrics.analyses import classes as class_facts
from reporter.metrics.analyses import residuals as error_facts
from reporter.metrics.analyses import stability
from reporter.metrics.analyses.baseline import baseline
from reporter.metrics.analyses.comparison import add_comparison
from reporter.metrics.analyses.slices import Slices, by_columns, by_horizon
from reporter.metrics.analyses.weak_groups import find_weak_groups
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.intervals import RESAMPLES
from reporter.metrics.core.merge import Top
from reporter.metrics.estimation.evaluator import Measurer
from reporter.metrics.estimation.request import MetricRequest
from reporter.metrics.estimation.result import Estimates
from reporter.options import Options
from reporter.record.evaluation import Evaluation, Uncertainty

_CURVES_SHOWN = 6


def evaluate_dataset(dataset: Dataset, options: Options, *, comparing: bool, gated: Collection[str] = ()) -> Evaluation:
    """Unless `comparing`, the last model is the subject, and any other its champion."""
    with np.errstate(all="ignore"):
        measurer = Measurer(dataset, options, gated)
        wholes = [measurer.whole(model) for model in range(len(dataset.models))]
        subject = None if comparing else len(wholes) - 1
        description = None if subject is None else _Description(measurer, subject, wholes[subject])
        plain, plain_scope = baseline(measurer)
        scopes = [*wholes, plain_scope, *(description.scopes if description else ())]
        results = measurer.measure(scopes, paired=len(wholes) if len(wholes) > 1 else 0)

        models = [results[scope] for scope in wholes]
        blocks = measurer.study.blocks
        evaluation = Evaluation(
            primary=_primary(measurer, models if comparing else models[-1:]),
            metrics={},
            glossary={
                key: metric.info
                for key, metric in CATALOGUE.items()
                if metric in measurer.metrics or (metric.per_class and dataset.reading.labels)
            },
            uncertainty=Uncertainty(
                resampled=blocks.resampled,
                blocks=int(models[0].occupied.sum()),
                resamples=RESAMPLES,
                exact_ranks=measurer.exact,
            ),
            baseline=plain,
        )
        plain.metrics = {key: replace(each, error_bound=None) for key, each in results[plain_scope].measures.items()}
        if plain.kind == "mean":
            # By definition; computing them leaves rounding noise.
            for key in plain.metrics.keys() & {"me", "r2", "vaf"}:
                plain.metrics[key].value = plain.metrics[key].value and 0.0
        if description:
            description.add_to(evaluation, results)
        if len(models) > 1:
            add_comparison(evaluation, measurer, models, subject)
        return evaluation


def _primary(measurer: Measurer, results: Sequence[Estimates]) -> str:
    """The user's choice, else the first of the task's usual metrics that every model has."""
    usual = {
        "regression": ["mae"],
        "forecast": ["mase", "mae"],
        "binary": ["roc_auc", "f1", "f1_macro", "accuracy"],
        "multiclass": ["f1_macro", "roc_auc"],
    }[measurer.reading.task]
    keys = [key for key in usual if key in results[0].estimates]
    defined = (key for key in keys if all(result.estimates[key].measure.value is not None for result in results))
    return measurer.chosen_primary or next(defined, keys[0])


@dataclass
class _Extras:
    worst_rows: Top
    classes: class_facts.ClassDetails | None = None
    errors: error_facts.ErrorDetails | None = None
    plots: dict[str, Array] | None = None


class _Description:
    """Everything that is said about one model."""

    def __init__(self, measurer: Measurer, model: int, whole: MetricRequest) -> None:
        self.measurer, self.model, self.whole = measurer, model, whole
        groupings = [each for each in measurer.dataset.groupings if each.kind != "candidate"]
        self.slices = {grouping.column: by_columns(measurer, model, [grouping]) for grouping in groupings}
        self.horizons = by_horizon(measurer, model)
        self.scopes = [scope for slices in (*self.slices.values(), self.horizons) for scope in slices.scopes.values()]

        # The collector may be sent to other machines, so it holds no reference to the dataset.
        kind, moments, edges = (
            measurer.dataset.models[model],
            measurer.survey.moments.get(model),
            whole.edges.get("error"),
        )
        self.plots = numeric = None if moments is None else plots.NumericPlots(measurer.survey, model, measurer.reading)

        def collect(rows: Any) -> _Extras:
            worst = plots.collect_worst_rows(kind, rows)
            if moments is None or numeric is None:
                return _Extras(worst, classes=class_facts.collect_class_details(kind, rows))
            return _Extras(worst, None, error_facts.collect_error_details(moments, edges, rows), numeric.collect(rows))

        whole.extras = collect

    def add_to(self, evaluation: Evaluation, results: dict[MetricRequest, Estimates]) -> None:
        measurer, result, diagnostics = self.measurer, results[self.whole], evaluation.diagnostics
        extras: _Extras = result.summary.extras
        evaluation.metrics = result.measures
        evaluation.worst_rows = [row for _, row in extras.worst_rows.entries]
        evaluation.slices = {column: slices.groups(results) for column, slices in self.slices.items()}
        evaluation.horizons = self.horizons.groups(results)
        if extras.classes is not None:
            self._add_classes(evaluation, result, extras.classes)
        elif self.plots and extras.plots and extras.errors and result.ranks.errors:
            evaluation.charts = self.plots.charts(extras.plots, result.ranks.errors, measurer.study.whole_weights)
            evaluation.series = error_facts.rank_series(extras.errors)
            diagnostics.errors = error_facts.error_facts(measurer, self.model, result, extras.errors)
        for grouping in measurer.dataset.groupings:
            if grouping.kind == "fold":
                diagnostics.folds = stability.folds(grouping.column, evaluation.slices[grouping.column])
        diagnostics.drift = stability.drift(measurer, self.model)
        diagnostics.training = stability.training(measurer, self.model)
        diagnostics.groups = find_weak_groups(measurer, self.model)
        if diagnostics.groups:
            self._add_found_slices(evaluation, [group.where for group in diagnostics.groups.weak if not group.declared])

    def _add_classes(self, evaluation: Evaluation, result: Estimates, details: class_facts.ClassDetails) -> None:
        measurer, reading, charts = self.measurer, self.measurer.reading, evaluation.charts
        evaluation.classes = class_facts.class_groups(measurer, result)
        evaluation.confusion = class_facts.confusion_matrix(measurer, details)
        evaluation.diagnostics.classes = class_facts.class_facts(measurer, result, details)
        charts.reliability = class_facts.reliability(result, details)
        largest = sorted(result.ranks.rankings.items(), key=lambda pair: -pair[1].positives.total)[:_CURVES_SHOWN]
        for label, ranking in largest:
            charts.roc[reading.labels[label]] = plots.roc_curve(ranking)
            charts.precision_recall[reading.labels[label]] = plots.precision_recall_curve(ranking)
            if reading.positive is not None:
                charts.thresholds = plots.threshold_table(ranking, reading.threshold)

    def _add_found_slices(self, evaluation: Evaluation, found: list[dict[str, str]]) -> None:
        """Every value of a column that has a weak one; of a pair of columns, the weak pairs alone."""
        groupings = {grouping.column: grouping for grouping in self.measurer.dataset.groupings}
        tables: dict[str, Slices] = {}
        for columns in dict.fromkeys(tuple(where) for where in found):
            only = [tuple(where.values()) for where in found if tuple(where) == columns and len(columns) > 1]
            chosen = [groupings[column] for column in columns]
            tables[" & ".join(columns)] = by_columns(self.measurer, self.model, chosen, only)
        results = self.measurer.measure([scope for slices in tables.values() for scope in slices.scopes.values()])
        evaluation.slices.update({name: slices.groups(results) for name, slices in tables.items()})
