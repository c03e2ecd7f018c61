"""Whether the results hold over time, across folds, and from training rows to test rows."""

from collections.abc import Sequence

import numpy as np

from reporter.dataset import Array, Batch, SimpleForecast
from reporter.metrics.analyses.contrasts import contrast, measure_sides
from reporter.metrics.analyses.group_sums import Sides, Terms, sum_by_groups
from reporter.metrics.analyses.yardstick import Yardstick, bounded
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import Where
from reporter.record.diagnostics import Contrast, Folds, FoldSpread, Overreach, Training
from reporter.record.evaluation import Group
from reporter.record.skill import Skill


def drift(evaluator: Evaluator, model: int, yardsticks: Sequence[Yardstick], skill: Skill | None) -> Contrast | None:
    first_pass, reading = evaluator.first_pass, evaluator.reading
    sample = first_pass.cutoff or first_pass.time
    # From a single origin, later simply means further ahead. A history with no horizon may be just that.
    if sample is None or reading.horizon == "all" or (reading.horizon is None and reading.scale_from == "history"):
        return None
    moments = np.unique(sample.values)
    if len(moments) < 2:
        return None
    third = max(len(moments) // 3, 1)
    periods = (moments[-third], np.inf), (-np.inf, moments[third - 1])
    shared = (-np.inf, np.inf)
    if first_pass.horizon is not None:
        late, early = (first_pass.horizon.values[_within(sample.values, period)] for period in periods)
        shared = max(late.min(), early.min()), min(late.max(), early.max())

    def during(period: tuple[float, float]) -> Where:
        def mask(batch: Batch) -> Array:
            clock = batch.time if batch.cutoff is None else batch.cutoff
            assert clock is not None
            return _within(clock, period) & (True if batch.horizon is None else _within(batch.horizon, shared))

        return Where(mask)

    rival = _closest_rival(evaluator, skill)
    sides = measure_sides(evaluator, model, yardsticks, [during(period) for period in periods], rival)
    found = contrast(yardsticks, *sides) if sides else None
    if found and rival:
        found.rival = rival.kind
    return found


def _closest_rival(evaluator: Evaluator, skill: Skill | None) -> SimpleForecast | None:
    """The best simple forecast, whose errors show which rows were harder. A poor one's would hide a decay in noise."""
    if not skill or evaluator.reading.benchmark != "naive":
        return None
    margins = {(each.baseline, each.assumes): each.margin for each in skill.contests}
    contested = [each for each in evaluator.first_pass.forecastable if each in margins]
    return min(contested, key=margins.__getitem__, default=None)


def _within(values: Array, ends: tuple[float, float]) -> Array:
    return (values >= ends[0]) & (values <= ends[1])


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


def training(evaluator: Evaluator, model: int, yardsticks: Sequence[Yardstick]) -> Training | None:
    rows = evaluator.dataset.training
    if rows is None:
        return None
    on_training = Evaluator(rows, evaluator.options, evaluator.context.view_type)
    on_training.carry_in_slices(*(each.metric for each in yardsticks))
    own = len(rows.models) - 1
    (result,) = on_training.measure(on_training.parts(own, [None], intervals=False)).values()
    tested, trained = (measure_sides(*side, yardsticks, [None]) for side in ((evaluator, model), (on_training, own)))
    return Training(
        rows=rows.reading.rows,
        metrics=result.measures,
        gap=contrast(yardsticks, *tested, *trained) if tested and trained else None,
        overreach=_overreach(evaluator, model),
    )


def _overreach(evaluator: Evaluator, model: int) -> Overreach | None:
    """A forest fits its training rows almost exactly and is none the worse. Learnt noise shows on the test rows."""
    context, first_pass = evaluator.context, evaluator.first_pass
    if context.classifies and not evaluator.dataset.models[model].probabilities:
        return None
    weights = first_pass.class_weights
    centre = np.array([first_pass.moments[model].actual.mean]) if weights is None else weights / weights.sum()

    def terms(batch: Batch) -> Terms:
        """Of the predictions and the actuals, each measured from the mean."""
        rows = context.view(batch, batch.predictions[model])
        if not rows.classifies or rows.proba is None:
            offset, actual = (rows.score if rows.classifies else rows.predicted) - centre[-1], rows.actual - centre[-1]
            return {"swing": offset**2, "together": offset * actual, "error": np.square(offset - actual)}
        likeness = centre @ rows.proba
        return {
            "swing": np.einsum("cr,cr->r", rows.proba, rows.proba) - 2 * likeness + centre @ centre,
            "together": rows.probability_of_actual - likeness - centre[rows.actual] + centre @ centre,
            "error": rows.squared_probability_error,
        }

    (sums,) = sum_by_groups(evaluator, [()], terms)
    sides = Sides(context.blocks, sums, sums)
    means, p_value = sides.these, sides.test(lambda these, _: these.swing - these.together).p_value.item()
    slope = (means.together / means.swing).item()
    if not np.isfinite(slope + p_value):
        return None
    share = max(1 - slope, 0) ** 2 * bounded((means.swing / means.error).item())
    return Overreach(slope=slope, share=share, p_value=p_value)
