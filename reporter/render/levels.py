"""The section on a forecast's levels."""

from collections.abc import Iterator

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.levels import Level
from reporter.render.model import Cell, Column, Node, TableBlock, label_column, paragraph, stacked

_MOST_MODELS = 12


def levels_section(formatter: MetricFormatter) -> Iterator[Node]:
    record = formatter.record
    for finding, wording in formatter.findings("info"):
        if finding.layer == "levels":
            yield paragraph(wording.text)
            yield paragraph(wording.advice, style="lead-in")
    if record.levels:
        yield _table(formatter, record.levels)
    if record.models:
        yield _by_model(formatter)


def _shown(levels: dict[str, Level]) -> dict[str, Level]:
    return {name: level for name, level in levels.items() if not level.same_as}


def _called(formatter: MetricFormatter, level: Level) -> str:
    if not level.columns:
        return formatter("levels.total")
    if level.remaining is None:
        return formatter("levels.series")
    return formatter("levels.each", columns=[shortened(each, LABEL // 2) for each in level.columns])


def _table(formatter: MetricFormatter, levels: dict[str, Level]) -> TableBlock:
    data, shown = formatter.record.data, _shown(levels)
    keys = ["mae", "me", "nme", *(["relmae"] if data.benchmark and not data.benchmark_assumes else [])]
    rows = [
        [
            Cell(_called(formatter, level)),
            Cell(formatter.language.count(level.groups), style="n"),
            *(stacked(formatter, key, level.metrics.get(key)) for key in keys),
            # It is written as any other share.
            stacked(formatter, "nme", level.remaining) if level.remaining else Cell(),
        ]
        for level in shown.values()
    ]
    columns = [
        label_column(formatter("levels.level")),
        Column(formatter("levels.groups"), 8),
        *(Column(formatter.name(key), 14) for key in keys),
        Column(formatter("levels.remaining"), 14),
    ]
    said = formatter.sentences("levels", {"benchmark": "relmae" in keys, "remaining-note": True})
    notes = [formatter.units_note(keys), said, *_notes(formatter, levels)]
    return TableBlock(columns, rows, notes)


def _by_model(formatter: MetricFormatter) -> TableBlock:
    record = formatter.record
    assert record.comparison
    names = record.comparison.ranking[:_MOST_MODELS]
    levels = record.models[names[0]].levels
    rows = [
        [Cell(shortened(name, LABEL))]
        + [stacked(formatter, "nme", record.models[name].levels[each].metrics["nme"]) for each in _shown(levels)]
        for name in names
    ]
    width = min(18, 78 / len(_shown(levels)))
    columns = [Column(_called(formatter, level), width) for level in _shown(levels).values()]
    notes = [formatter("levels.models-note"), *([] if record.levels else _notes(formatter, levels))]
    title = formatter("levels.models", metric=formatter.name("nme"))
    return TableBlock([label_column(formatter("levels.model")), *columns], rows, notes, title)


def _notes(formatter: MetricFormatter, levels: dict[str, Level]) -> Iterator[str]:
    data, shown = formatter.record.data, _shown(levels).values()
    said = {"sums-by-origin" if "cutoff" in data.columns else "sums": True, "weighted": "weight" in data.columns}
    yield formatter.sentences("levels", said | {"one-unit": True, "period": formatter.record.uncertainty.period_only})
    ranged = [
        level for level in shown if level.resampled and any(each.low is not None for each in level.metrics.values())
    ]
    for kind in dict.fromkeys(level.resampled for level in ranged):
        called = [f"“{_called(formatter, level)}”" for level in ranged if level.resampled == kind]
        yield formatter(f"levels.covers.{kind}", levels=called)
    if incomplete := sum(level.incomplete for level in shown):
        yield formatter("levels.incomplete", count=incomplete, total=sum(each.sums for each in shown if each.remaining))
    if repeats := [name for name, level in levels.items() if level.same_as and len(level.columns) == 1]:
        yield formatter("levels.repeats", columns=formatter.listed(repeats))
    bare = [level for level in shown if level.metrics["mae"].low is None]
    for cause in dict.fromkeys(formatter.cause(level.metrics["mae"]) for level in bare):
        yield formatter("levels.no-interval", cause=cause)
