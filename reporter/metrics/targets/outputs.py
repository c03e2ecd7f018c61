"""Several quantities. Each has the metrics of a regression, and R² is the one that does not depend on its unit."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Array, Dataset
from reporter.metrics.catalogue.metric import Metric, OfMeans
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.catalogue.regression import variance
from reporter.metrics.catalogue.regression_terms import NumericRows as Rows
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import Centre, EvalContext, Term, View
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.request import InGroup
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.targets.first_pass import FirstPass
from reporter.metrics.targets.sums import (
    GAPS,
    Measured,
    Trial,
    estimated,
    known_weight,
    model_request,
    simultaneous_reach,
    sum_by_block,
)
from reporter.record.measure import Cause, Measures
from reporter.record.skill import BaselineKind, Contest

_TERMS = (Rows.error, Rows.absolute_error, Rows.squared_error, Rows.actual_offset, Rows.squared_actual_offset)
# The same sums with a column for each output, which the estimates must not take for those of one.
_OF_ALL = {each: Term(f"{each.name} of each output", each.compute) for each in _TERMS}
# An R² below this is little or no skill.
_SLIGHT = 0.1


class Outputs:
    baseline: BaselineKind = "mean"
    primary = by_target = "r2"

    def __init__(self, dataset: Dataset, context: EvalContext, first_pass: FirstPass) -> None:
        self.dataset, self.context, self.known = dataset, context, first_pass.known
        self.metrics: Sequence[Metric] = [CATALOGUE[key] for key in ("me", "mae", "mse", "rmse", "r2")]
        means: Any = first_pass.means[:, None]
        self.centre = Centre(means)

    def measure(self) -> list[Measured]:
        requests = [model_request(self.context, at, self.centre, None) for at in range(len(self.dataset.models))]
        return [self._measured(each) for each in sum_by_block(self.dataset, self.context, _TERMS, requests).values()]

    def in_groups(self, model: int, groups: Sequence[InGroup]) -> dict[int, tuple[int, Measures]]:
        requests = [model_request(self.context, model, self.centre, each) for each in groups]
        found = sum_by_block(self.dataset, self.context, _TERMS, requests)
        return {at: (each.rows, self._averages(each, self.metrics[1:]).measures) for at, each in found.items()}

    def _measured(self, summary: BlockSums) -> Measured:
        offset, squared = (summary.sums[term] for term in (Rows.actual_offset, Rows.squared_actual_offset))
        of_means = replace(summary, sums=summary.sums | {Rows.error: -offset, Rows.squared_error: squared})
        each = [self._one(summary, at, self.metrics) for at in range(offset.shape[1])]
        return Measured(
            # Signed errors of different outputs would cancel.
            whole=self._averages(summary, self.metrics[1:]),
            each=each,
            rows=self.known.tolist(),
            trials=partial(self._trials, each, of_means),
            alternatives={"r2": ("mean", self._averages(of_means, [CATALOGUE["r2"]]))},
        )

    def _one(self, summary: BlockSums, output: int, metrics: Sequence[Metric]) -> Estimates:
        """On the rows that have its actual."""

        def weight(sums: dict[Term, Array]) -> dict[Term, Array]:
            return {View.weight: known_weight(sums | {GAPS: sums[GAPS][..., [output]]})[..., 0]} if sums else {}

        sums = weight(summary.sums) | {term: summary.sums[term][:, output] for term in _TERMS}
        own = replace(summary, rows=int(self.known[output]), sums=sums, squares=weight(summary.squares))
        return estimated(self.context, own, metrics)

    def _averages(self, summary: BlockSums, metrics: Sequence[Metric]) -> Estimates:
        """Each block moves every output at once, so the averages' intervals allow for the outputs' correlation."""
        weight = known_weight(summary.sums).sum(axis=0)
        offset, squared = (
            summary.sums[term].sum(0) / weight for term in (Rows.actual_offset, Rows.squared_actual_offset)
        )
        spread = variance(offset, squared)
        varies = spread > 1e-12 * squared
        # The errors' tail, and how they move over time, are judged with each output on the scale of its actuals.
        scale = np.where(varies, 1 / spread, 0)
        sums = {_OF_ALL[term]: summary.sums[term] for term in _TERMS} | {
            Rows.error: (summary.sums[Rows.error] * np.sqrt(scale)).mean(axis=1),
            Rows.squared_error: (summary.sums[Rows.squared_error] * scale).mean(axis=1),
        }
        averaged = []
        for metric in metrics:
            counted = varies if metric.key == "r2" else weight > 0
            # Resamples cannot show how an output with a handful of actuals moves the mean.
            scarce = (self.known[counted] < min(MIN_BLOCKS, summary.rows)).any()
            averaged.append(_averaged(metric, counted, "too-few-rows" if scarce else None))
        return estimated(self.context, summary, averaged, sums)

    def _trials(self, each: Sequence[Estimates], of_means: BlockSums) -> Iterator[Trial]:
        stretch = simultaneous_reach(len(each)) / intervals.Z
        for at, ours in enumerate(each):
            r2, contest = ours.measures["r2"], Contest(outcome="unknown", baseline="mean")
            if r2.value is not None:
                contest.value, contest.baseline_value, contest.gain = r2.value, 0, r2.value
                difference = paired_difference(ours, self._one(of_means, at, [CATALOGUE["rmse"]]), "rmse")
                # Every block of rows gives the very same difference.
                contest.p_value = 0 if difference.cause == "no-variation" else difference.p_value
            most = (
                r2.value
                if r2.cause == "no-variation"
                else r2.high and r2.high + (stretch - 1) * (r2.high - (r2.value or 0))
            )
            yield Trial(contest, most is not None and most < _SLIGHT)


def _averaged(metric: Metric, counted: Array, no_interval: Cause | None) -> Metric:
    assert isinstance(metric.compute, OfMeans)
    terms = tuple(_OF_ALL[term] for term in metric.compute.terms)
    return replace(
        metric,
        compute=OfMeans((GAPS, *terms), partial(_mean, metric.compute.function, counted), no_interval=no_interval),
    )


def _mean(function: Callable[..., Array], counted: Array, gaps: Array, *means: Array) -> Array:
    return function(*((each / (1 - gaps))[..., counted] for each in means)).sum(-1) / np.float64(counted.sum())
