"""The ways in which a table holds a row's targets. Each gives a matrix with the targets first and the rows last."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.engine.table import ROW
from reporter.data.parse.columns import as_vectors
from reporter.data.parse.labels import DELIMITERS
from reporter.data.parse.numbers import NumberReader
from reporter.data.parse.values import Place, as_key, is_text, tidy
from reporter.dataset import Array
from reporter.errors import InputError

_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0", "y": "1", "n": "0"}


class Matrix(NamedTuple):
    values: Array
    # The rows that have no value at all, or an infinite one.
    missing: Array
    # The blank cells, if any.
    gaps: Array | None = None


class Cells(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...

    def __call__(self, chunk: pl.DataFrame) -> Matrix: ...


def as_digits(values: pl.Series) -> pl.Series:
    """With 1 and 0 for the words and truth values that mean them."""
    if values.dtype == pl.Boolean:
        return values.cast(pl.UInt8)
    return tidy(values).str.to_lowercase().replace(_TRUTHS) if is_text(values) else values


def _numbers(values: Array) -> Matrix:
    gaps = np.isnan(values)
    return Matrix(values, np.asarray(gaps.all(axis=0) | np.isinf(values).any(axis=0)), gaps if gaps.any() else None)


class Columns(Struct, frozen=True):
    """A column for each target."""

    readers: Sequence[NumberReader]

    @property
    def columns(self) -> list[str]:
        return [each.place.column for each in self.readers]

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        values = np.empty((len(self.readers), chunk.height))
        for at, read in enumerate(self.readers):
            column = chunk[read.place.column]
            plain = column.dtype.is_integer() or column.dtype.is_float()
            values[at] = (column if plain else read(as_digits(column), chunk[ROW])).to_numpy()
        return _numbers(values)


def as_lists(values: pl.Series) -> pl.Series | None:
    """The values as lists, if they are lists or such printed as text."""
    if not is_text(values):
        return as_vectors(values)
    text = values.cast(pl.String).str.strip_chars().str.replace(r"(?s)^(?:\{(.*)\}|set\(\))$", "[${1}]")
    text = text.str.replace(r"(?s)^\((.*)\)$", "[${1}]")
    return as_vectors(text.replace("", None))


def entries(lists: pl.Series) -> tuple[pl.Series, Array]:
    """The lists' entries, one after another, and how many each list has."""
    lengths = lists.list.len().fill_null(0)
    full = lists.filter(lengths > 0)
    return full.explode() if len(full) else pl.Series(dtype=pl.String), lengths.to_numpy()


class Vectors(Struct, frozen=True):
    """One column, with a list of as many numbers as there are targets."""

    place: Place
    size: int

    @property
    def columns(self) -> list[str]:
        return [self.place.column]

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        column, values = chunk[self.place.column], np.full((self.size, chunk.height), np.nan)
        if column.count():
            if (lists := as_lists(column)) is None:
                raise InputError(f"Not every row of {self.place} holds a list. Correct those that do not.")
            if (bad := (lists.list.len() != self.size).fill_null(False)).any():
                raise self.place.refusal(column, chunk[ROW], bad, f"does not hold {self.size} values, as others do.")
            flat, lengths = entries(lists)
            flat = as_digits(flat)
            numbers = flat.cast(pl.Float64, strict=False)
            if numbers.null_count() > flat.null_count():
                raise InputError(f"The lists of {self.place} hold something other than numbers. Correct them.")
            values[:, lengths > 0] = numbers.to_numpy().reshape(-1, self.size).T
        return _numbers(values)


class Members(Struct, frozen=True):
    """Takes a column of label sets apart."""

    place: Place
    # None for lists, and for lists printed as text.
    delimiter: str | None

    def __call__(self, chunk: pl.DataFrame) -> tuple[pl.Series, Array]:
        """Every label, and the position of its row."""
        column = chunk[self.place.column]
        if self.delimiter or not column.count():
            lists = as_key(column).str.split(self.delimiter or DELIMITERS[0])
        elif (found := as_lists(column)) is None:
            raise InputError(f"Not every row of {self.place} holds a list. Write [] for no label.")
        else:
            lists = found
        flat, lengths = entries(lists)
        if not self.delimiter and is_text(column):
            flat = flat.str.replace(r"""(?s)^['"](.*)['"]$""", "${1}")
        labels = as_key(flat)
        return labels.drop_nulls(), np.repeat(np.arange(chunk.height), lengths)[labels.is_not_null().to_numpy()]


class Sets(Struct, frozen=True):
    """One column, which names each row's labels."""

    members: Members
    # Each spelling's place among the targets.
    codes: Mapping[str, int]
    size: int
    # A blank cell means no label, unless the column has another way to say that.
    blank_is_missing: bool

    @property
    def columns(self) -> list[str]:
        return [self.members.place.column]

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        labels, rows = self.members(chunk)
        values = np.zeros((self.size, chunk.height), bool)
        if len(rows):
            values[labels.replace_strict(self.codes, return_dtype=pl.Int32).to_numpy(), rows] = True
        return Matrix(values, chunk[self.columns[0]].is_null().to_numpy() & self.blank_is_missing)


class Indicators(Struct, frozen=True):
    """Numbers that must be 1 where a row has the label, and 0 where not."""

    cells: Cells
    table: str

    @property
    def columns(self) -> Sequence[str]:
        return self.cells.columns

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        values, missing, gaps = self.cells(chunk)
        has = values == 1
        if (bad := ~has & (values != 0) & np.isfinite(values)).any():
            target, row = np.argwhere(bad)[0].tolist()
            place = Place(self.table, self.columns[min(target, len(self.columns) - 1)])
            raise InputError(
                f"Column {place}, row {chunk[ROW][row]:,}: {values[target, row]:g} does not say whether a label "
                "applies. Write 1 or 0, or for quantities say --task multioutput."
            )
        return Matrix(has, missing, gaps)


class Renamed(Struct, frozen=True):
    """Reads a table's cells after they were joined to another's under new names."""

    cells: Cells
    columns: Sequence[str]

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        pairs = zip(self.columns, self.cells.columns, strict=True)
        return self.cells(pl.DataFrame([chunk[ROW], *(chunk[new].alias(old) for new, old in pairs)]))
