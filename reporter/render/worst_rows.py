"""The rows that a model got most wrong, as a figure."""

from collections import Counter
from decimal import Decimal

import numpy as np

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.evaluation import WorstRow
from reporter.render.model import Cell, Column, Figure, TableBlock, class_name

# The letters that a line of half the page holds.
_HALF = 46


def worst_rows(formatter: MetricFormatter) -> Figure | None:
    record, language = formatter.record, formatter.language
    if not (worst := record.worst_rows):
        return None
    by_id, classifies = any(each.id is not None for each in worst), TASKS[record.task].classifies
    actual, predicted = zip(*_answers(formatter, worst), strict=True)
    texts = {
        "id" if by_id else "row": [shortened(each.id or NO_VALUE, LABEL) if by_id else str(each.row) for each in worst],
        "series.name": [shortened(each.series or "", LABEL) for each in worst],
        "date" if record.data.time_kind == "date" else "time": [_time(formatter, each.time) for each in worst],
        "actual": actual,
        "predicted": predicted,
        "score": ["" if each.score is None else language.number(each.score) for each in worst],
    }
    texts = {key: column for key, column in texts.items() if any(column)}
    heads = {key: formatter(f"tables.{key}") for key in texts}
    numeric = {"score"} if classifies else {"actual", "predicted"}
    styles = {key: "n" if key in numeric else "" for key in texts}
    lengths = {key: 2 + min(max(0.9 * len(heads[key]), *map(len, column)), 30) for key, column in texts.items()}
    total = sum(lengths.values())
    # The PDF adds a column's padding to its width.
    padding = 1.3 if total > _HALF else 2.7
    columns = [Column(heads[key], 100 * lengths[key] / total - padding, styles[key]) for key in texts]
    columns[0] = columns[0]._replace(width=0)
    rows = [[Cell(column[at], style=styles[key]) for key, column in texts.items()] for at in range(len(worst))]
    what = "answers" if classifies else "errors-in" if formatter.unit else "errors"
    score = "score" if record.task == "binary" else "score-predicted"
    said = {what: True, score: "score" in texts, "caption": True, "numbering": not by_id}
    scored = class_name(formatter, record.data.labels[-1]) if classifies else ""
    caption = formatter.sentences("figures.worst", said, unit=formatter.unit, label=scored)
    table = TableBlock(columns, rows, style="compact")
    return Figure(_title(formatter, worst), caption, table=table, wide=total > _HALF)


def _title(formatter: MetricFormatter, worst: list[WorstRow]) -> str:
    if len(worst) == 1:
        return formatter("figures.worst.title")
    if TASKS[formatter.record.task].classifies:
        (pair, count), *_ = Counter((str(each.actual), str(each.predicted)) for each in worst).most_common()
        variant, names = "pair" if count > 1 else "unlike", [formatter.vocabulary.called(label) for label in pair]
    else:
        low = sum(float(each.predicted) < float(each.actual) for each in worst)
        variant, count, names = "low" if 2 * low >= len(worst) else "high", max(low, len(worst) - low), []
    return formatter(f"figures.worst.title-{variant}", count=count, total=len(worst), names=names)


def _answers(formatter: MetricFormatter, worst: list[WorstRow]) -> list[list[str]]:
    """Numbers end at the same place: the one that shows three digits of the smallest error, however large they are."""
    pairs = [(each.actual, each.predicted) for each in worst]
    numbers = [(a, p) for a, p in pairs if not isinstance(a, str) and not isinstance(p, str)]
    if not numbers:
        return [[class_name(formatter, str(label)) for label in pair] for pair in pairs]
    smallest = Decimal(min(abs(actual - predicted) for actual, predicted in numbers)).adjusted()
    return [
        [formatter.language.number(value, min(max(Decimal(value).adjusted() - smallest + 3, 2), 14)) for value in pair]
        for pair in numbers
    ]


def _time(formatter: MetricFormatter, time: float | None) -> str:
    """As a table would hold it, to be looked up there."""
    if time is None:
        return ""
    if (kind := formatter.record.data.time_kind) not in ("date", "datetime"):
        return f"{time:.15g}"
    moment = np.datetime64(round(time), "s")
    return str(np.datetime_as_string(moment, "D" if kind == "date" else "s" if time % 60 else "m")).replace("T", " ")
