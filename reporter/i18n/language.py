"""Texts, numbers and dates in one language."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from babel.lists import format_list
from babel.numbers import format_compact_decimal, get_currency_precision, get_decimal_symbol
from jinja2 import FunctionLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reporter._jinja_cache import compiled_cache
from reporter.config import read_toml
from reporter.errors import InputError
from reporter.record.measure import MetricInfo

TEMPLATES = Path(str(files("reporter.templates").joinpath("text"))).parent
NO_VALUE = "—"
FILTERS = (
    "number",
    "exact",
    "count",
    "counted",
    "plural",
    "percent",
    "amount",
    "money",
    "metric",
    "p_value",
    "date",
    "join",
)
# A half rounds away from zero, on whichever side of it floating point has put the value.
_HALF_UP = 1 + 2e-15
_SPACES = re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")
# Where formal writing differs from CLDR's long form.
_FORMAL_DATES = {"vi": "'ngày' d 'tháng' M 'năm' y"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def template_folders(folder: Path | str | None) -> list[Path]:
    """The built-in templates, then the user's, which override them."""
    return [TEMPLATES, Path(folder)] if folder else [TEMPLATES]


def languages(folder: Path | str | None = None) -> list[str]:
    return sorted({path.parent.name for root in template_folders(folder) for path in root.glob("text/*/*.toml")})


