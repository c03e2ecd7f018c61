"""Groups rows by a column: by its values, by ranges of numbers, or by periods."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.engine.table import ROW, Table, distinct_values
from reporter.data.parse.dates import date_reader, holds_dates
from reporter.data.parse.labels import natural_key
from reporter.data.parse.numbers import DecimalMarks, numeric_share
from reporter.data.parse.values import Place, as_key, as_text, is_text
from reporter.data.schema.casting import Reader
from reporter.dataset import Floats
from reporter.options import Options

MISSING_LABEL, OTHER_LABEL = "∅", "…"
# Numbers with more values than this are binned.
FEW_NUMBERS = 24
_SPELLINGS = {"true": "True", "false": "False", "nan": MISSING_LABEL, "": MISSING_LABEL}
_WORDS = re.compile(r"[^\W\d_]{2,}([ _/-]+[^\W\d_]+)*")
_BINS, _COMPARED = 5, 12
_MOST_PERIODS = 24
# The years 100 and 9999, in seconds. Databases write 0001-01-01 and 9999-12-31 for no date.
_FIRST_DATE, _LAST_DATE = -59_011_459_200, 253_370_764_800


class Binner(Struct, frozen=True):
    column: str
    labels: tuple[str, ...]
    # A chunk's values and row numbers to indexes into the labels.
    read: Reader


class _Values(Struct, frozen=True):
    labels: tuple[str, ...]
    # As the column holds them.
    known: pl.Series
    codes: pl.Series

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        values, missing = to_sortable(values), len(self.labels) - 1
        other = max(missing - 1, 0)
        if len(self.known) <= _COMPARED and values.dtype == self.known.dtype != pl.String and not values.has_nulls():
            # For a few numbers this is several times quicker than a lookup.
            found = np.full(len(values), other, np.int8)
            for at, code in enumerate(self.codes):
                found += (values == self.known.slice(at, 1)).to_numpy() * np.int8(code - other)
            return pl.Series(found.view(np.uint8))
        codes = values.replace_strict(self.known, self.codes, default=other, return_dtype=self.codes.dtype)
        return codes.set(values.is_null(), missing) if values.has_nulls() else codes


class _Ranges(Struct, frozen=True):
    read: Reader
    edges: Floats

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        numbers = self.read(values, rows).to_numpy()
        # For a few edges this is several times quicker than a search.
        codes = np.zeros(len(numbers), np.uint8)
        for edge in self.edges:
            codes += numbers >= edge
        codes[np.isnan(numbers)] = len(self.edges) + 1
        return pl.Series(codes)


def to_sortable(values: pl.Series) -> pl.Series:
    """The values in a type that can be sorted and looked up."""
    is_plain = values.dtype.is_numeric() or values.dtype == pl.Boolean
    return values if is_plain else as_text(values)


def value_labels(values: pl.Series) -> list[str]:
    keys = (re.sub(r" 00:00:00(\.0+)?$", "", key or "") for key in as_key(values))
    return [_SPELLINGS.get(key.lower(), key) for key in keys]


def _one_spelling(labels: Sequence[str]) -> list[str]:
    """Words that differ only in case are one value. In a code, such as "a", "aB" or "x7Q", the case may count."""
    words = {label for label in labels if _WORDS.fullmatch(label) and _is_usual_case(label)}
    # The last one stays: capitalised if there is one, else lower case.
    usual = {
        word.lower(): word for word in sorted(words, key=lambda word: (not word.isupper(), not word.islower(), word))
    }
    return [usual[label.lower()] if label in words else label for label in labels]


def _is_usual_case(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())


def bin_by_values(column: str, values: pl.Series, *, pooled: bool) -> Binner:
    """A group for each value. `pooled` gathers any other value under one label."""
    values = to_sortable(values.drop_nulls())
    spelt, last = _one_spelling(value_labels(values)), (OTHER_LABEL, MISSING_LABEL) if pooled else (MISSING_LABEL,)
    labels = (*sorted(set(spelt) - set(last), key=natural_key), *last)
    code = {label: at for at, label in enumerate(labels)}
    codes = pl.Series([code[each] for each in spelt], dtype=pl.UInt8 if len(labels) < 256 else pl.UInt16)
    return Binner(column, labels, _Values(labels, values, codes))


def bin_by_ranges(column: str, numbers: Floats, read: Reader) -> Binner:
    edges = _edges(np.sort(numbers[np.isfinite(numbers)]))
    shown = [f"{edge:.12g}".replace("-", "−", edge < 0) for edge in edges]
    middle = (f"{low}{' – ' if low[0] == '−' else '–'}{high}" for low, high in pairwise(shown))
    return Binner(column, (f"< {shown[0]}", *middle, f"≥ {shown[-1]}", MISSING_LABEL), _Ranges(read, np.array(edges)))


def _edges(ordered: Floats) -> list[float]:
    """Quantiles, each with as few digits as leave the groups' sizes nearly as they are."""
    if not len(ordered):
        return [0.0]
    above = ordered[np.searchsorted(ordered, ordered[0], "right") :]
    cuts = np.maximum(ordered[len(ordered) * np.arange(1, _BINS) // _BINS], above[0] if len(above) else ordered[0])
    edges = {}
    for cut in np.unique(cuts).tolist():
        choices = [*([0.0] if ordered[0] < 0 else []), *(float(f"{cut:.{digits}g}") for digits in range(1, 13))]
        below = np.searchsorted(ordered, [*choices, cut])
        close = np.flatnonzero((np.abs(below[:-1] - below[-1]) <= 0.04 * len(ordered)) & (below[:-1] > 0))
        best = close[0] if len(close) else len(choices) - 1
        edges[below[best]] = choices[best]
    return sorted(set(edges.values()))


def bin_by_periods(column: str, first: float, last: float, read: Reader) -> Binner:
    """The shortest of hours, days, weeks, months, quarters, years and decades that gives few enough groups."""
    ends = (pl.Series([first, last]) * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
    periods = (("1h", 3_600), ("1d", 86_400), ("1w", 6e5), ("1mo", 2.6e6), ("1q", 7.8e6), ("1y", 3.1e7), ("10y", 3.1e8))
    every = next((every for every, seconds in periods if (last - first) / seconds < _MOST_PERIODS), "100y")
    start, stop = ends.dt.truncate(every)
    starts = pl.datetime_range(start, stop, every, time_unit="us", eager=True)
    forms = {"1h": "%Y-%m-%d %H:00", "1d": "%Y-%m-%d", "1w": "%G-W%V", "1mo": "%Y-%m", "1q": "%Y-Q%q", "1y": "%Y"}
    labels = starts.dt.strftime(forms.get(every, "%Y–"))
    return Binner(column, (*labels, MISSING_LABEL), _Ranges(read, (starts.dt.epoch("us") / 1e6).to_numpy()[1:]))


def is_quantity(values: pl.Series) -> bool:
    """Numbers that are many, and not codes such as 007 or a store's id."""
    if names.is_identifier(values.name) or numeric_share(values) < 0.95:
        return False
    return not (is_text(values) and values.head(2_000).cast(pl.String).str.contains(r"^0\d+$").any())


def bin_dates(table: Table, values: pl.Series, read: Reader) -> Binner:
    column, read = values.name, partial(_real_dates, read)

    def span(chunk: pl.DataFrame) -> tuple[float, float]:
        seconds = read(chunk[column], chunk[ROW]).drop_nulls().to_numpy()
        return seconds.min(initial=np.inf), seconds.max(initial=-np.inf)

    first, last = table.map_reduce(
        [ROW, column], span, lambda one, other: (min(one[0], other[0]), max(one[1], other[1]))
    )
    return bin_by_periods(column, first, last, read) if first <= last else bin_by_periods(column, 0, 0, read)


def _real_dates(read: Reader, values: pl.Series, rows: pl.Series) -> pl.Series:
    seconds = read(values, rows)
    return seconds.set(~seconds.is_between(_FIRST_DATE, _LAST_DATE, "left").fill_null(False), None)


def bin_declared_slice(
    table: Table, sample: pl.DataFrame, column: str, options: Options, marks: DecimalMarks, role: str = "slice"
) -> Binner:
    """Groups that cover every row of the table, not only the sample's."""
    place, values = Place(table.name, column), sample[column]
    if holds_dates(values) and values.count():
        return bin_dates(table, values, date_reader(values, place, options.date_order, local=True))
    quantity = is_quantity(values)
    if not (quantity and values.n_unique() > FEW_NUMBERS + 1):
        every = distinct_values(table, column, limits.SLICE_VALUES, to_sortable)
        if not quantity or len(every) <= FEW_NUMBERS:
            limits.check_limit(len(every), limits.SLICE_VALUES, f"values in the {role} {place}", "Group them first.")
            longest = max(map(len, value_labels(every)), default=0)
            limits.check_limit(longest, limits.TEXT, f"characters in a value of {place}", "Slice by another column.")
            return bin_by_values(column, every, pooled=False)
    read = marks.reader(column)
    return bin_by_ranges(column, read(values, sample[ROW]).to_numpy(), read)


def make_group_coder(binners: Sequence[tuple[str, Binner]]) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Work for Table.derive, which makes a column of codes under each name."""

    def work(chunk: pl.DataFrame) -> pl.DataFrame:
        rows = chunk[ROW]
        return pl.DataFrame([binner.read(chunk[binner.column], rows).alias(name) for name, binner in binners])

    return work
