"""The first pass over several targets: their means, and the times from which to choose blocks."""

from functools import partial

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset, Floats
from reporter.metrics.core.blocks import scramble
from reporter.metrics.estimation.first_pass import SAMPLE_ROWS, Sample
from reporter.metrics.estimation.request import scan


class _Extents(Struct, frozen=True):
    low: Array
    high: Array

    def __add__(self, other: "_Extents") -> "_Extents":
        return _Extents(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


class FirstPass(Struct):
    fractional_weights: int
    time: Sample | None
    # For each target: the rows that have its actual, their weight and weighted sum, those of them in which it is not
    # zero, and its least and most.
    known: Array
    weight: Floats
    total: Floats
    nonzero: Array
    extents: _Extents

    @property
    def means(self) -> Floats:
        # Clipping makes the mean of equal values exact, and so their variance zero.
        return np.clip(self.total / self.weight, self.extents.low, self.extents.high)


def run_first_pass(dataset: Dataset) -> FirstPass:
    found: FirstPass = scan(dataset, partial(_summarise, SAMPLE_ROWS / dataset.reading.rows))
    return found


def draws(batch: Batch) -> Floats:
    """For each row a number from 0 to 1, which is the same wherever the row is read."""
    return scramble(batch.row, salt=1) / 2.0**64


def _summarise(rate: float, batch: Batch) -> FirstPass:
    actual, weight = batch.actual, batch.weight
    rows, total = np.full(len(actual), len(batch.row)), len(batch.row) if weight is None else weight.sum()
    weights, low, high = np.full(len(actual), float(total)), actual, actual
    if (gaps := batch.gaps) is not None:
        rows = np.count_nonzero(~gaps, axis=1)
        weights = rows.astype(float) if weight is None else np.einsum("tr,r->t", ~gaps, weight)
        low, high = np.where(gaps, np.inf, actual), np.where(gaps, -np.inf, actual)
    return FirstPass(
        known=rows,
        weight=weights,
        fractional_weights=0 if weight is None else int(np.count_nonzero(weight != np.rint(weight))),
        time=Sample.of(batch.time, np.flatnonzero(draws(batch) <= rate)),
        total=actual.sum(axis=1) if weight is None else np.einsum("tr,r->t", actual, weight),
        nonzero=np.count_nonzero(actual, axis=1),
        extents=_Extents(low.min(axis=1), high.max(axis=1)),
    )
