"""Gives every table the same shape, whatever it came from: distinct names, and one value in each cell."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from reporter.data import limits
from reporter.data.column_names import PREDICTED_WORDS, SCORE, is_probability, squash, subject
from reporter.data.engine.header_names import tidy_names
from reporter.data.engine.table import ROW, Table
from reporter.errors import InputError


def rename_columns(frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    columns = frame.get_columns()
    return pl.DataFrame([columns[at].alias(name) for at, name in tidy_names(header).items()])


def with_probability_columns(table: Table, sample: pl.DataFrame) -> Table:
    """The table with each vector of probabilities, as Spark and scikit-learn give, as NAME_0, NAME_1 and so on.

    Records within cells are first opened into columns.
    """
    while (flatter := _with_fields(table, sample)) is not table:
        table, sample = flatter, flatter.sample(flatter.columns)
    for name in sample.columns:
        could_be = is_probability(name) or subject(name, PREDICTED_WORDS) == () or squash(name) in SCORE
        vectors = as_vectors(sample[name]) if could_be else None
        if vectors is not None and isinstance(vectors.dtype, pl.List) and vectors.dtype.inner.is_nested():
            table = _with_labelled_columns(table, name, vectors)
            continue
        size = 0 if vectors is None else vectors.list.len().max()
        if vectors is None or not isinstance(size, int) or size < 2 or not (is_probability(name) or _add_up(vectors)):
            continue
        limits.check_limit(size, limits.CLASSES, f"classes in '{name}'", "Merge the rare ones.")
        parts = [f"{name}_{at}" if is_probability(name) else f"{name}_prob_{at}" for at in range(size)]
        if set(parts).isdisjoint(table.columns):
            table = table.derive([ROW, name], parts, partial(_spread, name=name, parts=parts)).without([name])
    return table


def _with_fields(table: Table, sample: pl.DataFrame) -> Table:
    """The field b of the struct a becomes the column a.b."""
    for values in sample:
        if values.dtype == pl.Struct and as_vectors(values) is None:
            parts = [f"{values.name}.{field}" for field in values.struct.fields]
            if parts and set(parts).isdisjoint(table.columns):
                limits.check_columns(len(table.columns) + len(parts) - 2)
                table = table.derive([values.name], parts, partial(_fields, name=values.name)).without([values.name])
    return table


def _fields(chunk: pl.DataFrame, name: str) -> pl.DataFrame:
    return chunk[name].struct.unnest().rename(lambda field: f"{name}.{field}")


def _with_labelled_columns(table: Table, name: str, vectors: pl.Series) -> Table:
    """Lists of a label and its probability, as BigQuery ML and Hugging Face give, become NAME_LABEL and so on."""
    entries = vectors.explode().drop_nulls()
    fields = entries.struct.fields if entries.dtype == pl.Struct else []
    value = next((field for field in fields if is_probability(field) or field == "score"), None)
    if "label" not in fields or value is None:
        return table
    labels = entries.struct.field("label").cast(pl.String).drop_nulls().unique().sort()
    limits.check_limit(len(labels), limits.CLASSES, f"classes in '{name}'", "Merge the rare ones.")
    parts = {label: f"{name}_{label}" if is_probability(name) else f"{name}_prob_{label}" for label in labels}
    if not parts or not set(parts.values()).isdisjoint(table.columns):
        return table
    work = partial(_spread_by_label, name=name, value=value, parts=parts)
    return table.derive([ROW, name], list(parts.values()), work).without([name])


def _spread_by_label(chunk: pl.DataFrame, name: str, value: str, parts: dict[str, str]) -> pl.DataFrame:
    label, share = pl.element().struct.field("label").cast(pl.String), pl.element().struct.field(value)
    spread = chunk.select(
        pl.col(name).list.eval(share.filter(label == each)).list.first().alias(part) for each, part in parts.items()
    )
    if (spread.select(pl.any_horizontal(pl.all().is_null())).to_series() & (chunk[name].list.len() > 0)).any():
        raise InputError(f"Not every row of '{name}' has a probability for each class. Give them all.")
    return spread


def _add_up(vectors: pl.Series) -> bool:
    """As a softmax's outputs do, and several outputs or labels do not."""
    if not isinstance(vectors.dtype, pl.List) or not (
        vectors.dtype.inner.is_float() or vectors.dtype.inner == pl.String
    ):
        return False
    shares = vectors.drop_nulls().cast(pl.List(pl.Float64), strict=False)
    return bool(
        (((shares.list.sum() - 1).abs() < 1e-3) & (shares.list.min() >= 0)).all() and (shares.list.max() < 1).any()
    )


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
