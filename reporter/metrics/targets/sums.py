"""What outputs and labels share: block sums with a column for each target, and the results made of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, Protocol

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import Centre, EvalContext, Term, View
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.estimate import Estimate
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import InGroup, MetricRequest, columns_of, requested_rows, scan
from reporter.metrics.estimation.result import Estimates
from reporter.record.measure import Measures
from reporter.record.skill import BaselineKind, Contest


def _gaps(rows: View) -> Array:
    return np.zeros(rows.actual.shape, bool) if rows.batch.gaps is None else rows.take(rows.batch.gaps)


# Where a row lacks a target's actual.
GAPS = Term("gaps", _gaps)


def known_weight(sums: Mapping[Term, Array], less: Array | float = 0) -> Array:
    """For each target, the weight of the rows that have its actual."""
    weight = np.asarray(sums[View.weight])[..., None]
    # Fractional weights leave rounding noise where nothing remains.
    return np.where((rest := weight - sums[GAPS] - less) > 1e-13 * weight, rest, 0)


def sum_by_block(
    dataset: Dataset, context: EvalContext, terms: Sequence[Term], requests: Sequence[MetricRequest]
) -> dict[int, BlockSums]:
    """By the request's position, for those that have rows. A term of the targets gets a column for each."""
    found: dict[int, BlockSums] = scan(dataset, partial(_summarise, context, terms, requests), columns_of(requests))
    for summary in found.values():
        summary.sums, summary.squares = (
            {each: sums[each.name] for each in (View.weight, GAPS, *terms) if each.name in sums}
            for sums in (summary.sums, summary.squares)
        )
    return found


def _summarise(
    context: EvalContext, terms: Sequence[Term], requests: Sequence[MetricRequest], batch: Batch
) -> dict[int, BlockSums]:
    found = {}
    for position, rows, block in requested_rows(context, requests, batch):
        sums, squares = {}, {}
        for each in (View.weight, GAPS, *terms):
            values = each.of(rows)
            if each.centred and batch.gaps is not None:
                values = np.where(_gaps(rows), 0, values)
            sums[each.name] = _by_block(values, rows.weights, block, requests[position].blocks)
            if rows.weights is not None and (values is None or values.dtype == bool):
                squares[each.name] = _by_block(values, rows.weights**2, np.zeros_like(block), 1)[0]
        found[position] = BlockSums(len(rows), sums, squares, {}, {}, None)
    return found


def _by_block(values: Array | None, weights: Array | None, block: Array, count: int) -> Array:
    if values is None:
        return np.bincount(block, weights, count).astype(float)
    if values.ndim == 1:
        return np.bincount(block, values if weights is None else values * weights, count)
    if values.dtype != bool:
        return np.column_stack([_by_block(each, weights, block, count) for each in values])
    # Most rows have few of the labels.
    target, row = np.divmod(np.flatnonzero(values), len(block))
    flat = np.bincount(
        block[row] * len(values) + target, None if weights is None else weights[row], count * len(values)
    )
    return flat.reshape(count, len(values)).astype(float)


def model_request(context: EvalContext, model: int, centre: Centre | None, where: InGroup | None) -> MetricRequest:
    blocks = context.blocks.few if where else context.blocks.count
    return MetricRequest(model, (), frozenset(), blocks, where, centre=centre)


def estimated(
    context: EvalContext, summary: BlockSums, metrics: Sequence[Metric], sums: Mapping[Term, Array] | None = None
) -> Estimates:
    """These metrics on the summary's rows, from its sums and those given in place of them."""
    own = BlockSums(summary.rows, {**summary.sums, **(sums or {})}, summary.squares, {}, {}, None)
    request = MetricRequest(0, metrics, frozenset(), len(summary.sums[View.weight]))
    return Estimates(context, request, own, Ranks(None, {}))


def holding(result: Estimates, estimates: dict[str, Estimate]) -> Estimates:
    """Other estimates on the same rows and blocks."""
    other = copy(result)
    other.estimates = estimates
    return other


def simultaneous_reach(targets: int) -> float:
    """How many standard errors up a bound must lie to hold for all the targets at once, 39 times in 40."""
    candidates = np.linspace(intervals.Z, 6, 400)
    return float(np.interp(np.log(targets / 0.025), -np.log(intervals.upper_tail(candidates)), candidates))


class Trial(Struct):
    """One target beside its simple alternative, before the number of targets is allowed for."""

    contest: Contest
    # Any gain is shown to be small, for all such targets at once.
    slight: bool


class Measured(Struct):
    """One model."""

    # The averages.
    whole: Estimates
    # For each target, in the dataset's order: its results, and its rows.
    each: Sequence[Estimates]
    rows: Sequence[int]
    trials: Callable[[], Iterator[Trial]]
    # The best that can be done with no model, by the metric's key.
    alternatives: Mapping[str, tuple[BaselineKind, Estimates]]


class Targets(Protocol):
    """What differs between outputs and labels."""

    metrics: Sequence[Metric]
    baseline: BaselineKind
    # The default primary metric, and the one that each target is judged by.
    primary: str
    by_target: str

    def __init__(self, dataset: Dataset, context: EvalContext, first_pass: Any) -> None: ...

    def measure(self) -> list[Measured]: ...

    def in_groups(self, model: int, groups: Sequence[InGroup]) -> dict[int, tuple[int, Measures]]:
        """The rows and the averages of each group that has rows, by its position."""
