"""Brings the rows of each series together."""

import numpy as np
import polars as pl

from reporter.data.engine.table import SERIES
from reporter.dataset import Array


def series_codes(rows: pl.DataFrame, history: pl.DataFrame | None = None) -> tuple[Array, Array, int]:
    """Each row's and each past row's series, numbered by first appearance, and their count.

    Past rows of a series that is not evaluated get -1.
    """
    if SERIES not in rows.columns:
        return np.zeros(rows.height, np.int32), np.zeros(0 if history is None else history.height, np.int32), 1
    present = _physical(rows)
    past = present[:0] if history is None else _physical(history)
    order = pl.Series(present[np.diff(present, prepend=-2) != 0]).unique(maintain_order=True).to_numpy()
    code = np.full(int(max(order.max(initial=0), past.max(initial=0))) + 2, -1, np.int32)
    code[order] = np.arange(len(order))
    return code.take(present), code.take(past), len(order)


def sort_by_codes(frame: pl.DataFrame, codes: Array, count: int) -> tuple[pl.DataFrame, Array]:
    """The frame in the order of its codes, and where each code starts and the last one ends."""
    if (codes[1:] < codes[:-1]).any():
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
        frame, codes = frame[order], codes[order]
    starts = np.searchsorted(codes, np.arange(count + 1, dtype=codes.dtype))
    return frame, starts


def _physical(frame: pl.DataFrame) -> Array:
    """The categories' own numbers, with -1 for a missing name."""
    numbers = frame[SERIES].to_physical()
    return numbers.cast(pl.Int32).fill_null(-1).to_numpy() if numbers.has_nulls() else numbers.to_numpy().view(np.int32)
