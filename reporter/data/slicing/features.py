"""The features that two tables share, each with bins that mean the same in both."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.numbers import Decimal, DecimalMarks, to_numbers
from reporter.data.parse.values import as_key, is_text
from reporter.data.personal import sensitivity
from reporter.data.slicing.binning import FEW_NUMBERS, MISSING_LABEL, OTHER_LABEL, Binner, is_quantity, to_sortable
from reporter.dataset import Floats
from reporter.deciles import Deciles
from reporter.record.data_summary import Skipped

MOST_CATEGORIES = 50
# Fewer distinct whole numbers are in order, or fill their range, by chance.
_FEWEST_COUNTED = 30
_TIMES = (*names.TIME, *names.STEP)
_ALIKE = {"true": "1", "True": "1", "TRUE": "1", "false": "0", "False": "0", "FALSE": "0", "nan": None, "NaN": None}


class Sampled(NamedTuple):
    """A sample of one table's column."""

    values: pl.Series
    # Of the whole table.
    rows: int
    marks: DecimalMarks
    weights: Floats | None = None


class Feature(NamedTuple):
    kind: Literal["numbers", "categories"]
    # For the reference, and for the rows under review.
    binners: list[Binner]


class _Numbers(Struct, frozen=True):
    decimal: Decimal
    # One table holds single precision, so the other's values are rounded alike.
    single: bool
    deciles: Deciles | None = None

    def numbers(self, values: pl.Series) -> Floats:
        numbers = to_numbers(values, self.decimal)
        return (numbers.cast(pl.Float32).cast(pl.Float64) if self.single else numbers).to_numpy()

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        assert self.deciles
        return pl.Series(self.deciles.find(self.numbers(values)))


class _Categories(Struct, frozen=True):
    keys: list[str]

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        values = to_sortable(values)
        if values.dtype != pl.String:
            return self._by_key(values)
        # Most text is its own key, and this is four times quicker.
        codes = values.cast(pl.Enum(self.keys), strict=False).to_physical().cast(pl.UInt8)
        rest = codes.is_null().arg_true()
        return codes.scatter(rest, self._by_key(values.gather(rest))) if len(rest) else codes

    def _by_key(self, values: pl.Series) -> pl.Series:
        distinct, other = values.unique(), len(self.keys)
        keys = _keys(distinct)
        codes = keys.replace_strict(self.keys, list(range(other)), default=other, return_dtype=pl.UInt8)
        return values.replace_strict(distinct, codes.set(keys.is_null(), other + 1), default=other + 1)


def _keys(values: pl.Series) -> pl.Series:
    """Alike in a CSV file and a frame, and for a truth value and its number."""
    return as_key(values).cast(pl.String).replace(_ALIKE)


def as_feature(reference: Sampled, now: Sampled, declared: Collection[str]) -> Feature | Skipped | Literal["time"]:
    """The column's bins, or why it is no feature. `declared` columns are taken even if they look personal."""
    sides = reference, now
    if why := next(filter(None, (_why_not(side, declared) for side in sides)), None):
        return why
    if any(_is_measured(side.values) for side in sides):
        return _by_deciles(reference, now)
    keys = [_keys(side.values) for side in sides]
    if pl.concat(keys).n_unique() == 1:
        return "constant"
    if any(each.n_unique() > max(len(each) / 2, FEW_NUMBERS) for each in keys):
        return "id-like"
    shares = pl.concat(each.drop_nulls().alias("key").value_counts(normalize=True) for each in keys)
    common = shares.group_by("key").sum().sort(["proportion", "key"], descending=True)["key"].head(MOST_CATEGORIES)
    labels, read = (*common, OTHER_LABEL, MISSING_LABEL), _Categories(common.to_list())
    return Feature("categories", [Binner(side.values.name, labels, read) for side in sides])


def _why_not(side: Sampled, declared: Collection[str]) -> Skipped | Literal["time"] | None:
    values, name = side.values, side.values.name
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration, pl.Time):
        return "unsupported"
    if names.squash(name) not in declared and (why := sensitivity(values)):
        return why
    # Every period has all the hours of the day.
    is_cyclic = names.calendar_unit(name) == "hour" and values.drop_nulls().n_unique() <= 24
    if not is_cyclic and (names.calendar_unit(name) in names.CALENDAR or names.squash(name) in _TIMES):
        return "time"
    if holds_dates(values):
        return "time"
    if (names.is_identifier(name) and values.n_unique() > FEW_NUMBERS) or _counts_rows(side):
        return "id-like"
    too_long = is_text(values) and (values.cast(pl.String).str.len_chars() > limits.TEXT).any()
    return "free-text" if too_long else None


def _counts_rows(side: Sampled) -> bool:
    if not len(side.values) >= _FEWEST_COUNTED or side.values.head(_FEWEST_COUNTED).is_duplicated().any():
        return False
    numbers = to_numbers(side.values).to_numpy()
    if not np.isfinite(numbers).all() or np.any(numbers % 1) or side.values.is_duplicated().any():
        return False
    return bool(np.ptp(numbers) < 1.05 * side.rows or (np.diff(numbers) > 0).all())


def _is_measured(values: pl.Series) -> bool:
    """A few whole numbers are categories."""
    few = values.n_unique() <= FEW_NUMBERS
    if few and is_text(values) and not values.cast(pl.String).str.contains_any([".", ",", "%"]).any():
        return False
    if values.dtype == pl.Boolean or not values.count() or not is_quantity(values):
        return False
    return not few or bool((to_numbers(values).fill_nan(None) % 1).max())


def _by_deciles(reference: Sampled, now: Sampled) -> Feature:
    sides = reference, now
    single = any(side.values.dtype == pl.Float32 for side in sides)
    marks = [side.marks.reader(side.values.name).decimal for side in sides]
    deciles = Deciles.of(_Numbers(marks[0], single).numbers(reference.values), reference.weights)
    labels = (*map(str, range(deciles.bins - 1)), MISSING_LABEL)
    readers = (_Numbers(mark, single, deciles) for mark in marks)
    return Feature(
        "numbers", [Binner(side.values.name, labels, read) for side, read in zip(sides, readers, strict=True)]
    )
