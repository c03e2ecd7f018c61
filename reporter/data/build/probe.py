"""Reads a table, or looks for predictions in it, outside any evaluation."""

import operator
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from reporter.data.engine.table import ROW
from reporter.data.io.files import open_table, separate_tables, several_tables_error
from reporter.data.parse.numbers import DecimalMarks, loose_numbers
from reporter.data.parse.values import is_text, tidy
from reporter.data.schema.infer import has_predictions
from reporter.errors import InputError
from reporter.options import Options
from reporter.source import Source

# Files opened in search of predictions.
_MOST_TRIED = 50


def read_frame(table: Any, options: Options) -> pl.DataFrame:
    """Any file or frame, in memory. Columns of text that are all numbers or truths get that type."""
    opened = open_table(table, options, spread=False)
    columns = [name for name in opened.table.columns if name != ROW]
    frame = pl.concat(opened.table.map_reduce(columns, lambda chunk: [chunk], operator.add))
    if not opened.untyped:
        return frame
    marks = DecimalMarks(opened.sample.to_dict(), opened.table.name, options.decimal, opened.semicolons)
    return pl.DataFrame([_typed(values, marks) if is_text(values) else values for values in frame])


def _typed(values: pl.Series, marks: DecimalMarks) -> pl.Series:
    text = tidy(values)
    if not text.count() or text.str.contains(r"^0\d").any():
        return values
    if text.str.to_lowercase().is_in(["true", "false"]).all():
        return text.str.to_lowercase() == "true"
    if (integers := text.cast(pl.Int64, strict=False)).count() == text.count():
        return integers
    if loose_numbers(text).count() < text.count():
        return values
    return marks.reader(values.name)(values, pl.int_range(1, len(values) + 1, eager=True)).alias(values.name)


def looks_like_predictions(table: Any, options: Options) -> bool:
    """Whether the table holds predictions. One with several readings does, so that its user is asked to choose."""
    try:
        opened = open_table(table, options)
    except InputError:
        return False
    return has_predictions(opened, options)


def select_predictions_file(source: Source, options: Options) -> Source:
    """The source or, for a folder of different tables, the one among them that holds predictions."""
    if not (files := separate_tables(source.table)):
        return source
    folder = Path(source.table).expanduser()
    likely = [file for file in files if looks_like_predictions(file, options)] if len(files) <= _MOST_TRIED else []
    if len(likely) != 1:
        raise several_tables_error(folder, likely or files)
    return replace(source, table=likely[0], file=f"{source.file}/{likely[0].relative_to(folder).as_posix()}")
