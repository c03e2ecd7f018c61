"""Tables that are already in memory: frames of any library, arrays and lists."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Context, Decimal, localcontext
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from reporter.data import limits
from reporter.data.column_names import is_about_results
from reporter.data.io.indexes import aligned
from reporter.data.parse.columns import rename_columns
from reporter.errors import InputError

_MIXED = (TypeError, ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError)
# The digits that Polars' decimals hold.
_DECIMAL_DIGITS = 38


def to_frame(table: Any, name: str) -> pl.DataFrame:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, Mapping):
        return from_columns(aligned(table).items(), name)
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return from_columns(_pandas_columns(table), name)
    if isinstance(table, np.ndarray):
        return from_columns(array_columns(table, "y"), name)
    if isinstance(table, list | tuple) and table and all(isinstance(record, Mapping) for record in table):
        keys = dict.fromkeys(key for record in table for key in record)
        return from_columns(((key, [record.get(key) for record in table]) for key in keys), name)
    if isinstance(table, list | tuple | pl.Series) or hasattr(table, "iloc"):
        return from_columns([("y", table)], name)
    if isinstance(table, pl.DataFrame) or hasattr(table, "__arrow_c_stream__"):
        frame = pl.DataFrame(table)
        frame = frame.with_columns(
            _from_list(each.to_list()).alias(each.name) for each in frame if each.dtype == pl.Object
        )
        return rename_columns(frame, frame.columns)
    raise InputError(
        f"A value of type {type(table).__name__} is not a table. "
        "Give a path, a pandas, Polars, Arrow or Spark frame, or a mapping of columns."
    )


def array_columns(array: np.ndarray, title: str) -> list[tuple[str, Any]]:
    if array.dtype.names:
        return [(field, array[field]) for field in array.dtype.names]
    if array.ndim == 2 and array.shape[1] > 1:
        limits.check_columns(array.shape[1])
        return [(str(at), array[:, at]) for at in range(array.shape[1])]
    return [(title, array)]


def of_one_length(arrays: dict[str, Any]) -> list[tuple[str, Any]]:
    """The arrays that are columns, without what else was saved beside them, such as the classes' names."""
    length = next((len(values) for name, values in arrays.items() if is_about_results(name)), None)
    return [
        (name, values) for name, values in arrays.items() if length in (None, len(values)) or is_about_results(name)
    ]


def from_columns(columns: Iterable[tuple[Any, Any]], name: str) -> pl.DataFrame:
    columns = list(islice(columns, limits.COLUMNS + 1))
    limits.check_columns(len(columns))
    titled = [(str(title), _series(values)) for title, values in columns]
    if len({len(values) for _, values in titled}) > 1:
        lengths = ", ".join(f"'{title}' has {len(values):,}" for title, values in titled[:6])
        raise InputError(f"The columns of {name} differ in length: {lengths}. Give one value per row in each.")
    frame = pl.DataFrame({str(at): values for at, (_, values) in enumerate(titled)})
    return rename_columns(frame, [title for title, _ in titled])


def _pandas_columns(frame: Any) -> list[tuple[Any, Any]]:
    """With the index, where it is named or holds dates."""
    columns = [(title, frame.iloc[:, at]) for at, title in enumerate(frame.columns)]
    for at, title in enumerate(frame.index.names):
        level = frame.index.get_level_values(at)
        title = title or ("date" if level.dtype.kind == "M" else None)
        if title and title not in frame.columns:
            columns.append((title, level.to_series()))
    return columns


def _series(values: Any) -> pl.Series:
    if hasattr(values, "iloc") and values.ndim == 1:
        return _from_pandas(values)
    if not isinstance(values, list | tuple | range | pl.Series) and not hasattr(values, "__arrow_c_stream__"):
        values = np.atleast_1d(values)
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        # Polars 1 would read what lies under the mask.
        masked = np.ma.getmaskarray(values).any(axis=tuple(range(1, values.ndim)))
        return pl.select(pl.when(pl.Series(np.ravel(~masked))).then(_series(np.asarray(values)))).to_series()
    if isinstance(values, np.ndarray):
        values = values.astype(str) if values.dtype.kind == "S" else values
        values = values.astype("M8[us]") if values.dtype.kind == "M" else values
        values = values.astype("m8[us]") if values.dtype.kind == "m" else values
        values = values.astype(float) if values.dtype == np.longdouble else values
        values = values.tolist() if values.dtype.kind in "OcV" else values
    return _from_list(list(values)) if isinstance(values, list | tuple) else pl.Series(values)


def _from_pandas(values: Any) -> pl.Series:
    if str(values.dtype).startswith("period"):
        values = values.dt.to_timestamp()
    held = getattr(values.dtype, "categories", values).dtype
    is_plain = held.kind in "biufMm" and held != np.longdouble
    if is_plain or str(held).startswith("str") or str(held).endswith("[pyarrow]") or _are_strings(values):
        try:
            return pl.Series(values)
        except _MIXED:
            pass
    # pandas compares a decimal with itself, at which a signalling NaN would raise.
    with localcontext(Context(traps=[])):
        return _from_list(values.astype(object).where(values.notna(), None).tolist())


def _are_strings(values: Any) -> bool:
    return hasattr(values, "cat") and values.cat.categories.inferred_type == "string"


def _from_list(values: list[Any]) -> pl.Series:
    """Values of mixed kinds become text, as a CSV file would hold them."""
    kinds = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, np.longdouble) for kind in kinds) or (Decimal in kinds and not _fit_decimals(values)):
        return _from_list([_as_float(value) for value in values])
    if any(issubclass(kind, np.generic | np.ndarray) for kind in kinds - {np.clongdouble}):
        return _from_list([value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in values])
    try:
        if kinds == {int, float}:
            return pl.Series(values, dtype=pl.Float64)
        if len(kinds) <= 1 and dict not in kinds and "Object" not in str((series := pl.Series(values)).dtype):
            return series
    except (*_MIXED, pl.exceptions.PanicException):
        pass
    return pl.Series([_as_text(value) for value in values], dtype=pl.String)


def _fit_decimals(values: list[Any]) -> bool:
    numbers = [value for value in values if isinstance(value, Decimal)]
    if not all(number.is_finite() for number in numbers):
        return False
    places = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
    return max(0, *(number.adjusted() for number in numbers)) + places < _DECIMAL_DIGITS


def _as_float(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_nan():
        return None
    return float(value) if isinstance(value, Decimal | np.longdouble) else value


def _as_text(value: Any) -> str | None:
    # What cannot even be compared or printed is missing.
    with suppress(Exception):
        if not (value is None or (value != value) is True or type(value).__name__ == "NAType"):
            # A lone surrogate is no text that can be stored.
            return str(value).encode(errors="replace").decode()
    return None


def frame_digest(frame: pl.DataFrame) -> str:
    """SHA-256 over each column's name, missing rows and values."""
    digest = hashlib.sha256()
    for column in frame:
        digest.update(f"{column.name}\0{len(column)}\0{column.null_count()}\0".encode())
        digest.update(column.is_null().arg_true().to_numpy().astype("<u8").data)
        values = column.drop_nulls()
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            digest.update(repr(values.to_list()).encode())
        elif values.dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32):
            digest.update(np.ascontiguousarray(values.to_numpy()).data)
        else:
            text = (values.to_physical() if values.dtype.is_temporal() else values).cast(pl.String)
            digest.update(text.implode().list.join("\0").item().encode())
    return digest.hexdigest()
