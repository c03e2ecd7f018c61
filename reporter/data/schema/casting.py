"""Adds to a table the typed columns that its roles call for."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from reporter.data import column_names as names
from reporter.data.engine.table import CUTOFF, FOLD, ID, PART, ROW, SERIES, TIME, Table, distinct_names, internal_column
from reporter.data.parse.dates import DateReader, time_reader
from reporter.data.parse.numbers import DecimalMarks, NumberReader
from reporter.data.parse.splits import split_reader
from reporter.data.parse.values import Place, as_key, per_value, single
from reporter.data.schema.schema import ModelColumns, Roles
from reporter.errors import InputError

# Takes a column's values and their row numbers, for messages.
Reader = Callable[[pl.Series, pl.Series], pl.Series]
KEYS = {"id": ID, "series": SERIES, "time": TIME, "cutoff": CUTOFF, "fold": FOLD}
# Rounding in single precision may pass 1 by this much.
_SLACK = 1e-6


@dataclass(frozen=True)
class _Bounded:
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


@dataclass(frozen=True)
class _KeyReader:
    place: Place
    kind: type[pl.DataType]

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        return per_value(single(values, self.place), lambda distinct: as_key(distinct).cast(self.kind))


@dataclass(frozen=True)
class _TimeReader:
    read: Reader

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        try:
            times = self.read(values, rows)
        except InputError as error:
            raise InputError(f"{error} If the rows have no order, say --time ''.") from None
        finite = times.is_finite()
        return times if finite.all() else times.set(~finite.fill_null(False), None)


class Parser:
    """Collects the readers of one table. `number` sets its models' columns apart from other tables'."""

    def __init__(self, roles: Roles, number: int = 0) -> None:
        self.roles, self.number = roles, number
        self.readers: dict[str, tuple[str, Reader]] = {}
        self.has_dates = False
        self.marks = DecimalMarks(roles.sample.to_dict(), roles.name, roles.options.decimal, roles.opened.semicolons)

    def column(self, name: str) -> str:
        """What a model's column is called once it is typed."""
        return internal_column(f"{self.number}:{name}")

    def add(self, made: str, column: str, reader: Reader | None = None) -> None:
        self.readers[made] = (column, reader or self.marks.reader(column))

    def add_weight(self, made: str, column: str) -> None:
        complaint = "is a negative weight. Weights must be zero or more."
        self.add(made, column, _Bounded(self.marks.reader(column), float("inf"), complaint))

    def add_keys(self, *wanted: str) -> None:
        roles = self.roles
        for role in wanted:
            if (column := roles.columns.get(role)) is None:
                continue
            place = Place(roles.name, column)
            if role in ("time", "cutoff"):
                reader = time_reader(
                    roles.sample[column], place, roles.options.date_order, roles.columns.get("time", "")
                )
                if role == "cutoff" and self.has_dates != isinstance(reader, DateReader):
                    raise InputError(f"Column {place} and the time column must both hold dates, or both numbers.")
                self.has_dates = isinstance(reader, DateReader)
                self.add(KEYS[role], column, _TimeReader(reader))
            elif role == "split":
                self.add(PART, column, split_reader(roles.opened.table, column))
            else:
                self.add(KEYS[role], column, _KeyReader(place, pl.Categorical if role == "series" else pl.String))

    def add_numbers(self, output: ModelColumns) -> None:
        complaint = "is not a probability, which lies from 0 to 1. Divide percentages by 100."
        bounded = set(output.proba.values())
        if output.score and names.is_probability(output.score) and abs(self.roles.options.threshold or 0) <= 1:
            bounded.add(output.score)
        for column in output.numbers():
            reader = self.marks.reader(column)
            self.add(self.column(column), column, _Bounded(reader, 1, complaint) if column in bounded else reader)

    def parsed(self) -> Table:
        table, readers = self.roles.opened.table, self.readers
        # The models' columns are read together. Each other one is read only for those who ask for it.
        together = {made: each for made, each in readers.items() if made.startswith(self.column("")[:-1])}
        for group in (together, *({made: each} for made, each in readers.items() if made not in together)):
            if group:
                inputs = distinct_names([ROW, *(column for column, _ in group.values())])
                table = table.derive(inputs, list(group), _Typing(group))
        return table


@dataclass(frozen=True)
class _Typing:
    readers: dict[str, tuple[str, Reader]]

    def __call__(self, chunk: pl.DataFrame) -> pl.DataFrame:
        rows = chunk[ROW]
        return pl.DataFrame([read(chunk[column], rows).alias(made) for made, (column, read) in self.readers.items()])
