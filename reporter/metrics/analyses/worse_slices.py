"""Looks for groups of rows on which a model does worse than the reference model."""

from collections.abc import Callable

import numpy as np

from reporter.dataset import Array, Batch
from reporter.metrics.analyses.contrasts import ratio_and_influence
from reporter.metrics.analyses.weak_groups import MIN_ROWS, SHOWN, SIGNIFICANCE, searchable, sum_by_columns
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.record.evaluation import WorseSlice


def find_worse_slices(evaluator: Evaluator) -> tuple[list[WorseSlice], int]:
    models, context, groupings = evaluator.dataset.models, evaluator.context, searchable(evaluator)
    if not groupings or not all(model.decisions for model in models):
        return [], 0

    def summariser(batch: Batch) -> Callable[[Array, int, Array], dict[str, Array]]:
        views = [context.view(batch, prediction) for prediction in batch.predictions]

        def summarise(group: Array, groups: int, block: Array) -> dict[str, Array]:
            cell, count = group * context.blocks.few + block, groups * context.blocks.few
            sums = [views[0].sums(term, cell, count) for term in (None, *(rows.loss for rows in views))]
            return {"rows": np.bincount(group, minlength=groups), "sums": np.reshape(sums, (len(sums), groups, -1))}

        return summarise

    found, tried = [], 0
    for position, table in sum_by_columns(evaluator, [(grouping,) for grouping in groupings], summariser).items():
        grouping, (weight, reference, *losses) = groupings[position], table["sums"]
        eligible = table["rows"] >= (1 if grouping.kind == "declared" else MIN_ROWS)
        tried += int(np.count_nonzero(eligible))
        for model, loss in zip(models[1:], losses, strict=True):
            excess, influence, blocks = ratio_and_influence(loss - reference, weight)
            variance = np.square(influence).sum(axis=1)
            if context.classifies:
                # A few rows that all went the same way have no variance of their own.
                variance = np.maximum(variance, np.abs(excess) / table["rows"])
            statistic = np.nan_to_num(excess / np.sqrt(variance + (1e-9 * excess) ** 2))
            p_values = intervals.upper_tail(statistic, np.maximum(blocks - 1, 1))
            for group in np.flatnonzero(eligible & (blocks >= MIN_BLOCKS) & (p_values < SIGNIFICANCE)).tolist():
                worse = WorseSlice(
                    model=model.name,
                    column=grouping.column,
                    value=grouping.labels[group],
                    rows=int(table["rows"][group]),
                    metric="error_rate" if context.classifies else "mae",
                    reference_value=float(reference[group].sum() / weight[group].sum()),
                    model_value=float(loss[group].sum() / weight[group].sum()),
                    p_value=float(p_values[group]),
                )
                found.append((statistic[group], worse))
    for _, worse in found:
        worse.p_value *= tried * (len(models) - 1)
    clearest = [worse for _, worse in sorted(found, key=lambda pair: -pair[0]) if worse.p_value < SIGNIFICANCE]
    return clearest[:SHOWN], tried
