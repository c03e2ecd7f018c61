"""The three or four numbers of the first page, in plain words."""

from typing import NamedTuple

from reporter.i18n.phrases import PlainFormatter
from reporter.metrics.tasks import TASKS
from reporter.record import Record
from reporter.record.measure import ROWS_FOR_DECILES
from reporter.render.model import Box, Span, paragraph


class KeyNumber(NamedTuple):
    key: str
    name: str
    value: str
    unit: str
    likely: str
    # What to compare it with.
    lines: list[str]


def key_numbers(formatter: PlainFormatter) -> list[KeyNumber]:
    """The metric that the headline rests on comes first."""
    record = formatter.record
    chosen = [record.skill.metric] if record.skill else []
    keys = dict.fromkeys([*chosen, record.primary, *TASKS[record.task].displayed.first_page])
    known = [key for key in keys if key in record.metrics and record.metrics[key].value is not None]
    known = [key for key in known if key != "p90_error" or record.data.rows >= ROWS_FOR_DECILES]
    return [_key_number(formatter, key) for key in known[:4]]


def shows_baseline(record: Record) -> bool:
    """Beside the other numbers. It must not be an easier opponent than the one that the headline names."""
    skill, baseline = record.skill, record.baseline
    if skill is None or TASKS[record.task].classifies:
        return True
    return baseline is not None and baseline.kind == skill.baseline and not skill.readings


def likely_note(formatter: PlainFormatter, ranged: bool) -> str:
    """What the ranges allow for, or that there are none."""
    if not ranged:
        return formatter("numbers.no-range")
    notes = {"series": "note-series", "time": "note-time", "panel": "note-time"}
    return formatter(f"numbers.{notes.get(formatter.record.uncertainty.resampled, 'note')}")


def numbers_box(numbers: list[KeyNumber]) -> Box:
    """Side by side. Where one name needs a second line, all get room for it."""
    tall = max(len(number.name) for number in numbers) * len(numbers) > 98
    return Box([_number_box(number) for number in numbers], f"numbers whole of-{len(numbers)}{' tall' if tall else ''}")


def _number_box(number: KeyNumber) -> Box:
    long = len(number.value) > 8 or 2 * len(number.value) + len(number.unit) > 22
    value = paragraph(number.value, Span(number.unit, "small"), style="value long" if long else "value")
    lines = [paragraph(line) for line in (number.likely, *number.lines) if line]
    return Box([paragraph(number.name, style="name"), value, *lines], "number")


def _key_number(formatter: PlainFormatter, key: str) -> KeyNumber:
    record, measure = formatter.record, formatter.record.metrics[key]
    if key == "r2" and (measure.value or 0) < 0:
        return KeyNumber(key, formatter.name(key), formatter("numbers.none"), "", "", [formatter("numbers.below-mean")])
    info = formatter.info(key)
    digits = formatter.digits(key, (measure.low, measure.high))

    def written(value: float | None) -> str:
        sign = "+" if info.direction == "zero" and value and value > 0 else ""
        return sign + formatter.language.metric(value, info, None, digits)

    likely = ""
    if measure.low is not None and measure.high is not None:
        likely = formatter("numbers.likely", range=formatter.between(written(measure.low), written(measure.high)))
    others = {}
    if record.comparison and (champion := record.models[record.comparison.reference].metrics.get(key)):
        others["champion"] = champion.value
    if (skill := record.skill) and key == skill.metric:
        if skill.rows == record.data.rows and skill.doubt != "horizon":
            others[str(skill.baseline)] = skill.baseline_value
    elif info.direction != "zero" and shows_baseline(record):
        others["baseline"] = formatter.baseline(key)
    lines = [
        formatter(f"numbers.against.{kind}", value=written(value))
        for kind, value in others.items()
        if value is not None
    ]
    return KeyNumber(key, formatter.name(key), written(measure.value), formatter.unit_of(key), likely, lines)
