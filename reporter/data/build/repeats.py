"""Finds ids that occur in several rows, as in repeated cross-validation. Such rows are not independent."""

import polars as pl
from msgspec.structs import replace

from reporter.data.build.batches import TableDataset
from reporter.data.engine.table import ACTUAL, ID, ROW, TIME, distinct_names
from reporter.record.data_summary import Repeats

# Of a larger table, a share of the ids is looked at, each with all its rows.
_SAMPLE_ROWS = 200_000
# A column with fewer values names groups, not cases. Fewer repeats change no interval.
_FEWEST_IDS, _LEAST_ROWS_EACH = 20, 1.01
_NEARLY_ALL = 0.99


def cluster_repeated_ids(dataset: TableDataset) -> None:
    """Keeps the rows of one id together. Series are kept together already, and a forecast's ids name no cases."""
    column = dataset.batcher.ids
    if column is None or dataset.reading.series or dataset.reading.task == "forecast":
        return
    for each in filter(None, (dataset, dataset.training)):
        if column in each.table.columns and (repeats := _find_repeats(each, column)):
            each.batcher = replace(each.batcher, clusters=column)
            each.reading = replace(each.reading, repeats=repeats)


def _find_repeats(dataset: TableDataset, column: str) -> Repeats | None:
    requirements, rate = dataset.batcher.requirements, min(_SAMPLE_ROWS / dataset.reading.rows, 1)
    # What the rows of a single case agree in.
    alike = [ACTUAL, TIME] if TIME in requirements.keys else [ACTUAL]

    def sample(chunk: pl.DataFrame) -> pl.DataFrame:
        ids = chunk[column] if chunk[column].dtype.is_integer() else chunk[column].cast(pl.String)
        chosen = ids.is_not_null() & (ids.hash() <= int(rate * 2**53) * 2**11 - 1)
        rows = requirements.usable(chunk.filter(chosen))[0]
        kept = rows.select(pl.col(ROW), pl.col(column).cast(ids.dtype).alias(ID), *alike)
        return kept.group_by(ID, *alike).agg(pl.col(ROW).min(), pl.len())

    columns = distinct_names([*requirements.columns, column])
    parts = dataset.table.map_reduce(columns, lambda chunk: [sample(chunk)], lambda left, right: left + right)
    sampled = pl.concat(parts)
    if sampled["len"].sum() < _LEAST_ROWS_EACH * sampled[ID].n_unique():
        return None
    ids = sampled.group_by(ID).agg(pl.col(ROW).min(), pl.col("len").sum(), kinds=pl.struct(alike).n_unique())
    repeated = ids.filter(pl.col("len") > 1)
    same_case = (repeated["kinds"] == 1).sum() >= _NEARLY_ALL * len(repeated)
    if len(ids) < _FEWEST_IDS or (not same_case and _number_rows(ids)):
        return None
    return Repeats(ids=round(dataset.reading.rows * len(ids) / float(ids["len"].sum())), same_case=same_case)


def _number_rows(ids: pl.DataFrame) -> bool:
    """Whether the ids count the rows, starting again in each fold or file."""
    offsets = (ids[ROW] - ids[ID].cast(pl.Int64, strict=False)).drop_nulls()
    return offsets.n_unique() <= len(offsets) // 10 > 0
