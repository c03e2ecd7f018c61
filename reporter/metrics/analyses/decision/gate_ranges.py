"""At which thresholds a gate passes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Floats
from reporter.metrics.analyses.decision.choices import ROUNDING
from reporter.metrics.analyses.decision.sweep import Sweep, can_sweep
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup, MetricRequest
from reporter.record.gates import GateTerms


class MovableGate(Struct, frozen=True):
    """A gate whose outcome follows from the threshold."""

    terms: GateTerms
    metric: Metric
    label: int
    # None for a gate on all rows.
    slices: list[MetricRequest] | None

    def shortfall(self, sweeps: Iterable[Sweep], subsets: Array, thresholds: int) -> Floats:
        """By subset of blocks and threshold: how far outside its bounds it lies, and 0 where it passes.

        The first subset is all rows. The others borrow the width of its intervals.
        """
        worst, judged = np.zeros((len(subsets), thresholds)), False
        for sweep in sweeps:
            if sweep.rows < self.terms.min_rows:
                continue
            values, judged = sweep.values(self.metric, subsets, self.label), True
            worst = np.maximum(worst, self._outside(values, values))
            if self.terms.judge == "interval":
                below, above = np.full((2, thresholds), np.nan)
                # An interval takes time, and cannot help where the value fails.
                for at in np.flatnonzero((worst == 0).any(axis=0)).tolist():
                    below[at], above[at] = self._reach(sweep, at)
                worst = np.maximum(worst, self._outside(values + below, values + above))
        return worst if judged else worst + np.inf

    def _reach(self, sweep: Sweep, at: int) -> tuple[float, float]:
        result = sweep.at(at, [self.metric])
        measure = result.by_class(self.metric)[self.label] if self.terms.label else result.measures[self.metric.key]
        if measure.value is None or measure.low is None or measure.high is None:
            return np.nan, np.nan
        return measure.low - measure.value, measure.high - measure.value

    def _outside(self, low: Floats, high: Floats) -> Floats:
        least, most, outside = self.terms.min, self.terms.max, np.zeros_like(low)
        if least is not None:
            outside = np.maximum(outside, least - low - ROUNDING * abs(least))
        if most is not None:
            outside = np.maximum(outside, high - most - ROUNDING * abs(most))
        return np.nan_to_num(outside, nan=np.inf, posinf=np.inf)


def sort_gates(evaluator: Evaluator, model: int, gates: Sequence[GateTerms]) -> tuple[list[MovableGate], list[str]]:
    """Those that can be tried at every threshold, and the names of the others that a threshold may change."""
    metrics, movable, untried = {metric.key: metric for metric in evaluator.metrics}, [], []
    labels = [label.casefold() for label in evaluator.reading.labels]
    for gate in gates:
        metric = metrics.get(gate.metric or "")
        if metric and "no-threshold" not in metric.needs:
            continue
        label = (gate.label or labels[1]).casefold()
        if metric is None or not can_sweep(metric) or gate.kind not in ("overall", "slices"):
            untried.append(gate.name)
        elif gate.label is None or (metric.per_class and label in labels):
            slices = list(_slices(evaluator, model, gate, metric)) if gate.kind == "slices" else None
            movable.append(MovableGate(gate, metric, 1 if label == labels[1] else 0, slices))
    return movable, untried


def _slices(evaluator: Evaluator, model: int, gate: GateTerms, metric: Metric) -> Iterator[MetricRequest]:
    for grouping in evaluator.dataset.groupings:
        if grouping.column in (gate.columns or evaluator.options.slice or ()):
            groups = [InGroup({grouping.column: code}) for code in range(len(grouping.labels))]
            yield from (replace(each, metrics=[metric]) for each in evaluator.parts(model, groups))
