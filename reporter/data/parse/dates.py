"""Dates and times as people write them, read as seconds since 1970."""

import re
from itertools import product
from typing import Literal, get_args

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.column_names import words
from reporter.data.parse.numbers import NumberReader, loose_numbers, numeric_share
from reporter.data.parse.values import Place, as_text, is_text, per_value, quote_value, tidy
from reporter.errors import ChoiceError, InputError

DAY = 86_400
Order = Literal["day-first", "month-first"]
# How numbers stand for dates.
NumericForm = Literal["serial", "s", "ms", "us", "ns", "digits", "month", "week", "quarter"]

_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p")
_PLAIN = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y")
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%b-%Y", "%b-%y", "%G-W%V-%u")
# Polars 1 can panic where a form expects a month's full name, so names are cut to three letters.
_MONTH_NAMES = "January February March April June July August September October November December"
_SHORT_MONTHS = {name: name[:3] for name in _MONTH_NAMES.split()}
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d.%m.%y")
_DAYS = {
    "day-first": (*_PLAIN, *_DAY_FIRST),
    "month-first": (*_PLAIN, *(form.replace("%d", "_").replace("%m", "%d").replace("_", "%m") for form in _DAY_FIRST)),
}
_PER_SECOND: dict[NumericForm, float] = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Spreadsheets' serial days from 1982, digits such as 20241231, and time since 1970 from 1990 on.
_NUMERIC: dict[NumericForm, tuple[float, float]] = {
    "serial": (30_000, 73_000),
    "digits": (19_000_101, 21_001_231),
    **{unit: (6.3e8 * count, 4.1e9 * count) for unit, count in _PER_SECOND.items()},
}
_DIGITS: dict[NumericForm, tuple[str, str]] = {
    "digits": (r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}"),
    "month": (r"^(\d{4})(\d\d)$", "${1}-${2}"),
    "week": (r"^(\d{4})(\d\d)$", "${1}-W${2}"),
    "quarter": (r"^(\d{4})0?(\d)$", "${1}Q${2}"),
}
_SERIAL_1970 = 25_569
# Anything earlier is a two-digit year read as a whole one.
_YEAR_1000 = -30_610_224_000


def _seconds(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Float64) * DAY if moments.dtype == pl.Date else moments.dt.epoch("us") / 1e6


def _prepared(values: pl.Series) -> pl.Series:
    text = tidy(values).str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(r" ?(UTC|Z)$", "+00:00")
    text = text.str.replace(r" ([-+]\d\d:?\d\d)$", "${1}").str.replace_all(", ", " ", literal=True)
    text = text.str.replace(r"^(\d{4})[- ]?[Ww](\d\d?)$", "${1}-W${2}-1").str.replace(
        r"^(\d{4})-?M(\d\d?)$", "${1}-${2}"
    )
    text = text.str.replace_many(_SHORT_MONTHS, ascii_case_insensitive=True)
    quarters = {f"Q{number}": f"-{number * 3 - 2:02}" for number in range(1, 5)}
    return text.str.replace(r"^(\d{4})[- ]?(Q[1-4])$", "${1}${2}").str.replace_many(quarters)


def _from_text(values: pl.Series, order: Order) -> pl.Series:
    if iso := re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])[\d:.]{8,})?", str(values.first())):
        form = f"%Y-%m-%d{iso[1]}%H:%M:%S%.f" if iso[1] else "%Y-%m-%d"
        seconds = _seconds(values.str.to_datetime(form, strict=False, time_unit="us", cache=False))
        if (seconds > _YEAR_1000).sum() == values.count():
            return seconds
    text = _prepared(values)
    seconds = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    rest = text.str.contains(r"\d").arg_true()
    for form in (*(day + clock for day, clock in product(_DAYS[order], _CLOCKS)), *_MONTHS):
        if rest.is_empty():
            break
        read = _seconds(text.gather(rest).str.to_datetime(form, strict=False, time_unit="us", cache=False))
        fits = (read > _YEAR_1000).fill_null(False)
        seconds, rest = seconds.scatter(rest.filter(fits), read.filter(fits)), rest.filter(~fits)
    return seconds


def _numeric_form(values: pl.Series) -> NumericForm | None:
    """How numbers in a column named for dates stand for them, told by their size."""
    said = set(words(values.name))
    if said.isdisjoint(("date", "timestamp", "datetime", "ds", "cutoff")) or numeric_share(values) <= 0.5:
        return None
    numbers = loose_numbers(values).drop_nulls().drop_nans()
    forms = (form for form, (low, high) in _NUMERIC.items() if len(numbers) and numbers.is_between(low, high).all())
    form = next(forms, None)
    if form == "digits" and _from_numbers(numbers, form).has_nulls():
        return None
    return None if form == "serial" and "date" not in said else form


def _from_numbers(numbers: pl.Series, form: NumericForm) -> pl.Series:
    if form in _DIGITS:
        digits = numbers.cast(pl.Int64, strict=False).cast(pl.String).alias("digits")
        return per_value(digits, lambda distinct: _from_text(distinct.str.replace(*_DIGITS[form]), "day-first"))
    if form == "serial":
        return ((numbers - _SERIAL_1970) * DAY).round(3)
    return numbers / _PER_SECOND[form]


