"""Everything that is said about a single model, beyond its metrics."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from reporter.metrics.analyses import chart_data, classes, residuals, series_traces, stability, worst_rows
from reporter.metrics.analyses.constants import find_constant_models
from reporter.metrics.analyses.slices import Slices, by_columns, by_horizon
from reporter.metrics.analyses.weak_groups import find_weak_groups
from reporter.metrics.analyses.yardstick import yardsticks
from reporter.metrics.core.merge import Top
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Evaluation

_CURVES_SHOWN = 6
# From a batch's rows to summaries that merge, by name. It may run on other machines, so it holds no dataset.
Collector = Callable[[Any], dict[str, Any]]


class Description(ABC):
    """The analyses that every task has. `requests` must be measured along with `whole`."""

    def __init__(self, evaluator: Evaluator, model: int, whole: MetricRequest) -> None:
        self.evaluator, self.model, self.whole = evaluator, model, whole
        groupings = [each for each in evaluator.dataset.groupings if each.kind != "candidate"]
        self.slices = {grouping.column: by_columns(evaluator, model, [grouping]) for grouping in groupings}
        self.horizons = by_horizon(evaluator, model)
        self.requests = [each for slices in (*self.slices.values(), self.horizons) for each in slices.shared]
        whole.extras = self._collector()

    @abstractmethod
    def _collector(self) -> Collector:
        """What the task's own analyses need from each batch, and its "worst" rows."""

    @abstractmethod
    def _add_own(self, evaluation: Evaluation, result: Estimates, collected: dict[str, Any]) -> None:
        """Add the task's own analyses."""

    def add_to(self, evaluation: Evaluation, results: dict[MetricRequest, Estimates]) -> None:
        evaluator, result, diagnostics = self.evaluator, results[self.whole], evaluation.diagnostics
        worst: Top = result.summary.extras["worst"]
        evaluation.metrics = result.measures
        evaluation.worst_rows = [row for _, row in worst.entries]
        evaluation.slices = {column: slices.groups(results) for column, slices in self.slices.items()}
        evaluation.horizons = self.horizons.groups(results)
        self._add_own(evaluation, result, result.summary.extras)
        diagnostics.constant = find_constant_models(evaluator, [self.model])
        for grouping in evaluator.dataset.groupings:
            if grouping.kind == "fold":
                diagnostics.folds = stability.folds(grouping.column, evaluation.slices[grouping.column])
        judges = yardsticks(evaluator, evaluation, result.measures)
        diagnostics.drift = stability.drift(evaluator, self.model, judges, evaluation.skill)
        diagnostics.training = stability.training(evaluator, self.model, judges)
        diagnostics.groups = find_weak_groups(evaluator, self.model, judges[0]) if judges else None
        if diagnostics.groups:
            self._add_found_slices(evaluation, [group.where for group in diagnostics.groups.weak if not group.declared])

    def _add_found_slices(self, evaluation: Evaluation, found: list[dict[str, str]]) -> None:
        """The weak groups alone: nobody asked for the other values of their columns, which may be personal."""
        groupings = {grouping.column: grouping for grouping in self.evaluator.dataset.groupings}
        tables: dict[str, Slices] = {}
        for columns in dict.fromkeys(tuple(where) for where in found):
            only = [tuple(where.values()) for where in found if tuple(where) == columns]
            chosen = [groupings[column] for column in columns]
            tables[" & ".join(columns)] = by_columns(self.evaluator, self.model, chosen, only)
        results = self.evaluator.measure([request for slices in tables.values() for request in slices.shared])
        evaluation.slices.update({name: slices.groups(results) for name, slices in tables.items()})


class AmountDescription(Description):
    def _collector(self) -> Collector:
        first_pass = self.evaluator.first_pass
        moments, benchmark_mae, edges = first_pass.moments[self.model], first_pass.benchmark_mae, self.whole.edges
        self.plots = plots = chart_data.NumericPlots(first_pass, self.model, self.evaluator.reading)
        return lambda rows: {
            "worst": worst_rows.largest_errors(rows),
            "details": residuals.collect_error_details(moments, benchmark_mae, edges.get("error"), rows),
            "plots": plots.collect(rows),
        }

    def _add_own(self, evaluation: Evaluation, result: Estimates, collected: dict[str, Any]) -> None:
        assert result.ranks.errors is not None
        evaluation.charts = self.plots.charts(collected["plots"], result.ranks.errors, result.context.whole_weights)
        evaluation.series = residuals.rank_series(collected["details"])
        if evaluation.series and (candidates := collected["details"].traces):
            evaluation.charts.series = series_traces.traces(self.evaluator.dataset, candidates[evaluation.series.by])
        evaluation.diagnostics.errors = residuals.error_facts(self.evaluator, self.model, result, collected["details"])


class ClassDescription(Description):
    def _collector(self) -> Collector:
        outputs = self.evaluator.dataset.models[self.model]
        return lambda rows: {
            "worst": worst_rows.surest_mistakes(outputs, rows),
            "details": classes.collect_class_details(outputs, rows),
        }

    def _add_own(self, evaluation: Evaluation, result: Estimates, collected: dict[str, Any]) -> None:
        details: classes.ClassDetails = collected["details"]
        evaluator, reading, charts = self.evaluator, self.evaluator.reading, evaluation.charts
        evaluation.classes = classes.class_groups(evaluator, result)
        evaluation.confusion = classes.confusion_matrix(evaluator, details)
        evaluation.diagnostics.classes = classes.class_facts(evaluator, result, details)
        charts.reliability = classes.reliability(result, details)
        largest = sorted(result.ranks.rankings.items(), key=lambda pair: -pair[1].positives.total)[:_CURVES_SHOWN]
        for label, ranking in largest:
            charts.roc[reading.labels[label]] = chart_data.roc_curve(ranking)
            charts.precision_recall[reading.labels[label]] = chart_data.precision_recall_curve(ranking)
            if reading.positive is not None:
                charts.thresholds = chart_data.threshold_table(ranking, reading.threshold)
