"""What each row's mistakes cost."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.engine.table import ROW
from reporter.data.parse.values import Place
from reporter.dataset import Floats
from reporter.errors import InputError
from reporter.options import LARGEST_COST


class CostReader(Struct, frozen=True):
    """Reads evaluated rows only, so that a row that is left out needs no cost."""

    # In the order of Batch.costs: a number, or a typed column.
    sources: tuple[float | str, ...]
    # Where each typed column came from.
    places: Mapping[str, Place]

    def __call__(self, chunk: pl.DataFrame) -> Floats:
        costs = np.empty((len(self.sources), chunk.height))
        for row, source in zip(costs, self.sources, strict=True):
            row[:] = self._checked(chunk, source) if isinstance(source, str) else source
        return costs

    def _checked(self, chunk: pl.DataFrame, column: str) -> Floats:
        values = chunk[column].to_numpy()
        if len(bad := np.flatnonzero(~((values >= 0) & (values <= LARGEST_COST)))):
            value = values[bad[0]]
            fault = "is missing" if np.isnan(value) else f"is {value:g}"
            raise InputError(
                f"Column {self.places[column]}, row {chunk[ROW][int(bad[0])]:,}: the cost {fault}. "
                f"Give every evaluated row a cost from 0 to {LARGEST_COST:g}."
            )
        return values
