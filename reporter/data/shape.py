"""Gives every table the same shape, whatever it came from: distinct names, and one value in each cell."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial

import polars as pl

from reporter.data import limits
from reporter.data.names import is_probability
from reporter.data.table import ROW, Table
from reporter.errors import InputError

_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")


def twin(name: str) -> str:
    """What a second column of the same name is called."""
    return f"{name} (again)"


def tidy_names(header: Sequence[str]) -> dict[int, str]:
    """Position to name, without pandas' unnamed index."""
    limits.check_limit(len(header), limits.COLUMNS, "columns", "Keep the actuals, predictions and slice columns.")
    names: dict[str, int] = {}
    for at, title in enumerate(header):
        name = unicodedata.normalize("NFC", title).strip().replace("⟦", "[")
        limits.check_limit(len(name), limits.TEXT, "characters in a column's name", "Check that there is a header.")
        if not _INDEX.fullmatch(name):
            while name in names:
                name = twin(name)
            names[name] = at
    return {at: name for name, at in names.items()}


def named(frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    columns = frame.get_columns()
    return pl.DataFrame([columns[at].alias(name) for at, name in tidy_names(header).items()])


def with_probability_columns(table: Table, sample: pl.DataFrame) -> Table:
    """A vector of probabilities, as Spark and scikit-learn give, becomes NAME_0, NAME_1 and so on."""
    for name in filter(is_probability, sample.columns):
        vectors = as_vectors(sample[name])
        size = 0 if vectors is None else vectors.list.len().max()
        if isinstance(size, int) and size > 1 and f"{name}_0" not in table.columns:
            limits.check_limit(size, limits.CLASSES, f"classes in '{name}'", "Merge the rare ones.")
            parts = [f"{name}_{at}" for at in range(size)]
            table = table.derive([ROW, name], parts, partial(_spread, name=name, parts=parts))
    return table


def as_vectors(values: pl.Series) -> pl.Series | None:
    """The values as lists, if they are lists, arrays, Spark's dense vectors, or such printed as text."""
    kind = values.dtype
    if isinstance(kind, pl.Struct) and "values" in values.struct.fields:
        return values.struct.field("values")
    if isinstance(kind, pl.Array):
        return values.arr.to_list()
    if isinstance(kind, pl.List):
        return values
    if kind == pl.String and values.null_count() < len(values) and values.str.contains(r"(?s)^\[.*\]$").all():
        return values.str.extract_all(r"""'[^']*'|"[^"]*"|[^\s,\[\]]+""")
    return None


def _spread(chunk: pl.DataFrame, name: str, parts: list[str]) -> pl.DataFrame:
    vectors = as_vectors(chunk[name])
    if vectors is None and chunk[name].null_count() == chunk.height:
        vectors = chunk[name].cast(pl.List(pl.String))
    if vectors is None or (vectors.list.len() != len(parts)).any():
        raise InputError(f"Not every row of '{name}' holds {len(parts)} probabilities. Give one column for each class.")
    return pl.DataFrame([vectors.list.get(at).alias(part) for at, part in enumerate(parts)])
