"""A dataset set up for measuring: makes requests and runs the passes that turn them into results."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict

from reporter.dataset import Dataset, Floats, ModelOutputs
from reporter.errors import InputError, suggest
from reporter.metrics.catalogue.classification_terms import scored_classes
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.registry import metrics_of
from reporter.metrics.catalogue.regression_terms import widest_interval
from reporter.metrics.core.blocks import Blocks
from reporter.metrics.core.terms import TWEEDIE_POWER, EvalContext, View
from reporter.metrics.estimation.block_sums import summarise
from reporter.metrics.estimation.first_pass import distinct, run_first_pass
from reporter.metrics.estimation.influence import Ranks, add_influences
from reporter.metrics.estimation.request import MetricRequest, Selection
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.estimation.span import Span
from reporter.options import Options
from reporter.record.measure import Cause

# Rank statistics are exact up to this many rows, and this many ranked values over all classes, models and slices.
EXACT_ROWS = 20_000_000
EXACT_VALUES = 200_000_000
_SLICE_BINS = 2000
LARGEST = 1e70


class Evaluator:
    def __init__(self, dataset: Dataset, options: Options, view_type: type[View], gated: Collection[str] = ()) -> None:
        self.dataset, self.reading, self.options = dataset, dataset.reading, options
        self.metrics = [
            metric
            for metric in metrics_of(self.reading.task)
            if self.reading.positive is not None or not metric.one_sided
            if options.has_costs or metric is not COST
        ]
        if options.has_costs and COST not in self.metrics:
            raise InputError("A metric of your own is called 'cost'. Rename it, or leave out the options on costs.")
        self.chosen_primary = self._check_primary()
        self.slice_metrics = [metric for metric in self.metrics if metric.in_slices or metric.key in gated]
        self.first_pass = run_first_pass(dataset, view_type)
        self._check_magnitudes()
        times = distinct(self.first_pass.time)
        blocks = Blocks.choose(self.reading, times, distinct(self.first_pass.cutoff))
        self.span = Span.of(self.reading, times) if blocks.over_time else Span()
        # A panel's many series show other levels, so only a clear drift withholds its intervals.
        steps = self.span.steps if blocks.resampled == "time" else None
        level_reach = self.first_pass.level_reach(self.reading.season or 1, steps)
        # Where the errors' size gets no interval, the history widens none.
        widens = blocks.over_time and np.isfinite(level_reach)
        self.context = EvalContext(
            self.reading,
            view_type,
            blocks,
            whole_weights=not self.first_pass.fractional_weights,
            features=options.features,
            huber_delta=options.huber_delta,
            tweedie_power=options.tweedie_power or TWEEDIE_POWER,
            change_to_history=self.first_pass.change_to_history if widens else None,
            level_reach=level_reach,
            unseen_seasons=self.span.unseen if widens and self.first_pass.change_to_history else 0,
        )
        ranked = self.reading.rows * (len(scored_classes(self.reading)) or 1)
        sliced = sum(grouping.kind != "candidate" for grouping in dataset.groupings)
        self.exact = self.reading.rows <= EXACT_ROWS and ranked * len(dataset.models) <= EXACT_VALUES
        self.exact_slices = self.exact and ranked * (len(dataset.models) + sliced) <= EXACT_VALUES

    def carry_in_slices(self, *metrics: Metric) -> None:
        self.slice_metrics = [metric for metric in self.metrics if metric in (*self.slice_metrics, *metrics)]

    def _check_primary(self) -> str | None:
        if self.options.primary is None:
            return None
        key, keys = self.options.primary.lower(), [metric.key for metric in self.metrics if metric.direction != "none"]
        if key == COST.key and key not in keys:
            raise InputError(
                "--primary cost needs --cost-miss and --cost-false-alarm, or --cost-over and --cost-under."
            )
        if key not in keys:
            raise InputError(
                f"--primary '{self.options.primary}' is not a metric that can judge this {self.reading.task} model."
                f"{suggest(key, keys)} Choose from: {', '.join(keys)}."
            )
        return key

    def _check_magnitudes(self) -> None:
        for moments in self.first_pass.moments.values():
            for name, totals in asdict(moments).items():
                if (size := max(-totals.extent.low, totals.extent.high)) and not 1 / LARGEST <= size <= LARGEST:
                    raise InputError(
                        f"The {name} values reach {size:.3g}. Their squares can be computed only if the largest is "
                        f"between {1 / LARGEST:g} and {LARGEST:g}. Remove placeholder values, or change the unit."
                    )

    def _sampled_errors(self, model: int) -> Floats:
        return self.first_pass.predicted[model].values - self.first_pass.actual.values

    def absent(self, model: ModelOutputs) -> frozenset[Cause]:
        lacking: dict[Cause, bool] = {
            "no-order": self.reading.scale_from is None,
            "no-benchmark": self.reading.benchmark is None,
            "no-features": self.options.features is None,
            "no-delta": self.options.huber_delta is None,
            "no-quantiles": not model.quantiles,
            "no-bounds": widest_interval(model.quantiles) is None,
            "no-threshold": not model.decisions,
            "no-scores": not (model.scores or model.probabilities),
            "no-probabilities": not model.probabilities,
        }
        return frozenset(cause for cause, holds in lacking.items() if holds)

    def whole(self, model: int) -> MetricRequest:
        moments = self.first_pass.moments.get(model)
        return MetricRequest(
            model,
            self.metrics,
            self.absent(self.dataset.models[model]),
            self.context.blocks.count,
            centre=moments.centre if moments else None,
            edges={} if self.exact else self._edges(model, None),
        )

    def parts(
        self, model: int, selections: Sequence[Selection | None], keys: Collection[str] = (), intervals: bool = True
    ) -> list[MetricRequest]:
        """Requests with the metrics named, or else those that slices carry."""
        metrics = [metric for metric in self.metrics if metric.key in keys] or self.slice_metrics
        absent, edges = self.absent(self.dataset.models[model]), self._slice_edges(model)
        return [
            MetricRequest(model, metrics, absent, self.context.blocks.few, each, intervals, edges=edges)
            for each in selections
        ]

    def _slice_edges(self, model: int) -> dict[Any, Floats]:
        return {} if self.exact_slices else self._edges(model, _SLICE_BINS)

    def _edges(self, model: int, most: int | None) -> dict[Any, Floats]:
        """Bins that hold about equally many rows, from the sample."""

        def edges(sample: Floats, *ends: float) -> Floats:
            ordered = np.sort(sample)
            return np.unique(np.concatenate([ordered[:: len(ordered) // most + 1 if most else 1], ends]))

        if self.context.classifies:
            labels = [label for label in scored_classes(self.reading) if (model, label) in self.first_pass.scores]
            return {label: edges(self.first_pass.scores[model, label].values, np.finfo(float).min) for label in labels}
        errors = self._sampled_errors(model)
        extent = self.first_pass.moments[model].error.extent
        return {
            "error": edges(errors, extent.low, extent.high),
            "absolute_error": edges(np.abs(errors), 0, max(-extent.low, extent.high)),
        }

    def measure(self, requests: Sequence[MetricRequest], paired: int = 0) -> dict[MetricRequest, Estimates]:
        """Results for the requests that have rows. The first `paired` are whole models to be compared."""
        if not requests:
            return {}
        summaries = summarise(self.dataset, self.context, requests)
        ranks = {position: Ranks.of(self.context, requests[position], each) for position, each in summaries.items()}
        add_influences(self.dataset, self.context, requests, ranks, paired)
        return {
            requests[position]: Estimates(self.context, requests[position], summary, ranks[position])
            for position, summary in summaries.items()
        }
