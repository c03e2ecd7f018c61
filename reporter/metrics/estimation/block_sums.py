"""The mergeable summary of a request, from which every one of its metrics follows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset
from reporter.metrics.catalogue.classification_terms import ClassRows, scored_classes
from reporter.metrics.catalogue.metric import ErrorQuantile, OfRanking, Share
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.distribution import Collected, collect
from reporter.metrics.core.terms import EvalContext, OneHotTerm, Term, View
from reporter.metrics.estimation.first_pass import Moments
from reporter.metrics.estimation.request import MetricRequest, columns_of, requested_rows, scan

# Terms.
_WORTH_SORTING = 16


class BlockSums(Struct):
    """Until the batches are merged, the tables are keyed by the terms' names, which can travel between machines."""

    rows: int
    # By term: the weighted sum in each block.
    sums: dict[Any, Array]
    # By term of a proportion: the sum over all blocks with the weights squared. Empty without weights.
    squares: dict[Any, Array]
    # By guard: the rows that have its flag.
    flagged: dict[Any, int]
    # "absolute_error", or the scores of a class's rows and of the other rows as (class, True) and (class, False).
    ranked: dict[Any, Collected]
    extras: Any


def summarise(dataset: Dataset, context: EvalContext, requests: Sequence[MetricRequest]) -> dict[int, BlockSums]:
    """The sums by the request's position. A request with no rows is missing."""
    plans = [_Plan(context, request) for request in requests]
    uncentred = [each for each, plan in zip(requests, plans, strict=True) if each.centre is None and plan.centred]
    _centre(dataset, context, uncentred)
    summarise_batch = partial(_summarise_batch, context, requests, plans)
    summaries: dict[int, BlockSums] = scan(dataset, summarise_batch, columns_of(requests))
    for position, summary in summaries.items():
        plan = plans[position]
        summary.sums, summary.squares = (
            _with_true_negatives({term: sums[term.name] for term in plan.terms if term.name in sums})
            for sums in (summary.sums, summary.squares)
        )
        summary.flagged = {flag: summary.flagged[flag.name] for flag in plan.flags}
    return summaries


def _centre(dataset: Dataset, context: EvalContext, requests: Sequence[MetricRequest]) -> None:
    def moments(batch: Batch) -> dict[int, Moments]:
        return {position: Moments.of(rows) for position, rows, _ in requested_rows(context, requests, batch)}

    if requests:
        for position, found in scan(dataset, moments, columns_of(requests)).items():
            requests[position].centre = found.centre


class _Plan:
    """What a request's metrics need from each batch, each thing once."""

    def __init__(self, context: EvalContext, request: MetricRequest) -> None:
        metrics = request.computable
        self.terms = {View.weight, *(term for metric in metrics for term in metric.terms)}
        if context.blocks.over_time and not context.classifies:
            # How far a period can be trusted depends on how the errors move in it, whatever the metric.
            self.terms |= {NumericRows.error, NumericRows.squared_error}
            if any(metric.layer == "benchmark" for metric in metrics):
                self.terms |= {NumericRows.signed_benchmark_error, NumericRows.squared_benchmark_error}
        self.shares = {
            View.weight,
            *(term for each in metrics if isinstance(each.compute, Share) for term in each.terms),
        }
        self.flags = {flag for metric in metrics for flag in metric.guards.values()}
        # A function of the user's own may count on the table's order.
        self.worth_sorting = len(self.terms) >= _WORTH_SORTING and all(each.layer != "custom" for each in metrics)
        self.centred = any(term.centred for term in self.terms)
        self.ranks_errors = any(isinstance(metric.compute, ErrorQuantile) for metric in metrics)
        self.ranks_scores = any(isinstance(metric.compute, OfRanking) for metric in metrics)
        counted = {ClassRows.tp, ClassRows.fp, ClassRows.fn}
        if self.terms & {*counted, ClassRows.tn}:
            self.terms = self.terms - {ClassRows.tn} | counted
            self.shares |= counted


def _summarise_batch(
    context: EvalContext, requests: Sequence[MetricRequest], plans: list[_Plan], batch: Batch
) -> dict[int, BlockSums]:
    # Amounts have many terms, which add up several times faster in runs. A series keeps the order that it has.
    may_sort = not context.classifies and batch.time is None and batch.series is None
    found, order = {}, None
    for position, rows, block in requested_rows(context, requests, batch):
        request, plan = requests[position], plans[position]
        extras = request.extras and request.extras(rows)
        if may_sort and rows.index is None and plan.worth_sorting:
            order = np.argsort(block.astype(np.uint16), kind="stable") if order is None else order
            rows, block = context.view(batch, rows.prediction, order, request.centre), block.take(order)
        found[position] = _summarise(request, plan, rows, block, extras)
    return found


def _summarise(request: MetricRequest, plan: _Plan, rows: Any, block: Array, extras: Any) -> BlockSums:
    sums, squares = {}, {}
    for term in plan.terms:
        values = term.of(rows)
        sums[term.name] = rows.sums(values, block, request.blocks)
        if rows.weights is not None and term in plan.shares:
            again = values._replace(values=rows.weights) if isinstance(values, OneHotTerm) else rows.weighted(values)
            squares[term.name] = rows.sums(again, np.zeros_like(block), 1)[0]
    ranked: dict[Any, Collected] = {}
    if plan.ranks_errors:
        ranked["absolute_error"] = collect(rows.absolute_error, rows.weights, request.edges.get("absolute_error"))
    if plan.ranks_scores:
        for label in scored_classes(rows.context.reading):
            scores, in_class = rows.score_of(label), rows.actual == label
            for side, chosen in ((True, in_class), (False, ~in_class)):
                weights = None if rows.weights is None else rows.weights.compress(chosen)
                ranked[label, side] = collect(scores.compress(chosen), weights, request.edges.get(label))
    flagged = {flag.name: int(np.count_nonzero(flag.of(rows))) for flag in plan.flags}
    return BlockSums(len(rows), sums, squares, flagged, ranked, extras)


def _with_true_negatives(sums: dict[Term, Array]) -> dict[Term, Array]:
    if ClassRows.tp not in sums:
        return sums
    weight = np.asarray(sums[View.weight])[..., None]
    remainder = weight - sums[ClassRows.tp] - sums[ClassRows.fp] - sums[ClassRows.fn]
    # Fractional weights leave rounding noise where nothing remains.
    return sums | {ClassRows.tn: np.where(remainder > 1e-13 * weight, remainder, 0)}
