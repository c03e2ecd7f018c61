"""How well each label's score ranks the rows, and how much each block of rows moves that."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from reporter.dataset import Array, Batch, Dataset, Floats
from reporter.metrics.core.distribution import Collected, Distribution, collect
from reporter.metrics.core.ranking import InfluenceTable, Ranking, RankStatistic
from reporter.metrics.core.terms import EvalContext
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import scan
from reporter.metrics.targets.first_pass import draws

# Scores are kept and sorted up to this many, over all labels and models.
EXACT_SCORES = 20_000_000
# Beyond it, a label's bins start at about this many of its rows' scores, and as many of the other rows'.
_BINS = 1000
_STATISTICS = [RankStatistic.AUC, RankStatistic.AVERAGE_PRECISION]


def is_exact(dataset: Dataset) -> bool:
    scored = sum(model.scores for model in dataset.models)
    return dataset.reading.rows * len(dataset.reading.targets) * scored <= EXACT_SCORES


def rank_labels(dataset: Dataset, context: EvalContext, model: int, positives: Array) -> Ranks:
    """`positives` counts each label's rows."""
    edges: Sequence[Floats | None] = [None] * len(positives)
    if not is_exact(dataset):
        rates = _BINS / np.maximum([dataset.reading.rows - positives, positives], 1)
        sampled = scan(dataset, partial(_sample, model, rates))
        edges = [np.unique(np.concatenate([[np.finfo(float).min], *sampled[at]])) for at in range(len(positives))]
    collected, rankings = scan(dataset, partial(_collect, model, edges)), {}
    for label, its_edges in enumerate(edges):
        sides = [Distribution.of(collected.pop((label, side)), its_edges) for side in (True, False)]
        if all(side.total for side in sides):
            rankings[label] = Ranking(*sides)
    tables = {label: each.influence_table(_STATISTICS, len(rankings)) for label, each in rankings.items()}
    found = scan(dataset, partial(_look_up, context, model, tables))
    return Ranks(None, rankings, found["influence"], found["variance"])


def _scores(batch: Batch, model: int) -> Floats:
    scores = batch.predictions[model].score
    assert scores is not None
    return scores


def _sample(model: int, rates: Floats, batch: Batch) -> dict[int, list[Floats]]:
    drawn = draws(batch)
    return {
        label: [scores[drawn <= np.where(has, rates[1, label], rates[0, label])]]
        for label, (scores, has) in enumerate(zip(_scores(batch, model), batch.actual, strict=True))
    }


def _collect(model: int, edges: Sequence[Floats | None], batch: Batch) -> dict[tuple[int, bool], Collected]:
    found = {}
    for label, (scores, has) in enumerate(zip(_scores(batch, model), batch.actual, strict=True)):
        for side, chosen in ((True, has), (False, ~has if batch.gaps is None else ~(has | batch.gaps[label]))):
            weights = None if batch.weight is None else batch.weight.compress(chosen)
            found[label, side] = collect(scores.compress(chosen), weights, edges[label])
    return found


def _look_up(context: EvalContext, model: int, tables: dict[int, InfluenceTable], batch: Batch) -> dict[str, Any]:
    block, mean_auc = context.blocks.assign(batch), np.zeros(len(batch.row))
    influence: dict[Any, Array] = {}
    variance: dict[Any, float] = {}
    for label, table in tables.items():
        for statistic, values in table.look_up(_scores(batch, model)[label], batch.actual[label]).items():
            weighted = values if batch.weight is None else values * batch.weight
            if batch.gaps is not None:
                weighted = np.where(batch.gaps[label], 0, weighted)
            influence[statistic, label] = np.bincount(block, weighted, context.blocks.count)
            if statistic is RankStatistic.AUC:
                variance[label] = float(np.square(weighted).sum())
                mean_auc += weighted / len(tables)
    return {"influence": influence, "variance": variance | {"mean": float(np.square(mean_auc).sum())}}