def holds_dates(values: pl.Series) -> bool:
    if values.dtype in (pl.Date, pl.Datetime) or _numeric_form(values):
        return True
    if not is_text(values):
        return False
    few = values.drop_nulls().head(20).cast(pl.String)
    if not few.str.contains(r"\d[-/. ]\w+[-/., ]+\d|\d{4}[-/ QWM]|[\w,][-/ ]\d{4}|^[A-Za-z]{3}-\d\d$").any():
        return False
    few = tidy(few).drop_nulls()
    return any(_from_text(few, order).count() * 2 > len(few) for order in ("day-first", "month-first"))


class DateReader(Struct, frozen=True):
    place: Place
    order: Order = "day-first"
    numeric_form: NumericForm | None = None
    # Times are read as their own zone's clocks show them.
    local: bool = False

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        seconds = self.leniently(values, rows)
        if seconds.null_count() > values.null_count() and (bad := seconds.is_null() & tidy(values).is_not_null()).any():
            raise self.place.refusal(values, rows, bad, "is not a date. Write dates as 2024-12-31.")
        return seconds

    def leniently(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        """Null for whatever is not a date."""
        if values.dtype in (pl.Date, pl.Datetime):
            return _seconds(values.dt.replace_time_zone(None) if self.local and values.dtype == pl.Datetime else values)
        if self.numeric_form:
            return _from_numbers(loose_numbers(values).fill_nan(None), self.numeric_form)
        return per_value(as_text(values), self._read_text)

    def _read_text(self, text: pl.Series) -> pl.Series:
        if self.local:
            text = text.str.replace(r"(:\d\d(?:\.\d+)?) ?[-+]\d\d(?::?\d\d)?\s*$", "${1}")
        return _from_text(text, self.order)


def date_reader(values: pl.Series, place: Place, chosen: Order | None, *, local: bool = False) -> DateReader:
    if is_text(values):
        _refuse_days_without_years(values, place)
    if (form := _numeric_form(values)) or chosen or not is_text(values):
        return DateReader(place, chosen or "day-first", form, local)
    text = values.cast(pl.String)
    distinct = text.filter(text.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]")).unique(maintain_order=True)
    day_first, month_first = _from_text(distinct, "day-first"), _from_text(distinct, "month-first")
    # Dots mostly come with the day first, so they raise no doubt.
    differs = (day_first != month_first) & ~distinct.str.contains(r"^\s*\d\d?\.")
    if day_first.count() == month_first.count() and differs.any():
        # Read the right way, dates mostly lie closer together.
        spans = {order: np.ptp(_from_text(distinct, order).drop_nulls().to_numpy()) for order in get_args(Order)}
        raise ChoiceError(
            f"Column {place} has dates such as {quote_value(distinct.filter(differs)[0])}, "
            "which could be read both ways.",
            ({"date_order": order} for order in sorted(spans, key=spans.__getitem__)),
        )
    return DateReader(place, "month-first" if month_first.count() > day_first.count() else "day-first", local=local)


def _refuse_days_without_years(values: pl.Series, place: Place) -> None:
    """Jan-23 is a month, unless Jan-24 comes next."""
    if not re.fullmatch(r"[A-Za-z]+-\d\d", str(values.drop_nulls().first())):
        return
    distinct = values.cast(pl.String).drop_nulls().unique(maintain_order=True)
    months = distinct.str.head(3)
    if 2 * (months == months.shift()).sum() >= len(months):
        raise InputError(
            f"Column {place} has dates such as {quote_value(distinct[0])}, a day or a year. Write 2024-12-31."
        )


def _digits_form(values: pl.Series, place: Place, named: str) -> NumericForm | None:
    """202401 follows 202312, so such numbers do not count steps."""
    numbers = loose_numbers(values).drop_nulls().drop_nans().unique()
    unit: NumericForm = "week" if "week" in named.lower() else "quarter" if "quarter" in named.lower() else "month"
    forms: list[tuple[NumericForm, int]] = [("digits", 10_000), (unit, 100), (unit, 10)]
    for form, scale in forms if unit == "quarter" else forms[:2]:
        if len(numbers) and (numbers.is_between(1900 * scale, 2100 * scale) & (numbers % 1 == 0)).all():
            if not _from_numbers(numbers, form).has_nulls():
                return form
            if scale == 100 and (numbers % 100 <= 53).all() and (numbers // 100).n_unique() > 1:
                raise InputError(f"Column {place} seems to hold years and weeks. Write them as 2024-W52, or as dates.")
    return None


def time_reader(values: pl.Series, place: Place, chosen: Order | None, named: str) -> DateReader | NumberReader:
    """A reader of dates, or of numbers that count steps. `named` is the time column, which a cutoff is like."""
    if not holds_dates(values) and numeric_share(values) > 0.5:
        form = _digits_form(values, place, named)
        return DateReader(place, numeric_form=form) if form else NumberReader(place)
    return date_reader(values, place, chosen)
