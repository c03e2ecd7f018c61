"""Rank statistics are not sums, so a further pass finds how much each block of rows moves them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset, Floats
from reporter.metrics.catalogue.classification_terms import scored_classes
from reporter.metrics.catalogue.metric import ErrorQuantile, OfRanking
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.core.ranking import InfluenceTable, Ranking, RankStatistic
from reporter.metrics.core.terms import EvalContext
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.request import MetricRequest, columns_of, requested_rows, scan

# Scores to sort.
_WORTH_THREADS = 500_000


class Ranks(Struct):
    errors: Distribution | None
    # For the classes that have rows on both sides.
    rankings: dict[int, Ranking]
    # By (statistic, class), each block's influence; by a quantile's key, each block's weight at or below it.
    influence: dict[Any, Floats] = {}
    # DeLong's variance of each class's AUC, of their "mean", and its covariance with ("with", request's position).
    variance: dict[Any, float] = {}

    @classmethod
    def of(cls, context: EvalContext, request: MetricRequest, summary: BlockSums) -> "Ranks":
        def sort(key: Any, edges: Any) -> Distribution:
            # Taken out of the summary, so that the unsorted values can be freed.
            return Distribution.of(summary.ranked.pop(key), request.edges.get(edges))

        def rank(label: int) -> Ranking | None:
            positives, negatives = sort((label, True), label), sort((label, False), label)
            return Ranking(positives, negatives) if positives.total and negatives.total else None

        errors = sort("absolute_error", "absolute_error") if "absolute_error" in summary.ranked else None
        labels = scored_classes(context.reading) if summary.ranked else []
        if summary.rows * len(labels) < _WORTH_THREADS:
            rankings = list(map(rank, labels))
        else:
            with ThreadPoolExecutor(2) as pool:
                rankings = list(pool.map(rank, labels))
        return cls(errors, {label: ranking for label, ranking in zip(labels, rankings, strict=True) if ranking})


class _Probe(Struct, frozen=True):
    """What to look up for each row of a request."""

    tables: dict[int, InfluenceTable]
    quantiles: dict[str, float]
    paired: bool


def add_influences(
    dataset: Dataset, context: EvalContext, requests: Sequence[MetricRequest], ranks: dict[int, Ranks], paired: int
) -> None:
    """The first `paired` requests are models on the same rows, to be compared."""
    probes = {
        position: _probe(context, requests[position], found, position < paired) for position, found in ranks.items()
    }
    wanted = [position for position, probe in sorted(probes.items()) if probe.tables or probe.quantiles]
    if not wanted:
        return
    chosen = [requests[position] for position in wanted]
    found = scan(dataset, partial(_look_up, context, chosen, [probes[each] for each in wanted]), columns_of(chosen))
    for place, position in enumerate(wanted):
        ranks[position].influence = found[place]["influence"]
        ranks[position].variance = {
            ("with", wanted[key[1]]) if isinstance(key, tuple) else key: value
            for key, value in found[place]["variance"].items()
        }


def _probe(context: EvalContext, request: MetricRequest, ranks: Ranks, paired: bool) -> _Probe:
    computes = {metric.key: metric.compute for metric in request.computable if request.intervals}
    ranked = [each.statistic for each in computes.values() if isinstance(each, OfRanking)]
    # KS has no influence of its own. Its bounds draw on the AUC's.
    statistics: list[RankStatistic] = list(
        dict.fromkeys(RankStatistic.AUC if each == RankStatistic.KS else each for each in ranked)
    )
    quantiles = {}
    if ranks.errors is not None and (paired or context.blocks.dependent):
        levels = {key: each.level for key, each in computes.items() if isinstance(each, ErrorQuantile)}
        quantiles = {key: float(ranks.errors.quantile(level, context.whole_weights)) for key, level in levels.items()}
    rankings = ranks.rankings if statistics else {}
    tables = {label: ranking.influence_table(statistics, len(rankings)) for label, ranking in rankings.items()}
    return _Probe(tables, quantiles, paired)


def _look_up(
    context: EvalContext, requests: Sequence[MetricRequest], probes: list[_Probe], batch: Batch
) -> dict[int, Any]:
    found: dict[int, Any] = {}
    paired: dict[int, Array] = {}
    for place, rows, block in requested_rows(context, requests, batch):
        probe, blocks = probes[place], requests[place].blocks
        influence: dict[Any, Array] = {
            key: rows.sums(rows.absolute_error <= value, block, blocks) for key, value in probe.quantiles.items()
        }
        variance: dict[Any, float] = {}
        mean_auc = np.zeros(len(rows) if probe.tables else 0)
        for label, table in probe.tables.items():
            for statistic, values in table.look_up(rows.score_of(label), rows.actual == label).items():
                influence[statistic, label] = rows.sums(values, block, blocks)
                if statistic is RankStatistic.AUC:
                    weighted = rows.weighted(values)
                    variance[label] = _dot(weighted, weighted)
                    mean_auc += weighted
        if probe.tables:
            mean_auc /= len(probe.tables)
            variance["mean"] = _dot(mean_auc, mean_auc)
            if probe.paired:
                variance.update({("with", other): _dot(mean_auc, theirs) for other, theirs in paired.items()})
                paired[place] = mean_auc
        found[place] = {"influence": influence, "variance": variance}
    return found


def _dot(first: Array, second: Array) -> float:
    return float(np.einsum("r,r->", first, second))
