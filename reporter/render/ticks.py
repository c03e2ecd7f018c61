"""An axis: its range, and a few round ticks written in the reader's language."""

import math
from collections.abc import Iterable
from datetime import UTC
from typing import Any, NamedTuple

import numpy as np
from babel.dates import format_interval, format_skeleton

from reporter.i18n.language import Translator

# NumPy's unit, round steps in it, and Babel's pattern.
_CALENDAR: tuple[tuple[Any, tuple[int, ...], str], ...] = (
    ("Y", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000), "y"),
    ("M", (1, 2, 3, 6, 12), "yMMM"),
    ("D", (1, 2, 3, 7, 14, 21, 28), "MMMd"),
    ("h", (1, 2, 3, 6, 12, 24), "Hm"),
    ("m", (1, 2, 5, 10, 15, 30, 60), "Hm"),
    ("s", (1, 2, 5, 10, 15, 30, 60), "Hms"),
)


class Axis(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    # What the ticks leave out, for the axis's title: a common factor, an offset, or the day.
    scale: str = ""


def number_axis(values: Iterable[float], language: Translator, *, pad: float = 0.03, whole: bool = False) -> Axis:
    """Holds the values. It is not padded beyond a zero at either end."""
    numbers = list(values)
    low, high = min(numbers), max(numbers)
    if high - low <= 1e-13 * abs(high):
        low, high = (low - abs(low) / 10, high + abs(high) / 10) if low else (0, 1)
    span = high - low
    low, high = low and low - pad * span, high and high + pad * span
    # Values far from zero share their leading digits, which are written once.
    place = 10.0 ** math.ceil(math.log10(span) + 1)
    offset = round(low / place) * place if abs(low) > 1e4 * span else 0
    size = math.floor(math.log10(max(abs(low - offset), abs(high - offset))))
    power = 0 if -3 <= size <= 5 else size // 3 * 3
    start, end = ((end - offset) / 10.0**power for end in (low, high))
    # Matplotlib's own locator follows rcParams.
    decade = 10.0 ** math.floor(math.log10((end - start) / 6))
    step = max(
        next(decade * factor for factor in (1, 2, 5, 10, 20) if end - start < 6 * decade * factor), whole * 10.0**-power
    )
    ticks = (step * count for count in range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1))
    labels = {tick * 10.0**power + offset: language.number(round(tick, 10), 9) for tick in ticks}
    scale = [language.power_of_ten(power)] if power else []
    if offset:
        scale.append(("+" if offset > 0 else "") + language.number(offset, 14))
    return Axis(low, high, labels, " ".join(scale))


def share_axis(language: Translator) -> Axis:
    return Axis(0, 1, {share: language.percent(share) for share in (0, 0.25, 0.5, 0.75, 1)})


def date_axis(seconds: list[float], language: Translator) -> Axis:
    """For seconds since 1970, in the largest unit that gives three ticks."""
    low, high = min(seconds), max(seconds)
    ends = np.array([math.ceil(low), math.floor(high)], "datetime64[s]")
    for unit, steps, pattern in _CALENDAR:
        first, last = ends.astype(f"datetime64[{unit}]").astype(int).tolist()
        first += int(np.datetime64(first, unit) < ends[0])
        if last - first < 2:
            continue
        step = next((step for step in steps if (last - first) // step < 4), steps[-1])
        start = first + -(first + (1970 if unit == "Y" else 0)) % step
        moments = np.arange(start, last + 1, step).astype(f"datetime64[{unit}]").astype("datetime64[s]")
        labels = {
            float(moment.astype(int)): format_skeleton(pattern, moment.item(), UTC, locale=language.locale)
            for moment in moments
        }
        return Axis(low, high, labels, "" if unit in "YM" else _period(ends, language))
    return Axis(low - 1, high + 1, {}, _period(ends, language))


def _period(ends: np.ndarray, language: Translator) -> str:
    first, last = (end.item().date() for end in ends)
    return f"({format_interval(first, last, 'yMMMd', locale=language.locale)})"
