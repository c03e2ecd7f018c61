"""A binary model's block sums at every threshold, from one pass. Any metric of decisions follows from them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Floats
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import Metric, OfMeans, Share, Total
from reporter.metrics.core.terms import EvalContext, OneHotTerm, Term, View
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import MetricRequest, columns_of, requested_rows, scan
from reporter.metrics.estimation.result import Estimates

# These follow from the weight of each class.
_COUNTED = {View.weight, ClassRows.tp, ClassRows.fp, ClassRows.fn, ClassRows.tn}


class Sweep(Struct):
    context: EvalContext
    request: MetricRequest
    rows: int
    # By term, then block and threshold.
    sums: dict[Term, Array]
    # With the weights squared, in a single block. Empty without weights.
    squares: dict[Term, Array]

    def at(self, threshold: int, metrics: Sequence[Metric]) -> Estimates:
        """As a report at that threshold would have them."""
        return self.mixed(np.full((1, self.request.blocks), threshold), metrics)

    def mixed(self, thresholds: Array, metrics: Sequence[Metric]) -> Estimates:
        """With a threshold for each block, averaged over the rows of `thresholds`."""
        blocks = np.arange(self.request.blocks)
        sums = {term: each[blocks, thresholds].mean(axis=0) for term, each in self.sums.items()}
        squares = {term: each[0, thresholds].mean(axis=(0, 1)) for term, each in self.squares.items()}
        request = replace(self.request, metrics=metrics, absent=self.request.absent - {"no-threshold"})
        return Estimates(self.context, request, BlockSums(self.rows, sums, squares, {}, {}, None), Ranks(None, {}))

    def values(self, metric: Metric, subsets: Array, label: int = 1) -> Floats:
        """By subset and threshold, NaN where undefined. A subset has 1 for each of its blocks, and otherwise 0."""
        weight, *totals = (
            np.tensordot(subsets[:, : self.request.blocks], self.sums[term], 1) for term in (View.weight, *metric.terms)
        )
        match metric.compute:
            case Share(_, function, rescale):
                values = rescale(np.divide(*function(*totals)))
            case OfMeans(terms, function):
                values = np.asarray(function(*((each.T / weight.T).T for each in totals[: len(terms)])), float)
            case _:
                # A count, as if over all rows.
                values = (totals[0].T * self.sums[View.weight][:, 0].sum() / weight.T).T
        return values[..., label] if metric.per_class else values


def can_sweep(metric: Metric) -> bool:
    return "no-threshold" in metric.needs and isinstance(metric.compute, OfMeans | Share | Total) and not metric.guards


class Sweeps:
    """For several requests. Each is unfolded when it is asked for, so that many slices take little memory."""

    def __init__(self, evaluator: Evaluator, requests: Sequence[MetricRequest], thresholds: Floats) -> None:
        """The last threshold is infinite."""
        self.context, self.requests = evaluator.context, requests
        summarise = partial(_summarise, self.context, requests, thresholds)
        self.found = scan(evaluator.dataset, summarise, columns_of(requests))

    def of(self, requests: Sequence[MetricRequest]) -> Iterator[Sweep]:
        """Those that have rows."""
        for request in requests:
            if found := self.found.get(self.requests.index(request)):
                sums, squares = (_unfolded(found.get(part), _others(request)) for part in ("sums", "squares"))
                yield Sweep(self.context, request, found["rows"], sums, squares)


def _others(request: MetricRequest) -> set[Term]:
    return {term for metric in request.metrics for term in metric.terms} - _COUNTED


def _summarise(
    context: EvalContext, requests: Sequence[MetricRequest], thresholds: Floats, batch: Batch
) -> dict[int, Any]:
    found: dict[int, Any] = {}
    for position, rows, block in requested_rows(context, requests, batch):
        request, bins = requests[position], np.searchsorted(thresholds, rows.score, "right")
        binned = partial(_binned, rows, _others(request), bins, len(thresholds))
        found[position] = {"rows": len(rows), "sums": binned(batch, block, request.blocks)}
        if batch.weight is not None:
            found[position]["squares"] = binned(replace(batch, weight=np.square(batch.weight)), 0, 1)
    return found


def _binned(
    rows: View, terms: set[Term], bins: Array, size: int, batch: Batch, block: Any, blocks: int
) -> dict[Any, Array]:
    """By block and bin: the weight of each class, and each term's sum with no row flagged and with all."""
    cell = block * size + bins
    views = [
        rows.context.view(batch, replace(rows.prediction, predicted=np.full(len(batch.row), flag)), rows.index)
        for flag in (0, 1)
    ]
    sums: dict[Any, Array] = {"classes": views[0].sums(OneHotTerm(rows.actual, 2), cell, blocks * size)}
    for flag, view in enumerate(views):
        sums |= {(term.name, flag): view.sums(term.of(view), cell, blocks * size) for term in terms}
    return {key: each.reshape(blocks, size, *each.shape[1:]) for key, each in sums.items()}


def _unfolded(binned: dict[Any, Array] | None, terms: set[Term]) -> dict[Term, Array]:
    if binned is None:
        return {}
    passed, flagged = binned["classes"].cumsum(axis=1), _above(binned["classes"])
    tp, fn = (np.stack([one[..., 0], other[..., 1]], axis=-1) for one, other in ((passed, flagged), (flagged, passed)))
    weight = np.broadcast_to(passed[:, -1:].sum(axis=-1), passed.shape[:2])
    # One class's misses are the other's false alarms.
    counted = {ClassRows.tp: tp, ClassRows.fn: fn, ClassRows.fp: fn[..., ::-1], ClassRows.tn: tp[..., ::-1]}
    others = {term: binned[term.name, 0].cumsum(axis=1) + _above(binned[term.name, 1]) for term in terms}
    return {View.weight: weight, **counted, **others}


def _above(binned: Array) -> Array:
    """The sum over all later bins. Subtracting from the total would leave rounding noise where there is nothing."""
    above = np.zeros_like(binned)
    above[:, :-1] = binned[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return above
