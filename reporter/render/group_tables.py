"""Tables about groups of rows: slices, series and training rows."""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.diagnostics import WeakGroup
from reporter.record.evaluation import Group, SeriesResult
from reporter.record.measure import Measures, badness
from reporter.render.model import Cell, Column, TableBlock, bars, label_column, stacked

_MOST_GROUPS = 25
_MOST_ROWS = 120
# The labels of open ranges, and of missing and rare values.
_SIGNED = re.compile(r"[<≥] \S+|[∅…]")


def slice_tables(formatter: MetricFormatter) -> list[TableBlock]:
    """Columns with a weak group first, until the tables would swamp the document."""
    record = formatter.record
    search = record.diagnostics.groups
    weak: dict[str, dict[str, WeakGroup]] = defaultdict(dict)
    for group in search.weak if search else ():
        weak[" & ".join(group.where)][" & ".join(group.where.values())] = group
    tables: list[TableBlock] = []
    for column in sorted(record.slices, key=lambda column: column not in weak):
        if sum(len(table.rows) + 3 for table in tables) > _MOST_ROWS:
            more = formatter("tables.slices.more-columns", count=len(record.slices) - len(tables))
            tables[-1] = tables[-1]._replace(notes=[*tables[-1].notes, more])
            break
        table = _slice_table(formatter, column, record.slices[column], weak[column])
        if not tables or tables[-1].key != table.key:
            said = {"slices-intro": True, "slices-marks": weak[column]}
            intro = formatter.sentences("document", said, sign=SIGNS["warning"], harder=SIGNS["caution"])
            table = table._replace(notes=[intro, *table.notes])
        tables.append(table)
    return tables


def series_table(formatter: MetricFormatter) -> TableBlock | None:
    if not (ranking := formatter.record.series) or not (ranking.worst or ranking.best):
        return None
    keys = ["mase", "mae"] if ranking.by == "mase" else ["mae"]

    def row(series: SeriesResult, end: str) -> list[Cell]:
        errors = {"mase": series.mase, "mae": series.mae}
        values = [formatter.language.count(series.rows), *(formatter.value(key, errors[key]) for key in keys)]
        return [Cell(shortened(series.name, LABEL), formatter(f"tables.series.{end}")), *_numbers(values)]

    rows = [*(row(each, "worst") for each in ranking.worst), *(row(each, "best") for each in ranking.best[::-1])]
    titles = [formatter("tables.rows"), *map(formatter.name, keys)]
    columns = [label_column(formatter("tables.series.name")), *(Column(title, 18) for title in titles)]
    title = formatter("tables.series.title", metric=formatter.term(ranking.by))
    return TableBlock(columns, rows, [formatter.units_note(keys)], title, "compact", "series-table")


def training_table(formatter: MetricFormatter) -> TableBlock | None:
    record = formatter.record
    if not (training := record.diagnostics.training):
        return None
    keys = main_metrics(formatter, [training.metrics], 4)
    rows = [
        [Cell(formatter.name_and_unit(key))]
        + [stacked(formatter, key, metrics.get(key)) for metrics in (training.metrics, record.metrics)]
        for key in keys
    ]
    counts = {"training": training.rows, "test": record.data.rows}
    columns = [Column(formatter(f"tables.training.{part}", rows=count), 32) for part, count in counts.items()]
    return TableBlock(
        [label_column(formatter("tables.metric")), *columns],
        rows,
        title=formatter("tables.training.title"),
        key="training-table",
    )


def main_metrics(
    formatter: MetricFormatter, sets: Sequence[Measures], most: int, companions: Sequence[str] = ()
) -> list[str]:
    """The primary metric and its companions, where any of the sets has a value."""
    keys = dict.fromkeys(
        (formatter.record.primary, *(companions or TASKS[formatter.record.task].displayed.beside_primary))
    )
    return [key for key in keys if any(key in each and each[key].value is not None for each in sets)][:most]


