"""Tables with a row for each of several outputs or labels, the weakest first."""

from collections.abc import Iterator

from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.measure import Difference, Measure
from reporter.record.targets import ByTarget, Target
from reporter.render.model import Cell, Column, Figure, Node, TableBlock, bars, label_column, paragraph, stacked

_OPENING_ROWS = 6
_MOST_ROWS = 30
_MARKS = {"beats": "pass", "loses": "fail", "ties": "fail", "unknown": "inconclusive"}


def opening_figure(formatter: MetricFormatter) -> Figure | None:
    """For the first page."""
    record, plain = formatter.record, PlainFormatter(formatter.record, formatter.language)
    judged = [(name, each) for name, each in record.targets.items() if each.skill.value is not None]
    if not (judged and record.by_target and record.kind == "report"):
        return None
    key, shown = record.by_target.metric, judged[:_OPENING_ROWS]
    measures = [each.metrics[key] for _, each in shown]
    rows = [
        [
            Cell(_name(formatter, name, 44)),
            bar,
            Cell(plain.value(key, measure.value), style="n"),
            _skill(formatter, each),
        ]
        for (name, each), measure, bar in zip(shown, measures, _bars(key, measures), strict=True)
    ]
    columns = [
        label_column(_say(formatter, "column")),
        Column(formatter("tables.direction.higher"), 26, "column"),
        Column(formatter(f"targets.plainly.{key}"), 20),
        Column(_say(formatter, "skill"), 20),
    ]
    said = {"cut" if len(shown) < len(judged) else "whole": True, "bars": True}
    caption = formatter.sentences("targets.opening", said, shown=len(shown), total=len(judged))
    tied = len(measures) < 2 or measures[0].value == measures[1].value
    title = formatter(f"targets.opening.title-{'tied' if tied else 'first'}", name=rows[0][0].text)
    return Figure(title, caption, table=TableBlock(columns, rows), wide=True)


def targets_section(formatter: MetricFormatter) -> Iterator[Node]:
    if (about := formatter.record.by_target) is None:
        return
    model = shortened(about.model or "", LABEL)
    whose = formatter("targets.table.whose", model=model) if formatter.record.kind == "comparison" else ""
    yield paragraph(whose, formatter(f"targets.table.method.{about.metric}"), style="lead-in soft")
    yield _table(formatter, about)
    if about.rival:
        yield _differences(formatter, about)


def _say(formatter: MetricFormatter, name: str) -> str:
    return formatter(f"targets.{formatter.record.task}.{name}")


def _name(formatter: MetricFormatter, name: str, limit: int = LABEL) -> str:
    called = formatter.vocabulary.called(name)
    return shortened(name if "…" in called else called, limit)


def _skill(formatter: MetricFormatter, target: Target) -> Cell:
    if target.skill.value is None:
        return Cell(formatter("targets.outcome.constant"), style="n soft")
    mark = _MARKS[target.skill.outcome]
    return Cell(f"{SIGNS[mark]}\u00a0{formatter(f'targets.outcome.{target.skill.outcome}')}", style=f"n {mark}")


def _bars(key: str, measures: list[Measure]) -> list[Cell]:
    """R² has no lowest value, and one far below zero must not squeeze the others."""

    def held(number: float | None) -> float | None:
        return None if number is None else max(number, -1)

    within = [Measure(value=held(each.value), low=held(each.low), high=held(each.high)) for each in measures]
    return bars(within, {"r2": 0, "roc_auc": 0.5}.get(key), (0, 1))


def _table(formatter: MetricFormatter, about: ByTarget) -> TableBlock:
    record, task = formatter.record, TASKS[formatter.record.task]
    # A gate names the target that fared worst, and a finding those that fail, which need not be the lowest.
    named = {name for gate in record.gates for name in (gate.target, *gate.where)}
    first = sorted(
        record.targets,
        key=lambda name: (name not in named, record.targets[name].skill.outcome not in ("ties", "loses")),
    )
    kept = set(first[:_MOST_ROWS])
    shown = {name: each for name, each in record.targets.items() if name in kept}
    keys = [key for key in task.displayed.by_class if key in next(iter(shown.values())).metrics]
    counted = task.classifies or any(each.gaps for each in shown.values())
    rows = [
        [
            Cell(_name(formatter, name)),
            *([Cell(formatter.language.count(each.rows), style="n")] if counted else []),
            *(stacked(formatter, key, each.metrics[key]) for key in keys),
            _skill(formatter, each),
        ]
        for name, each in shown.items()
    ]
    columns = [
        label_column(_say(formatter, "column")),
        *([Column(formatter("tables.rows"), 8)] if counted else []),
        *(Column(formatter.name(key), 14 if counted else 16) for key in keys),
        Column(_say(formatter, "skill"), 15),
    ]
    notes = [
        formatter.units_note(keys) or _say(formatter, "note"),
        formatter("targets.table.cut", shown=len(shown), total=len(record.targets)) if len(shown) < len(first) else "",
    ]
    title = formatter("targets.table.title", metric=formatter.term(about.metric))
    return TableBlock(columns, rows, notes, title, key="target-table")


def _differences(formatter: MetricFormatter, about: ByTarget) -> TableBlock:
    key = about.metric
    known = {name: each.difference or Difference(value=None) for name, each in formatter.record.targets.items()}
    # Those that can be tested come first, since a rare label's difference is mostly chance.
    names = sorted(known, key=lambda name: (known[name].p_adjusted is None, known[name].value or 0))[:_MOST_ROWS]
    rows = []
    for name in names:
        target, p_value = formatter.record.targets[name], formatter.language.p_value(known[name].p_adjusted)
        change, interval = formatter.measured(key, known[name], change=True)
        rows.append(
            [
                Cell(_name(formatter, name)),
                *(Cell(formatter.measured(key, each)[0], style="n") for each in (target.rival, target.metrics[key])),
                Cell(change, style="n strong"),
                Cell(interval, style="n soft"),
                Cell(p_value.removeprefix("p ").removeprefix("= "), style="n"),
            ]
        )
    models = {"rival": shortened(about.rival or "", 40), "model": shortened(about.model or "", 40)}
    columns = [
        label_column(_say(formatter, "column")),
        *(Column(name, 13) for name in models.values()),
        Column(formatter("tables.difference"), 13),
        Column(formatter("tables.interval"), 22),
        Column(formatter("tables.p-adjusted"), 13),
    ]
    said = {"note": True, "cut": len(names) < len(known)}
    note = formatter.sentences("targets.differences", said, shown=len(names), total=len(known), **models)
    title = formatter("targets.differences.title", metric=formatter.term(key))
    return TableBlock(columns, rows, [note], title, key="target-differences")
