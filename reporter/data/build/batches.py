"""Typed tables as the batches that `metrics` takes."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.build.validation import Requirements
from reporter.data.engine.series import series_codes
from reporter.data.engine.table import ACTUAL, CUTOFF, ROW, SERIES, TIME, WEIGHT, Table, distinct_names, internal_column
from reporter.data.forecast.scales import ABSOLUTE_SCALE, HORIZON, SQUARED_SCALE
from reporter.data.forecast.simple import simple_column
from reporter.data.parse.costs import CostReader
from reporter.data.parse.values import as_text
from reporter.data.schema.schema import Schema
from reporter.data.schema.scores import PredictionReader
from reporter.data.slicing.binning import Binner, make_group_coder
from reporter.dataset import Array, Batch, Grouping, ModelOutputs, ProtectedColumn, SimpleForecast, Summary
from reporter.record.data_summary import DataSummary


class Batcher(Struct, frozen=True):
    requirements: Requirements
    readers: Sequence[PredictionReader]
    # In a classification, Labelling.index.
    class_index: Array | None
    # No row is left out, so none needs checking again.
    clean: bool
    ids: str | None = None
    # The ids again, where they repeat. Only their checksums are read.
    clusters: str | None = None
    benchmark: str | None = None
    costs: CostReader | None = None
    scaled: bool = False
    has_horizon: bool = False
    forecasts: Sequence[SimpleForecast] = ()
    naming: Callable[[pl.Series], pl.Series] = as_text

    @property
    def columns(self) -> list[str]:
        scales = (ABSOLUTE_SCALE, SQUARED_SCALE) if self.scaled else ()
        forecasting = (*scales, HORIZON if self.has_horizon else None, *map(simple_column, self.forecasts))
        costs = self.costs.places if self.costs else ()
        return distinct_names(
            [*self.requirements.columns, self.ids, self.clusters, self.benchmark, *costs, *forecasting]
        )

    def __call__(self, chunk: pl.DataFrame, groups: Sequence[str] = ()) -> Batch | None:
        chunk = chunk if self.clean else self.requirements.usable(chunk)[0]
        if chunk.is_empty():
            return None
        keys, actual = self.requirements.keys, chunk[ACTUAL].to_numpy()

        def array(name: str | None, wanted: bool = True) -> Array | None:
            return chunk[name].to_numpy() if name and wanted else None

        benchmark = array(self.benchmark)
        series = chunk[SERIES].unique(maintain_order=True) if SERIES in keys else None
        return Batch(
            row=chunk[ROW].to_numpy(),
            actual=actual if self.class_index is None else self.class_index.take(actual),
            predictions=[reader(chunk) for reader in self.readers],
            weight=array(WEIGHT, self.requirements.weighted),
            costs=self.costs(chunk) if self.costs else None,
            ids=_Cells(chunk[self.ids]) if self.ids else None,
            cluster=_checksums(chunk[self.clusters], chunk[ROW]) if self.clusters else None,
            groups={name: chunk[codes_of(name)].to_numpy() for name in groups},
            benchmark=None if benchmark is None else np.where(np.isinf(benchmark), np.nan, benchmark),
            simple_forecasts={each: chunk[simple_column(each)].to_numpy() for each in self.forecasts},
            series=series_codes(chunk)[0] if SERIES in keys else None,
            series_names=() if series is None else self.naming(series).to_list(),
            series_keys=() if series is None else _Cells(series),
            time=array(TIME) if TIME in keys else chunk[ROW].to_numpy().astype(float) if self.scaled else None,
            cutoff=array(CUTOFF, CUTOFF in keys),
            horizon=array(HORIZON, self.has_horizon),
            absolute_scale=array(ABSOLUTE_SCALE, self.scaled),
            squared_scale=array(SQUARED_SCALE, self.scaled),
        )


def _checksums(ids: pl.Series, row: pl.Series) -> Array:
    """The same on every machine and release, unlike Polars' own hash. A row with no id stands alone."""
    texts = ids.cast(pl.String).fill_null("").cast(pl.Binary).to_list()
    return np.where(ids.is_null(), -row.to_numpy(), np.fromiter(map(zlib.crc32, texts), np.int64))


class _Cells(Sequence[Any]):
    """A column's values as text, made only for those that are read."""

    def __init__(self, values: pl.Series) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[str]:
        return iter(as_text(self.values).to_list())

    def __getitem__(self, at: int) -> str | None:  # type: ignore[override]
        value = self.values[int(at)]
        return None if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def codes_of(grouping: str) -> str:
    return internal_column(f"group:{grouping}")


class TableDataset(Struct):
    table: Table
    batcher: Batcher
    reading: DataSummary
    groupings: list[Grouping] = []
    binners: dict[str, Binner] = {}
    training: "TableDataset | None" = None
    # What the rows were read by, so that a reference period can be read alike.
    schema: Schema | None = None
    protected: list[ProtectedColumn] = []

    @property
    def models(self) -> list[ModelOutputs]:
        return [reader.model for reader in self.batcher.readers]

    def map_reduce(
        self,
        summarise: Callable[[Batch], Summary],
        merge: Callable[[Summary, Summary], Summary],
        groups: Sequence[str] = (),
    ) -> Summary:
        self._code(groups)
        batcher, wanted = self.batcher, tuple(groups)

        # In lists, since a chunk may have no usable row.
        def work(chunk: pl.DataFrame) -> list[Summary]:
            batch = batcher(chunk, wanted)
            return [] if batch is None else [summarise(batch)]

        def combine(left: list[Summary], right: list[Summary]) -> list[Summary]:
            return [merge(left[0], right[0])] if left and right else left or right

        return self.table.map_reduce(distinct_names([*batcher.columns, *map(codes_of, wanted)]), work, combine)[0]

    def _code(self, groups: Sequence[str]) -> None:
        coded = set(self.table.columns)
        new = [(codes_of(name), self.binners[name]) for name in dict.fromkeys(groups) if codes_of(name) not in coded]
        if new:
            inputs, made = distinct_names([ROW, *(binner.column for _, binner in new)]), [name for name, _ in new]
            self.table = self.table.derive(inputs, made, make_group_coder(new)).cache(made)