class Translator:
    """A text's key is "file.table.name" under text/CODE/. What a language lacks is taken from English."""

    def __init__(self, code: str, folder: Path | str | None = None) -> None:
        if code not in (known := languages(folder)):
            raise InputError(f"There are no texts in the language '{code}'. Give --lang one of: {', '.join(known)}.")
        try:
            self.locale = Locale.parse(code.replace("-", "_"))
        except (ValueError, UnknownLocaleError):
            raise InputError(f"'{code}' is not a language code. Name the folder text/{code} like 'de'.") from None
        self.code, self.folder = code, folder
        self._point = get_decimal_symbol(self.locale)
        # Babel takes several times as long as Python's own formatting, and a report repeats its numbers.
        self._grouped = lru_cache(4096)(partial(self.locale.decimal_formats[None].apply, locale=self.locale))
        percents = self.locale.percent_formats[None]
        self._before_percent, self._after_percent = percents.prefix[0], percents.suffix[0]
        self._environments: dict[str, ImmutableSandboxedEnvironment] = {}
        self._files: dict[tuple[str, str], dict[str, tuple[str, Path]]] = {}

    def has(self, key: str) -> bool:
        """Whether this very language has the text."""
        return key in self._file(self.code, key)

    def first_known(self, keys: Sequence[str]) -> str | None:
        """The first of the keys that this language has, or else the first that English has."""
        return next((key for code in (self.code, "en") for key in keys if key in self._file(code, key)), None)

    def text(self, key: str, /, **values: Any) -> str:
        written_in = self.code if self.has(key) else "en"
        found = self._file(written_in, key).get(key)
        if found is None:
            raise InputError(f"There is no text '{key}'. Add it under text/{self.code}/ in your template folder.")
        source, path = found
        try:
            return self.fill(source, written_in, **values)
        except Exception as error:  # an expression in a user's text can raise anything
            raise InputError(f"{path}: the text '{key}' failed: {error}. Correct it.") from error

    def fill(self, source: str, written_in: str | None = None, /, **values: Any) -> str:
        """A Jinja string as one line of plain text. The values are never read as templates."""
        if "{" in source:
            source = self._environment(written_in or self.code).get_template(source).render(values)
        return _SPACES.sub(" ", source).strip(" ")

    @property
    def environment(self) -> ImmutableSandboxedEnvironment:
        """A template's name is its source."""
        return self._environment(self.code)

    def _environment(self, written_in: str) -> ImmutableSandboxedEnvironment:
        if written_in not in self._environments:
            environment = ImmutableSandboxedEnvironment(
                loader=FunctionLoader(str),
                bytecode_cache=compiled_cache("text"),
                undefined=StrictUndefined,
                optimized=False,
            )
            environment.filters.update({name: getattr(self, name) for name in FILTERS})
            if written_in == "en":  # borrowed English takes this language's numbers, but keeps its own plurals
                plural = partial(_plural, "en")
                environment.filters.update(plural=plural, counted=partial(self._counted, plural))
            self._environments[written_in] = environment
        return self._environments[written_in]

    def _file(self, code: str, key: str) -> dict[str, tuple[str, Path]]:
        name = key.partition(".")[0]
        if (code, name) not in self._files:
            paths = [root / "text" / code / f"{name}.toml" for root in template_folders(self.folder)]
            self._files[code, name] = {
                key: (source, path) for path in paths if path.is_file() for key, source in _flat(name, read_toml(path))
            }
        return self._files[code, name]

    def number(self, value: float | None, digits: int = 3) -> str:
        """With `digits` significant digits, or fewer if that is exact. Only 1 is shown as 1."""
        if value is None:
            return NO_VALUE
        if value == 0:
            return "0"
        value *= _HALF_UP if abs(value) < 1e300 else 1
        while digits < 9 and abs(value) < 1 - 1e-12 and abs(float(f"{value:.{digits}g}")) == 1:
            digits += 1
        mantissa, power = f"{value:.{digits - 1}e}".split("e")
        exponent, rounded = int(power), float(f"{mantissa}e{power}")
        exact = abs(rounded - value) <= 1e-14 * abs(value)
        if not -5 < exponent < 15:
            return f"{self._localised(mantissa, exact)}{self.power_of_ten(exponent)}"
        if exponent >= 6 and digits <= min(exponent - 1, 6):
            words = format_compact_decimal(rounded, format_type="long", locale=self.locale, fraction_digits=digits)
            return words.replace("-", "−")
        return self._localised(f"{value:.{max(0, digits - 1 - exponent)}f}", exact)

    def exact(self, value: float) -> str:
        """With every digit that it takes to give the same number again, as a threshold must."""
        return self._localised(f"{Decimal(repr(value)).normalize():f}")

    def power_of_ten(self, exponent: int) -> str:
        return f"×10{str(exponent).translate(_RAISED)}"

    def count(self, value: float | None) -> str:
        """In full. A sum of weights need not be whole."""
        if value is None or value != round(value):
            return self.number(value)
        return self._localised(str(round(value)))

    def counted(self, value: float, one: str, several: str | None = None) -> str:
        """Such as "1 row" and "1,200 rows"."""
        return self._counted(self.plural, value, one, several)

    def _counted(self, plural: Callable[..., str], value: float, one: str, several: str | None = None) -> str:
        return f"{self.count(value)} {plural(value, one=one, other=several or one + 's')}"

    def plural(self, value: float | None, *, other: str, **forms: str) -> str:
        """The words that go with the number. `forms` are named as in CLDR: zero, one, two, few and many.

        In every language 0 and None take `zero`, and 1 takes `one`, if that is given.
        """
        return _plural(self.code, value, other=other, **forms)

    def percent(self, fraction: float | None, places: int = 1, *, trim: bool = True) -> str:
        """Never 0% or 100% unless it is. `trim` drops the zeros after an exact value."""
        if fraction is None:
            return NO_VALUE
        value = 100 * fraction
        if abs(value) < 1e-12 or abs(value - 100) < 1e-12:
            return self._with_percent(str(round(value)))
        if abs(value) < 0.95 or abs(value) >= 1000:
            return self._with_percent(self.number(value, max(2, places + 1) if abs(value) < 1 else 3))
        exact, value = abs(round(value, places) - value) < 1e-9, value * _HALF_UP
        while places < 10 and round(value, places) == 100:
            places += 1
        return self._with_percent(self._localised(f"{value:.{places}f}", trim and exact))

    def _with_percent(self, number: str) -> str:
        sign = "−" if number.startswith("−") else ""
        return f"{sign}{self._before_percent}{number.removeprefix(sign)}{self._after_percent}"

    def without_percent(self, text: str) -> str:
        """The number in a percentage; any other text as it is."""
        return text.replace(self._before_percent, "").replace(self._after_percent, "") if "%" in text else text

    def amount(self, value: float | None, unit: str | None = None, digits: int = 3) -> str:
        number = self.number(value, digits)
        if value is None or not unit:
            return number
        return self._with_percent(number) if unit == "%" else f"{number} {unit}"

    def money(self, value: float | None, currency: str | None = None, digits: int = 3) -> str:
        """With at least `digits` significant digits, and all of the currency's decimals if any."""
        if value is None or not currency:
            return self.number(value, digits)
        places = max(0, digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])) if value else 0
        pattern, usual = copy(self.locale.currency_formats["standard"]), get_currency_precision(currency)
        pattern.frac_prec = (usual, max(places, usual)) if places else (0, 0)
        text = pattern.apply(abs(value) * _HALF_UP, self.locale, currency, currency_digits=False)
        # A symbol that is a word stands apart from the number.
        return ("−" if value < 0 else "") + re.sub(r"(?<=[A-Za-z])(?=\d)", "\u00a0", text)

    def metric(self, value: float | None, info: MetricInfo, unit: str | None = None, digits: int = 3) -> str:
        """A metric's value as its declaration asks. `unit` is that of the actuals."""
        if value is None:
            return NO_VALUE
        if info.unit in ("fraction", "percent"):
            return self.percent(value / (100 if info.unit == "percent" else 1), max(0, digits - 2), trim=False)
        if info.unit == "count":
            return self.count(value)
        return self.amount(value, self.unit(info, unit), digits)

    def unit(self, info: MetricInfo, unit: str | None) -> str | None:
        """A metric's unit, given that of the actuals."""
        if info.unit == "squared" and unit:
            return f"{unit}²" if unit.isalpha() else f"({unit})²"
        return unit if info.unit == "value" else None

    def p_value(self, p: float | None) -> str:
        """Such as "p = 0.027" and "p < 0.001"."""
        if p is None:
            return NO_VALUE
        if p < 0.001:
            return f"p < {self.number(0.001)}"
        digits = 2
        while digits < 6 and p != 0.05 and float(f"{p:.{digits}g}") == 0.05:
            digits += 1
        return f"p = {self.number(p, digits)}"

    def date(self, iso: str) -> str:
        """The day of an ISO 8601 date or time."""
        return format_date(date.fromisoformat(iso[:10]), _FORMAL_DATES.get(self.locale.language, "long"), self.locale)

    def join(self, items: Iterable[Any]) -> str:
        """Such as "a, b, and c"."""
        return format_list([str(item) for item in items], locale=self.locale)

    def _localised(self, digits: str, trim: bool = False) -> str:
        """Plain digits, already rounded, as the language groups and writes them."""
        whole, _, decimals = digits.lstrip("-").partition(".")
        if len(whole) > 3:
            whole = self._grouped(int(whole))
        decimals = decimals.rstrip("0") if trim else decimals
        return f"{'−' if digits[0] == '-' else ''}{whole}{self._point if decimals else ''}{decimals}"


def translator(code: str, folder: Path | str | None = None) -> Translator:
    """A user's texts may change while a watcher runs, so only the built-in ones stay loaded and compiled."""
    return Translator(code, folder) if folder else _built_in(code)


_built_in = cache(Translator)


@lru_cache(4096)
def _plural_form(code: str, value: float) -> str:
    return Locale.parse(code.replace("-", "_")).plural_form(value)


def _plural(code: str, value: float | None, *, other: str, **forms: str) -> str:
    value = value or 0
    exact = "zero" if value == 0 else "one" if value == 1 else None
    return forms[exact] if exact in forms else forms.get(_plural_form(code, value), other)


def _flat(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}", str(value)
