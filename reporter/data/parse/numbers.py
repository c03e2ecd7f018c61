"""Numbers as people and spreadsheets write them."""

from typing import Literal

import polars as pl
from msgspec import Struct

from reporter.data.parse.values import Place, is_text, quote_value, tidy, unwrap_values
from reporter.errors import ChoiceError

Decimal = Literal["point", "comma"]
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (r"\.", ","), "comma": (",", r"\.")}
_SURELY_POINT = r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$"
_PEEK = 2_000


def _pattern(decimal: Decimal) -> str:
    mark, thousands = _MARKS[decimal]
    integer = rf"(\d+|[1-9]\d{{0,2}}(({thousands}\d{{2,3}})*{thousands}\d{{3}}|([ ']\d{{3}})+))"
    return rf"^[-+]?({integer}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"


def _bare(text: pl.Series) -> pl.Series:
    """Without currency and percent signs, and with an ordinary minus in front."""
    text = text.str.replace_all("[−–]", "-").str.replace_all("’", "'").str.replace(r"\s*[$€£¥₫%]\s*", "")
    return text.str.replace(r"^\((.*)\)$", "-${1}").str.replace(r"^([^-]+)-$", "-${1}")


def _from_text(values: pl.Series, decimal: Decimal) -> pl.Series:
    text = tidy(values)
    bare = _bare(text)
    plain = bare.str.replace_all(rf"[ ']|{_MARKS[decimal][1]}", "").str.replace(",", ".")
    words = text.str.to_lowercase().replace({"true": "1", "false": "0", "∞": "inf", "-∞": "-inf"})
    words = words.set(words.str.contains(r"[.,]").fill_null(False), None)
    numbers = plain.zip_with(bare.str.contains(_pattern(decimal)).fill_null(False), words).cast(
        pl.Float64, strict=False
    )
    return (numbers / 100).zip_with(text.str.ends_with("%").fill_null(False), numbers)


def to_numbers(values: pl.Series, decimal: Decimal = "point") -> pl.Series:
    """Floats, and null for whatever is not a number."""
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values.cast(pl.Float64)
    if not is_text(values):
        return pl.repeat(None, len(values), dtype=pl.Float64, eager=True)
    text = values.cast(pl.String)
    # The usual spelling takes the quick way, and only the rest the careful one.
    quick = text if decimal == "point" else text.str.replace_many([".", ","], ["?", "."])
    numbers = quick.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        rest = (numbers.is_null() & text.is_not_null()).arg_true()
        numbers = numbers.scatter(rest, _from_text(text.gather(rest), decimal))
    return numbers


def loose_numbers(values: pl.Series) -> pl.Series:
    """With either decimal mark: good enough to tell what a column is, never to evaluate it."""
    numbers = to_numbers(values)
    return numbers.fill_null(to_numbers(values, "comma")) if numbers.null_count() > values.null_count() else numbers


def numeric_share(values: pl.Series) -> float:
    """Of the values that are not missing, the share that are numbers with either decimal mark."""
    if not is_text(values):
        return float(values.dtype.is_numeric() or values.dtype == pl.Boolean)
    text = values.drop_nulls().gather_every(1 + len(values) // _PEEK).cast(pl.String)
    if len(text) and not text.cast(pl.Float64, strict=False).has_nulls():
        return 1.0
    if not text.str.contains(r"(?i)\d|true|false|inf").any():
        return 0.0
    text = tidy(text).drop_nulls()
    return loose_numbers(text).count() / max(len(text), 1)


class NumberReader(Struct, frozen=True):
    place: Place
    decimal: Decimal = "point"

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        values = unwrap_values(values, self.place)
        numbers = to_numbers(values, self.decimal)
        if numbers.null_count() > values.null_count():
            unread = numbers.is_null()
            bad = tidy(values.filter(unread)).is_not_null()
            if bad.any():
                other = "comma" if self.decimal == "point" else "point"
                fits = to_numbers(values.filter(unread).filter(bad).head(1), other).is_not_null().all()  # type: ignore[arg-type]
                cure = f"The column's decimal mark is the {self.decimal}: use one mark throughout." if fits else ""
                complaint = f"is not a number. {cure or 'Correct it, or empty the cell to leave the row out.'}"
                raise self.place.refusal(values.filter(unread), rows.filter(unread), bad, complaint)
        return numbers


class DecimalMarks:
    """Tells each column's decimal mark from its own values, else from the rest of the table."""

    def __init__(self, columns: dict[str, pl.Series], table: str, chosen: Decimal | None, semicolons: bool) -> None:
        self.columns, self.table, self.chosen, self.semicolons = columns, table, chosen, semicolons
        self._evidence: dict[str, tuple[Decimal | None, str | None]] = {}

    def including(self, sample: pl.DataFrame) -> "DecimalMarks":
        """For a table that has gained columns by a join."""
        return DecimalMarks({**self.columns, **sample.to_dict()}, self.table, self.chosen, self.semicolons)

    def reader(self, column: str) -> NumberReader:
        place = Place(self.table, column)
        mark, doubtful = self._of(column)
        if self.chosen or mark or doubtful is None:
            return NumberReader(place, self.chosen or mark or "point")
        elsewhere = {self._of(other)[0] for other in list(self.columns)[:50]} - {None}
        if len(elsewhere) == 1:
            return NumberReader(place, elsewhere.pop() or "point")
        if "," in doubtful or self.semicolons:
            raise ChoiceError(
                f"Column {place} has values such as {quote_value(doubtful)}, where the mark could set off decimals or "
                "thousands.",
                ({"decimal": mark} for mark in (("comma", "point") if self.semicolons else ("point", "comma"))),
            )
        return NumberReader(place)

    def _of(self, column: str) -> tuple[Decimal | None, str | None]:
        """The mark that the values prove, or else one that could be read both ways."""
        if column not in self._evidence:
            self._evidence[column] = _evidence(self.columns[column])
        return self._evidence[column]


def _evidence(values: pl.Series) -> tuple[Decimal | None, str | None]:
    if not is_text(values):
        return None, None
    text = values.cast(pl.String)
    if not text.str.contains(",", literal=True).any() and text.head(200).str.contains(_SURELY_POINT).any():
        return "point", None
    marked = text.filter(text.str.contains(r"[.,]\d"))
    for part in (marked.head(50), marked) if len(marked) else ():
        bare = _bare(tidy(part))
        point, comma = bare.str.contains(_pattern("point")), bare.str.contains(_pattern("comma"))
        points, commas = (point & ~comma).sum(), (comma & ~point).sum()
        if points or commas:
            return "point" if points >= commas else "comma", None
    return None, next(iter(marked.filter(point & comma)), None) if len(marked) else None
