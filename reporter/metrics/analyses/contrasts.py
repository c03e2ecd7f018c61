"""Tests whether some rows have larger losses than others: the basis of weak groups, drift and overfitting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import OneHotTerm
from reporter.record.diagnostics import Contrast

# Sums by (group, block), under these names:
#   "weight", "loss" and, for numbers, "magnitude"; or, with a positive class, "outcomes" as tn, fp, fn, tp.
# "rows" and "expected" (the errors that the probabilities foresee) are by group alone.
Sums = dict[str, Array]
# Fewer blocks than this on either side say too little about the variance.
_MIN_BLOCKS = 3


def group_sums(rows: Any, group: Array, groups: int, block: Array, blocks: int, expected: Array | None = None) -> Sums:
    cell = group.astype(np.intp) * blocks + block

    def by_block(term: Any) -> Array:
        sums = rows.sums(term, cell, groups * blocks)
        return sums.reshape(groups, blocks, *sums.shape[1:])

    reading = rows.context.reading
    if not rows.classifies:
        sums = {"weight": by_block(None), "loss": by_block(rows.loss), "magnitude": by_block(rows.magnitude)}
    else:
        positive = reading.positive is not None
        outcomes = by_block(OneHotTerm(rows.outcome, 4) if positive else OneHotTerm(rows.loss, 2))
        sums = {"weight": outcomes.sum(-1), "loss": outcomes[..., 1:3].sum(-1)}
        if positive:
            sums["outcomes"] = outcomes
    sums["rows"] = sums["weight"].sum(axis=1) if rows.weights is None else np.bincount(group, minlength=groups)
    if expected is not None:
        sums["expected"] = rows.sums(expected, group, groups)
    return sums


@dataclass(frozen=True)
class Tested:
    """One measure in each of several groups. `p_value` is not yet corrected, and is NaN where there is no test."""

    metric: Any
    rows: Array
    value: Floats
    others: Floats
    size_ratio: Floats
    statistic: Floats
    p_value: Floats

    def contrast(self, group: int, tests: int = 1) -> Contrast | None:
        if np.isnan(self.p_value[group]):
            return None
        return Contrast(
            metric=self.metric,
            rows=int(self.rows[group]),
            value=float(self.value[group]),
            others=float(self.others[group]),
            size_ratio=float(self.size_ratio[group]),
            p_value=min(float(self.p_value[group]) * tests, 1),
        )


def the_rest(sums: Sums, axis: int = 0) -> Sums:
    """For each group, the sums of the other groups along an axis."""
    return {name: np.maximum(each.sum(axis=axis, keepdims=True) - each, 0) for name, each in sums.items()}


def contrast(these: Sums, others: Sums) -> list[Tested]:
    """The overall loss first, then each kind of error where there is a positive class."""
    if "magnitude" in these:
        sizes = [side["magnitude"].sum(axis=1) / side["weight"].sum(axis=1) for side in (these, others)]
        size_ratio = np.maximum(np.nan_to_num(sizes[0] / sizes[1], nan=1, posinf=1e9), 1)
        return [_test("mae", these, others, lambda sums: (sums["loss"], sums["weight"]), size_ratio)]
    parts = {"error_rate": lambda sums: (sums["loss"], sums["weight"])}
    if "outcomes" in these:
        parts["fpr"] = lambda sums: (sums["outcomes"][..., 1], sums["outcomes"][..., :2].sum(-1))
        parts["fnr"] = lambda sums: (sums["outcomes"][..., 2], sums["outcomes"][..., 2:].sum(-1))
    return [_test(metric, these, others, part, np.ones(len(these["rows"]))) for metric, part in parts.items()]


def ratio_and_influence(top: Array, bottom: Array) -> tuple[Floats, Floats, Array]:
    """By group: Σtop / Σbottom, each block's influence on it, and the number of blocks that it rests on."""
    total = bottom.sum(axis=1, keepdims=True)
    ratio = top.sum(axis=1, keepdims=True) / total
    # Leaving a block out rather than linearising (the jackknife) stays honest where a few blocks hold most rows.
    influence = (top - ratio * bottom) / np.sqrt(total * np.maximum(total - bottom, 1e-12 * total))
    return ratio[:, 0], influence, np.count_nonzero(bottom > 1e-12 * total, axis=1)


def _test(metric: str, these: Sums, others: Sums, part: Any, size_ratio: Floats) -> Tested:
    value, influence, blocks = ratio_and_influence(*part(these))
    other, other_influence, other_blocks = ratio_and_influence(*part(others))
    variance = np.square(influence - size_ratio[:, None] * other_influence).sum(axis=1)
    if metric != "mae":
        # A group that is always wrong has no variance of its own; two equal rates would still differ by this much.
        trials = [part(side)[1].sum(axis=1) / side["weight"].sum(axis=1) * side["rows"] for side in (these, others)]
        pooled = (value * trials[0] + other * trials[1]) / (trials[0] + trials[1])
        variance = np.maximum(variance, pooled * (1 - pooled) * (1 / trials[0] + 1 / trials[1]))
    excess = value - size_ratio * other
    statistic = np.clip(np.nan_to_num(excess / np.sqrt(variance + (1e-9 * value) ** 2)), -1e6, 1e6)
    fewest = np.minimum(blocks, other_blocks)
    p_value = np.where(fewest >= _MIN_BLOCKS, intervals.upper_tail(statistic, np.maximum(fewest - 1, 1)), np.nan)
    return Tested(metric, these["rows"], value, other, size_ratio, statistic, p_value)
