"""Whether the results hold over time, across folds, and from training rows to test rows."""

import numpy as np

from reporter.dataset import Array, Batch
from reporter.metrics.analyses.contrasts import Sums, contrast, group_sums
from reporter.metrics.core.blocks import Stretches
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.first_pass import distinct
from reporter.metrics.estimation.request import scan
from reporter.record.diagnostics import Contrast, Folds, FoldSpread, Training
from reporter.record.evaluation import Group

# Each third of the time is cut into this many stretches, whose differences show the noise.
_STRETCHES = 10
_HORIZON_BINS = 60


def drift(evaluator: Evaluator, model: int) -> Contrast | None:
    first_pass, context = evaluator.first_pass, evaluator.context
    moments = distinct(first_pass.cutoff or first_pass.time)
    # From a single origin, later simply means further ahead. A history with no horizon may be just that.
    reading = evaluator.reading
    confounded = reading.horizon == "all" or (reading.horizon is None and reading.scale_from == "history")
    if moments is None or len(moments) < 2 or confounded or not evaluator.dataset.models[model].decisions:
        return None
    stretches = Stretches.of(moments, 3 * _STRETCHES)
    third = max(len(stretches) // 3, 1)
    # With few cutoffs, only the series can show the noise.
    by_series = third < 4 and context.blocks.resampled == "series"
    blocks = context.blocks.few if by_series else len(stretches)
    width = 1 if first_pass.horizons is None else -(-int(first_pass.horizons.high) // _HORIZON_BINS)

    def summarise(batch: Batch) -> Sums:
        clock = batch.time if batch.cutoff is None else batch.cutoff
        assert clock is not None
        stretch = stretches.find(clock)
        period = (stretch >= third).astype(np.intp) + (stretch >= len(stretches) - third)
        ahead = 0 if batch.horizon is None else np.maximum(batch.horizon.astype(np.intp) - 1, 0) // width
        block = context.blocks.assign(batch) % blocks if by_series else stretch
        rows = context.view(batch, batch.predictions[model])
        return group_sums(rows, period * _HORIZON_BINS + ahead, 3 * _HORIZON_BINS, block, blocks)

    found = scan(evaluator.dataset, summarise)
    sums = {name: each.reshape(3, _HORIZON_BINS, *each.shape[1:]) for name, each in found.items()}
    shared = (sums["rows"][0] > 0) & (sums["rows"][2] > 0)
    late, early = ({name: each[period, shared].sum(axis=0)[None] for name, each in sums.items()} for period in (2, 0))
    return contrast(late, early)[0].contrast(0)


def folds(column: str, groups: dict[str, Group]) -> Folds | None:
    if len(groups) < 2:
        return None
    spread = {}
    for key in next(iter(groups.values())).metrics:
        values = [value for group in groups.values() if (value := group.metrics[key].value) is not None]
        if len(values) == len(groups):
            spread[key] = FoldSpread(
                mean=float(np.mean(values)), sd=float(np.std(values, ddof=1)), minimum=min(values), maximum=max(values)
            )
    return Folds(column=column, count=len(groups), spread=spread)


def training(evaluator: Evaluator, model: int) -> Training | None:
    rows = evaluator.dataset.training
    if rows is None:
        return None
    on_training = Evaluator(rows, evaluator.options, evaluator.context.view_type)
    own = len(rows.models) - 1
    (result,) = on_training.measure(on_training.parts(own, [None], intervals=False)).values()
    gap = None
    if rows.models[own].decisions:
        count = max(evaluator.context.blocks.few, on_training.context.blocks.few)
        tested = _loss_sums(evaluator, model, count, offset=0)
        gap = contrast(tested, _loss_sums(on_training, own, count, offset=count))[0].contrast(0)
    return Training(rows=rows.reading.rows, metrics=result.measures, gap=gap)


def _loss_sums(evaluator: Evaluator, model: int, count: int, offset: int) -> Sums:
    """The offset keeps the blocks of two independent sets of rows apart."""
    context = evaluator.context

    def summarise(batch: Batch) -> Sums:
        block: Array = context.blocks.assign(batch) % count + offset
        return group_sums(context.view(batch, batch.predictions[model]), np.zeros_like(block), 1, block, 2 * count)

    sums: Sums = scan(evaluator.dataset, summarise)
    return sums
