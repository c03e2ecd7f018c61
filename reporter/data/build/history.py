"""A dataset that can tell what its series did before they were forecast."""

from collections.abc import Mapping

import polars as pl

from reporter.data.build.batches import TableDataset
from reporter.data.engine.table import ACTUAL, SERIES, TIME, Table
from reporter.dataset import Floats


class DatasetWithHistory(TableDataset, kw_only=True):
    past: Table

    def history(self, before: Mapping[str, float], most: int) -> dict[str, Floats]:
        keys = {SERIES, TIME}
        if not keys <= set(self.past.columns) or not keys <= set(self.table.columns):
            return {}
        name, ends = pl.col(SERIES).cast(pl.String), dict(before)

        def latest(*chunks: pl.DataFrame) -> pl.DataFrame:
            rows = pl.concat(chunks).select(name, pl.col(TIME, ACTUAL).cast(pl.Float64))
            earlier = pl.col(TIME) < name.replace_strict(ends, return_dtype=pl.Float64)
            return rows.filter(earlier, pl.col(ACTUAL).is_finite()).sort(TIME).group_by(SERIES).tail(most)

        rows = self.past.map_reduce_series(list(ends), [SERIES, TIME, ACTUAL], latest, latest)
        return {part[SERIES][0]: part.select(TIME, ACTUAL).to_numpy().T for part in rows.partition_by(SERIES)}
