"""What all kinds of cell share: being missing, being named in a message, and being read once per distinct value."""

import shlex
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.parse.columns import as_vectors
from reporter.errors import InputError

# Folded to lower case. As a class, "NA" and "None" can be real: see labels.py.
MISSING = [
    *(
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "-nan",
        "null",
        "none",
        "nil",
        "<na>",
        "nat",
        "missing",
        "-",
        "--",
        "–",
        "—",
        "?",
    ),
    *("\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]


class Place(Struct, frozen=True):
    """A column, as messages name it."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"'{self.column}' in {self.table}"

    def refusal(self, values: pl.Series, rows: pl.Series, bad: pl.Series, complaint: str) -> InputError:
        """The error for the first bad row."""
        at = bad.arg_true()[0]
        return InputError(f"Column {self}, row {rows[at]:,}: {quote_value(values[at])} {complaint}")


def quote_value(value: Any) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def format_list(values: Iterable[Any], most: int = 8) -> str:
    every = list(values)
    return ", ".join(map(quote_value, every[:most])) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def format_flag(flag: str, value: str) -> str:
    """A flag as it would be typed in a shell."""
    return f"{flag} {shlex.quote(value)}"


def is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested() or values.dtype == pl.Object:
        return pl.Series(values.name, [None if each is None else str(each) for each in values.to_list()], pl.String)
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    return values.dt.to_string("polars") if values.dtype == pl.Duration else values.cast(pl.String)


def tidy(values: pl.Series) -> pl.Series:
    """Text without outer spaces or look-alike characters, and null where it says that it is missing."""
    text = as_text(values).to_frame().select(pl.first().str.normalize("NFKC").str.strip_chars())
    return text.select(pl.when(~pl.first().str.to_lowercase().is_in(MISSING)).then(pl.first())).to_series()


def unwrap_values(values: pl.Series, place: Place) -> pl.Series:
    """One value in each row: a list of one, as Keras gives, is unwrapped."""
    vectors = as_vectors(values.head(50) if values.dtype == pl.String else values)
    if vectors is None:
        if values.dtype.is_nested() or values.dtype == pl.Object:
            raise InputError(f"Column {place} holds neither numbers nor labels. Choose another column.")
        return values
    vectors = as_vectors(values)
    if vectors is None or (vectors.list.len() != 1).any():
        raise InputError(
            f"Column {place} holds several values in a row. For several outputs or labels, the actuals and the "
            "predictions must both be lists, and the task multioutput or multilabel."
        )
    first = vectors.list.first().alias(values.name)
    return first.str.strip_chars("'\"") if values.dtype == pl.String else unwrap_values(first, place)


def per_value(values: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`read(values)`, done once for each run or each distinct value where they repeat."""
    head = values.head(2_000)
    if len(values) < 2_000 or head.n_unique() > 1_500:
        return read(values)
    if head.rle().len() < 400:
        runs = values.rle()
        ends = runs.struct.field("len").to_numpy()
        # Indexing is several times quicker than `gather`, which plans a query.
        return read(runs.struct.field("value"))[np.arange(len(runs), dtype=np.uint32).repeat(ends)]
    distinct = values.unique()
    result = read(distinct)
    at = values.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return result.gather(at)


def as_key(values: pl.Series) -> pl.Series:
    """Text that is the same for 7, 7.0 and ' 7', and keeps 007 apart."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
    text = as_text(values)
    if values.dtype.is_integer() or not text.str.contains(r"[^A-Za-z0-9_-]|^$").any():
        return text
    key = pl.first().str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC")
    key = key.str.replace(r"^(?:-(0)|(-?\d+))(?:\.0+|,00?)$", "${1}${2}")
    return text.to_frame().select(key).select(pl.when(pl.first() != "").then(pl.first())).to_series()