def _slice_table(
    formatter: MetricFormatter, column: str, groups: dict[str, Group], weak: dict[str, WeakGroup]
) -> TableBlock:
    record = formatter.record
    # Whatever a group is weak in, or a gate bounds, gets a column.
    needed = ["accuracy" if group.metric == "error_rate" else group.metric for group in weak.values()]
    needed += [gate.metric for gate in record.gates if gate.kind == "slices" and gate.metric]
    most = min(max(len({record.primary, *needed}), 3), 4)
    sets = [group.metrics for group in groups.values()]
    key, *others = main_metrics(formatter, sets, most, [*needed, *TASKS[record.task].displayed.slices]) or [
        record.primary
    ]
    names, notes = list(groups), [formatter.units_note([key, *others])]
    if len(names) > _MOST_GROUPS:
        names = sorted(names, key=lambda name: (name not in weak, -_badness(formatter, key, groups[name])))[
            :_MOST_GROUPS
        ]
        notes.append(formatter("tables.slices.cut", shown=len(names), total=len(groups), metric=formatter.term(key)))
    if sum(group.rows for group in groups.values()) < record.data.rows and any(not g.declared for g in weak.values()):
        notes.append(formatter("tables.slices.searched"))
    measures = [groups[name].metrics.get(key) for name in names]
    overall = record.metrics[key].value if key in record.metrics else None
    rates = {name: _base_rate(formatter, groups[name]) for name in names}
    rated = any(rate is not None for rate in rates.values())
    if rated:
        notes.append(formatter("tables.slices.base-rate-note", positive=formatter.positive))
    rows = [
        [
            _group(formatter, column, name, weak.get(name)),
            Cell(formatter.language.count(groups[name].rows), style="n"),
            *(_numbers([formatter.language.percent(rates[name], trim=False)]) if rated else ()),
            stacked(formatter, key, measure),
            bar,
            *(stacked(formatter, other, groups[name].metrics.get(other)) for other in others),
        ]
        for name, measure, bar in zip(names, measures, bars(measures, overall), strict=True)
    ]
    width = 13 if len(others) > 2 else 15
    columns = [
        label_column(formatter("tables.slices.group")),
        Column(formatter("tables.rows"), 9),
        *([Column(formatter("tables.slices.base-rate"), 8)] if rated else ()),
        Column(formatter.name(key), width),
        Column(
            formatter("tables.slices.overall", value=formatter.value(key, overall)),
            (65 if rated else 69) - width * (1 + len(others)),
            "column",
        ),
        *(Column(formatter.name(other), width) for other in others),
    ]
    if (folds := record.diagnostics.folds) and folds.column == column and key in folds.spread:
        spread = folds.spread[key]
        ends = {part: formatter.value(key, value) for part, value in msgspec.structs.asdict(spread).items()}
        notes.append(formatter("tables.slices.folds", count=folds.count, metric=formatter.term(key), **ends))
    title = formatter("tables.slices.title", column=shortened(column, LABEL))
    return TableBlock(columns, rows, notes, title, key="weak-slices" if weak else "")


def _base_rate(formatter: MetricFormatter, group: Group) -> float | None:
    """The positive class's share of the rows."""
    counts = [group.metrics[key].value for key in ("tp", "fn", "fp", "tn") if key in group.metrics]
    known = [count for count in counts if count is not None]
    return sum(known[:2]) / sum(known) if formatter.positive and len(known) == 4 and sum(known) else None


def group_in_words(formatter: MetricFormatter, where: dict[str, str]) -> str:
    """A plain value stands alone, as the table's title names its column."""
    if len(where) == 1 and not _SIGNED.fullmatch(label := next(iter(where.values()))):
        return shortened(label, LABEL)
    return formatter.language.join([formatter.vocabulary.group_called(*each) for each in where.items()])


def _group(formatter: MetricFormatter, column: str, name: str, weak: WeakGroup | None) -> Cell:
    if weak is None:
        return Cell(group_in_words(formatter, {column: name}))
    why = weak.metric if weak.metric in ("error_rate", "fpr", "fnr") else weak.kind
    if why == "total":
        why = "too-high" if weak.value > 0 else "too-low"
    evidence = next((each.evidence for each in formatter.record.findings if each.code == "weak-slice"), {})
    failed = any(group["where"] == weak.where for group in evidence.get("weak") or ())
    note = f"{SIGNS['warning' if failed else 'caution']} {formatter(f'tables.slices.weak.{why}')}"
    return Cell(group_in_words(formatter, weak.where), note, "strong stacked weak")


def _badness(formatter: MetricFormatter, key: str, group: Group) -> float:
    value = group.metrics[key].value if key in group.metrics else None
    if value is None:
        return float("-inf")
    return badness(value, formatter.info(key).direction)


def _numbers(texts: Sequence[str]) -> list[Cell]:
    return [Cell(text, style="n") for text in texts]
