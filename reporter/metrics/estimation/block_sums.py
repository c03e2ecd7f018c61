"""The mergeable summary of a scope, from which every one of its metrics follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reporter.dataset import Array, Batch, Dataset
from reporter.metrics.catalogue.classification_terms import scored_classes
from reporter.metrics.catalogue.metric import ErrorQuantile, OfRanking, Share
from reporter.metrics.core.distribution import Collected, collect
from reporter.metrics.core.terms import EvalContext, OneHotTerm
from reporter.metrics.estimation.first_pass import Moments
from reporter.metrics.estimation.request import MetricRequest, columns_of, scan, scoped_rows


@dataclass
class BlockSums:
    rows: int
    # By term: the weighted sum in each block.
    sums: dict[str, Array]
    # By term of a proportion: the sum over all blocks with the weights squared. Empty without weights.
    squares: dict[str, Array]
    # By guard: the rows that have its flag.
    flagged: dict[str, int]
    # "absolute_error", or the scores of a class's rows and of the other rows as (class, True) and (class, False).
    ranked: dict[Any, Collected]
    extras: Any


def summarise(dataset: Dataset, study: EvalContext, scopes: Sequence[MetricRequest]) -> dict[int, BlockSums]:
    """By the scope's position. A scope with no rows is missing."""
    _centre(dataset, study, [scope for scope in scopes if scope.centre is None and _uses_offsets(scope)])
    plans = [_Plan(scope) for scope in scopes]
    summaries: dict[int, BlockSums] = scan(dataset, partial(_summarise_batch, study, scopes, plans), columns_of(scopes))
    for summary in summaries.values():
        _add_true_negatives(summary.sums)
        _add_true_negatives(summary.squares)
    return summaries


def _uses_offsets(scope: MetricRequest) -> bool:
    return any("offset" in term or term == "potential_error" for metric in scope.computable for term in metric.terms)


def _centre(dataset: Dataset, study: EvalContext, scopes: Sequence[MetricRequest]) -> None:
    def moments(batch: Batch) -> dict[int, Moments]:
        return {position: Moments.of(rows) for position, rows, _ in scoped_rows(study, scopes, batch)}

    if scopes:
        for position, found in scan(dataset, moments, columns_of(scopes)).items():
            scopes[position].centre = found.centre


class _Plan:
    """What a scope's metrics need from each batch, each thing once."""

    def __init__(self, scope: MetricRequest) -> None:
        metrics = scope.computable
        self.terms = {name: term for metric in metrics for name, term in metric.terms.items()}
        self.shares = {name for metric in metrics if isinstance(metric.compute, Share) for name in metric.terms}
        self.flags = {flag for metric in metrics for flag in metric.guards.values()}
        self.ranks_errors = any(isinstance(metric.compute, ErrorQuantile) for metric in metrics)
        self.ranks_scores = any(isinstance(metric.compute, OfRanking) for metric in metrics)
        self.terms["weight"] = lambda rows: rows.weight
        self.shares.add("weight")
        if self.terms.keys() & {"tp", "fp", "fn", "tn"}:
            self.terms.pop("tn", None)
            self.terms.update(tp=lambda rows: rows.tp, fp=lambda rows: rows.fp, fn=lambda rows: rows.fn)
            self.shares.update(("tp", "fp", "fn"))


def _summarise_batch(
    study: EvalContext, scopes: Sequence[MetricRequest], plans: list[_Plan], batch: Batch
) -> dict[int, BlockSums]:
    return {
        position: _summarise(scopes[position], plans[position], rows, block)
        for position, rows, block in scoped_rows(study, scopes, batch)
    }


def _summarise(scope: MetricRequest, plan: _Plan, rows: Any, block: Array) -> BlockSums:
    sums, squares = {}, {}
    for name, compute in plan.terms.items():
        term = compute(rows)
        sums[name] = rows.sums(term, block, scope.blocks)
        if rows.weights is not None and name in plan.shares:
            again = term._replace(values=rows.weights) if isinstance(term, OneHotTerm) else rows.weighted(term)
            squares[name] = rows.sums(again, np.zeros_like(block), 1)[0]
    ranked: dict[Any, Collected] = {}
    if plan.ranks_errors:
        ranked["absolute_error"] = collect(rows.absolute_error, rows.weights, scope.edges.get("absolute_error"))
    if plan.ranks_scores:
        for label in scored_classes(rows.study.reading):
            scores, in_class = rows.score_of(label), rows.actual == label
            for side, chosen in ((True, in_class), (False, ~in_class)):
                weights = None if rows.weights is None else rows.weights.compress(chosen)
                ranked[label, side] = collect(scores.compress(chosen), weights, scope.edges.get(label))
    flagged = {flag: int(np.count_nonzero(getattr(rows, flag))) for flag in plan.flags}
    return BlockSums(len(rows), sums, squares, flagged, ranked, scope.extras and scope.extras(rows))


def _add_true_negatives(sums: dict[str, Array]) -> None:
    if "tp" in sums:
        weight = np.asarray(sums["weight"])[..., None]
        remainder = weight - sums["tp"] - sums["fp"] - sums["fn"]
        # Fractional weights leave rounding noise where nothing remains.
        sums["tn"] = np.where(remainder > 1e-13 * weight, remainder, 0)
