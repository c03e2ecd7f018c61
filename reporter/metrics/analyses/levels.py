"""A forecast's errors once its series are summed: in total, and for each column of their key."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import msgspec
import numpy as np
from msgspec.structs import replace

from reporter.dataset import Batch, Dataset, Summary
from reporter.metrics.analyses.level_sums import Census, Kept, Summed, count_turns, summed, take_census
from reporter.metrics.catalogue.metric import NUMERIC, Metric, OfMeans
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.blocks import Blocks
from reporter.metrics.core.merge import merge
from reporter.metrics.core.terms import EvalContext, Term
from reporter.metrics.estimation.block_sums import BlockSums, summarise
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.first_pass import distinct
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import MetricRequest
from reporter.metrics.estimation.result import Estimates
from reporter.record.levels import LEVEL_METRICS, TOTAL, Level, Omission
from reporter.record.measure import Measure


def measure_levels(evaluator: Evaluator, wholes: Sequence[Estimates]) -> list[dict[str, Level]] | Omission:
    """For each model, from the total down to the series; or why the series cannot be summed."""
    if "time" not in evaluator.reading.columns:
        return "levels-undated"
    dataset, columns = evaluator.dataset, evaluator.reading.columns["series"]
    # Each column, and the leading ones together, as in country & state where states' names recur.
    prefixes = [tuple(range(end)) for end in range(2, len(columns) + 1)]
    levels, bottom = [(), *((place,) for place in range(len(columns))), *prefixes], prefixes[-1]
    census = take_census(dataset, levels)
    if omission := _why_not(census, evaluator.reading.rows, len(census.groups[bottom].codes)):
        return omission
    groups = {level: len(census.groups[level].codes) for level in levels}
    alike = {level: _first_alike(level, [bottom, *levels], groups) for level in levels}
    measured = _measure(evaluator, census, [level for level in levels if alike[level] == level != bottom])
    names = {level: " & ".join(columns[place] for place in level) for level in levels}
    names = {level: f"{name} (column)" if name == TOTAL else name for level, name in names.items()} | {(): TOTAL}

    def described(level: Kept, model: int) -> Level:
        if alike[level] == bottom:
            metrics = {key: each for key, each in wholes[model].measures.items() if key in measured[()][model].metrics}
            found = Level(columns=[], groups=groups[bottom], sums=evaluator.reading.rows, metrics=metrics)
        else:
            found = measured[alike[level]][model]
        same_as = None if alike[level] == level else names[alike[level]]
        return replace(found, columns=[columns[place] for place in level], same_as=same_as)

    ordered = sorted(levels, key=groups.__getitem__)
    return [{names[level]: described(level, model) for level in ordered} for model in range(len(wholes))]


def _why_not(census: Census, rows: int, series: int) -> Omission | None:
    # Totals hold as much as their parts. A brand that is merely called so holds less, and a column of one value all.
    shares = census.called_total / (census.size or 1)
    if np.any((shares > 0.45) & (shares < 0.99)):
        return "levels-have-totals"
    # A sum of a few series out of many is no total, and nothing can cancel in it.
    return "levels-scattered" if rows / len(census.moments.codes) < np.sqrt(series) else None


def _first_alike(level: Kept, others: Sequence[Kept], groups: dict[Kept, int]) -> Kept:
    """Where one level keeps all the columns of another and has no more groups, their groups are the same."""
    nested = (other for other in others if set(other) <= set(level) or set(level) <= set(other))
    return next(other for other in nested if groups[other] == groups[level])


class _OneBatch(msgspec.Struct):
    batch: Batch

    def map_reduce(self, summarise: Callable[[Batch], Summary], *_: Any) -> Summary:
        return summarise(self.batch)


def _measure(evaluator: Evaluator, census: Census, levels: list[Kept]) -> dict[Kept, list[Level]]:
    turns = count_turns(evaluator.dataset, census, levels)
    contexts: dict[Kept, EvalContext] = {}
    requests: dict[Kept, list[MetricRequest]] = {}
    sums: dict[Kept, dict[int, BlockSums]] = {}
    incomplete: Counter[Kept] = Counter()
    for turn in range(turns):
        for level, batch in summed(evaluator.dataset, levels, turn, turns):
            groups = census.groups[level]
            if level not in contexts:
                contexts[level] = _context(evaluator, len(groups.codes), len(batch.row) if turns == 1 else 0)
                requests[level] = _requests(evaluator, contexts[level].blocks)
            found = summarise(cast(Dataset, _OneBatch(batch)), contexts[level], requests[level])
            sums[level] = merge(sums.get(level), found)
            series = groups.sums[np.searchsorted(groups.codes, np.asarray(batch.cluster))]
            incomplete[level] += int(np.count_nonzero(batch.members != series))

    def described(level: Kept, model: int) -> Level:
        request, summary = requests[level][model], sums[level][model]
        measures = Estimates(contexts[level], request, summary, Ranks(None, {})).measures
        return Level(
            columns=[],
            groups=len(census.groups[level].codes),
            sums=summary.rows,
            incomplete=incomplete[level],
            resampled=contexts[level].blocks.resampled,
            metrics={each.key: measures[each.key] for each in request.computable if each.key in LEVEL_METRICS},
            remaining=_at_most_all(measures["remaining"]),
            pile_up=measures["pile_up"],
        )

    return {level: [described(level, model) for model in sums[level]] for level in levels}


def _at_most_all(share: Measure) -> Measure:
    """Cut off afterwards, since an interval along the logit would reach far down from a share near 1."""
    value, low, high = (each and min(each, 1) for each in (share.value, share.low, share.high))
    return replace(share, value=value, low=low, high=high)


def _context(evaluator: Evaluator, groups: int, sums: int) -> EvalContext:
    """As for a forecast whose series are the groups. `sums` is 0 where they come in several batches."""
    reading = replace(evaluator.reading, series=groups, rows=sums, repeats=None)
    blocks = Blocks.choose(reading, distinct(evaluator.first_pass.time), distinct(evaluator.first_pass.cutoff))
    change = evaluator.first_pass.change_to_history if blocks.over_time else None
    return replace(evaluator.context, reading=reading, blocks=blocks, whole_weights=True, change_to_history=change)


def _requests(evaluator: Evaluator, blocks: Blocks) -> list[MetricRequest]:
    metrics = [metric for metric in evaluator.metrics if metric.key in LEVEL_METRICS]
    return [
        MetricRequest(model, [*metrics, *_of_cancelling(model)], evaluator.absent(outputs), blocks.count)
        for model, outputs in enumerate(evaluator.dataset.models)
    ]


def _of_cancelling(model: int) -> list[Metric]:
    def of_parts(power: int) -> Term:
        return Term(f"parts_{power}", lambda rows: cast(Summed, rows.batch).parts[model][power - 1])

    ratio = partial(Metric, layer="levels", unit="number", tasks=NUMERIC, direction="none")
    remaining = OfMeans((NumericRows.absolute_error, of_parts(1)), np.divide)
    pile_up = OfMeans((NumericRows.squared_error, of_parts(2)), lambda sums, parts: np.sqrt(sums / parts))
    return [ratio("remaining", "", "", "", "", remaining), ratio("pile_up", "", "", "", "", pile_up)]
