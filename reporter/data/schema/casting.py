"""Adds to a table the typed columns that its schema calls for."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data.engine.table import (
    ACTUAL,
    BENCHMARK,
    CUTOFF,
    FOLD,
    ID,
    PART,
    ROW,
    SERIES,
    TIME,
    WEIGHT,
    Table,
    distinct_names,
)
from reporter.data.parse.dates import DateReader, time_reader
from reporter.data.parse.numbers import DecimalMarks, NumberReader
from reporter.data.parse.splits import split_reader
from reporter.data.parse.values import Place, as_key, per_value, unwrap_values
from reporter.data.schema.schema import Role, TableSchema, TaskKind
from reporter.errors import ChoiceError, InputError

# Takes a column's values and their row numbers, for messages.
Reader = Callable[[pl.Series, pl.Series], pl.Series]
# A typed column to the column it is made from, and its reader.
_Readers = dict[str, tuple[str, Reader]]
# The typed column of each key.
KEYS: dict[Role, str] = {"id": ID, "series": SERIES, "time": TIME, "cutoff": CUTOFF, "fold": FOLD}
# Rounding in single precision may pass 1 by this much.
_SLACK = 1e-6


class _Bounded(Struct, frozen=True):
    read: NumberReader
    highest: float
    complaint: str

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        numbers = self.read(values, rows)
        low, high = numbers.min(), numbers.max()
        if not isinstance(low, float) or not isinstance(high, float) or (low >= 0 and high <= self.highest):
            return numbers
        slack = _SLACK if self.highest == 1 else 0
        finite = numbers.is_finite().fill_null(False)
        if (bad := finite & ~numbers.is_between(-slack, self.highest + slack)).any():
            raise self.read.place.refusal(values, rows, bad, self.complaint)
        return numbers.clip(0, self.highest).zip_with(finite, numbers)


class _Percent(Struct, frozen=True):
    read: Reader

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        return (self.read(values, rows) / 100).round(15)


class _AsWritten(Struct, frozen=True):
    """Single precision's 0.7 lies just below the threshold 0.7, which it equals once it is written as text."""

    read: Reader
    threshold: float

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        numbers = self.read(values, rows)
        # A threshold that was itself taken from such scores needs no help.
        if float(np.float32(self.threshold)) == self.threshold:
            return numbers
        cuts = np.array([self.threshold, 1 - self.threshold, -self.threshold], np.float32)
        return numbers.replace({float(cut): float(str(cut)) for cut in cuts})


class _KeyReader(Struct, frozen=True):
    place: Place
    kind: type[pl.DataType]

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        return per_value(unwrap_values(values, self.place), lambda distinct: as_key(distinct).cast(self.kind))


class _TimeReader(Struct, frozen=True):
    read: Reader

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        try:
            times = self.read(values, rows)
        except InputError as error:
            raise ChoiceError(f"{error} Or the rows have no order.", [{"time": ""}]) from None
        if values.dtype.is_temporal():
            return times
        finite = times.is_finite()
        return times if finite.all() else times.set(~finite.fill_null(False), None)


class TypedTable(Struct, frozen=True):
    table: Table
    # The columns that casting added.
    made: list[str]
    # Its times are dates, and not numbers.
    has_dates: bool


def cast_table(source: TableSchema, task: TaskKind, keys: Sequence[Role], *, is_main: bool = False) -> TypedTable:
    """The table with its actuals, models and these keys typed. Only a main table gives weights and a benchmark."""
    marks, target = source.decimal_marks(), source.target

    def value_reader(column: str) -> tuple[str, Reader]:
        return column, source.label_readers[column] if task == "classification" else marks.reader(column)

    others = {ACTUAL: value_reader(target.actual)} if target.actual else {}
    predicted = distinct_names(model.predicted for model in target.models)
    models = {source.typed_name(column): value_reader(column) for column in predicted} | _number_readers(source, marks)
    if is_main and target.benchmark and task != "classification":
        others[BENCHMARK] = value_reader(target.benchmark)
    if is_main and source.weight:
        complaint = "is a negative weight. Weights must be zero or more."
        others[WEIGHT] = source.weight, _Bounded(marks.reader(source.weight), float("inf"), complaint)
    key_readers, has_dates = _key_readers(source, keys)
    others |= key_readers

    table = source.opened.table
    # The models' columns are read together. Each other one is read only for those who ask for it.
    for group in filter(None, (models, *({made: each} for made, each in others.items()))):
        inputs = distinct_names([ROW, *(column for column, _ in group.values())])
        table = table.derive(inputs, list(group), _Typing(group))
    return TypedTable(table, [*models, *others], has_dates)


def _number_readers(source: TableSchema, marks: DecimalMarks) -> _Readers:
    complaint = "is not a probability, which lies from 0 to 1. Divide percentages by 100."
    readers: _Readers = {}
    for model in source.target.models:
        bounded = set(model.proba.values())
        if model.score and names.is_probability(model.score) and abs(source.options.threshold or 0) <= 1:
            bounded.add(model.score)
        for column in model.numbers():
            numbers = marks.reader(column)
            read: Reader = _Bounded(numbers, 1, complaint) if column in bounded else numbers
            if model.percent:
                read = _Percent(_Bounded(numbers, 100, "is not a percentage, which lies from 0 to 100. Correct it."))
            elif source.options.threshold and "Float32" in str(source.sample[column].dtype):
                read = _AsWritten(read, source.options.threshold)
            readers[source.typed_name(column)] = column, read
    return readers


def _key_readers(source: TableSchema, keys: Sequence[Role]) -> tuple[_Readers, bool]:
    """The readers of those keys that the table has, and whether its times are dates."""
    readers: _Readers = {}
    has_dates = False
    for key in keys:
        if (column := source.keys.get(key)) is None:
            continue
        place = Place(source.name, column)
        if key in ("time", "cutoff"):
            read = time_reader(source.sample[column], place, source.options.date_order, source.keys.get("time", ""))
            if key == "cutoff" and has_dates != isinstance(read, DateReader):
                raise InputError(f"Column {place} and the time column must both hold dates, or both numbers.")
            has_dates = isinstance(read, DateReader)
            readers[KEYS[key]] = column, _TimeReader(read)
        elif key == "split":
            readers[PART] = column, split_reader(source.opened.table, column)
        else:
            readers[KEYS[key]] = column, _KeyReader(place, pl.Categorical if key == "series" else pl.String)
    return readers, has_dates


class _Typing(Struct, frozen=True):
    readers: _Readers

    def __call__(self, chunk: pl.DataFrame) -> pl.DataFrame:
        rows = chunk[ROW]
        return pl.DataFrame([read(chunk[column], rows).alias(made) for made, (column, read) in self.readers.items()])
