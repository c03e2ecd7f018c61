"""Recognises columns that were computed from the outcome, the prediction or the error.

Their groups differ in error by construction. A real weak group must not be mistaken for one, however weak it is.
"""

import numpy as np
import polars as pl

from reporter.data.schema.schema import TaskKind
from reporter.dataset import Array, Batch, Floats

_RANK_CORRELATION = 0.98
_FEWEST_ROWS = 10


def _ranks(values: Floats) -> Floats:
    """Centred, with length 1, so that a dot product is a correlation."""
    ranks = pl.Series(values).rank().to_numpy()
    ranks = ranks - ranks.mean()
    return ranks / (np.linalg.norm(ranks) or 1)


class LeakageCheck:
    """Compares a column with a sample's actuals, and one model's predictions and errors."""

    def __init__(self, batch: Batch, subject: int, task: TaskKind) -> None:
        numeric = task != "classification"
        actual, made = batch.actual, batch.predictions[subject]
        self.actual = None if numeric else actual
        self.classes: list[Array] = []
        quantities: list[Floats] = []
        if numeric and made.predicted is not None:
            error = made.predicted - actual
            relative = np.divide(error, np.abs(actual), out=np.zeros(len(error)), where=actual != 0)
            quantities = [actual, made.predicted, error, np.abs(error), relative, np.abs(relative)]
        else:
            self.classes = [actual, *([] if made.predicted is None else [made.predicted, made.predicted != actual])]
        if made.score is not None:
            quantities = [made.score, np.abs(made.score - 0.5), np.abs(actual - made.score), actual - made.score]
        elif made.proba is not None:
            quantities = [made.proba.max(axis=0), made.proba[actual, np.arange(len(actual))]]
        self.classes = [each.astype(np.intp) for each in self.classes if each.min() != each.max()]
        self.quantities = [each for each in quantities if each.min() != each.max()]
        self.ranks = np.array([_ranks(each) for each in self.quantities]).reshape(-1, len(actual))
        self.orders = [np.argsort(each, kind="stable") for each in self.quantities]

    def leaks_through_numbers(self, numbers: Floats) -> bool:
        known = np.isfinite(numbers)
        if known.sum() < _FEWEST_ROWS:
            return False
        numbers = numbers[known]
        ranks = self.ranks if known.all() else np.array([_ranks(each[known]) for each in self.quantities])
        if len(ranks) and np.abs(ranks @ _ranks(numbers)).max() >= _RANK_CORRELATION:
            return True
        order = np.argsort(numbers) if self.classes else np.zeros(0, int)
        return any(_is_unmixed(each[known][order]) for each in self.classes)

    def leaks_through_groups(self, codes: Array) -> bool:
        codes = codes.astype(np.intp)
        if any(_determines(codes, each) for each in self.classes):
            return True
        if self.actual is not None and self.classes and _determines(self.actual, codes):
            return True
        return any(_are_bands(codes, each, order) for each, order in zip(self.quantities, self.orders, strict=True))


def _determines(codes: Array, other: Array) -> bool:
    """Whether each code goes with a single one of several other values."""
    met = np.zeros(codes.max() + 1, np.intp)
    met[codes] = other
    return other.min() != other.max() and bool((met[codes] == other).all())


def _is_unmixed(codes: Array) -> bool:
    """Whether each of several codes forms one run."""
    changes = np.count_nonzero(codes[1:] != codes[:-1])
    return bool(0 < changes <= codes.max() and changes == np.count_nonzero(np.bincount(codes)) - 1)


def _are_bands(codes: Array, quantity: Floats, order: Array) -> bool:
    """Cuts through a quantity give ranges that touch. Groups that really differ overlap, or lie apart."""
    codes = codes.take(order)
    if not _is_unmixed(codes):
        return False
    cuts, ordered = np.flatnonzero(codes[1:] != codes[:-1]) + 1, quantity[order]
    spreads = np.array([part.std() for part in np.split(ordered, cuts)])
    gaps = ordered[cuts] - ordered[cuts - 1]
    return bool((gaps < 0.5 * np.minimum(spreads[1:], spreads[:-1])).any() or not spreads.any())
