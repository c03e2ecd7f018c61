"""Tables about groups of rows: slices, series, training rows and the worst rows."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.evaluation import Group, SeriesResult, WorstRow
from reporter.record.measure import Measures, badness
from reporter.render.model import Cell, Column, Figure, TableBlock, bars, label_column

_MOST_GROUPS = 25
_MOST_ROWS = 120
# Shown beside the main metric, the first few that a record has.
_COMPANIONS = ("mae", "rmse", "me", "r2", "accuracy", "fpr", "fnr", "f1_macro", "roc_auc")
_IN_SLICES = ("mae", "me", "rmse", "fpr", "fnr", "accuracy", "balanced_accuracy", "f1_macro", "roc_auc")


def slice_tables(words: MetricFormatter) -> list[TableBlock]:
    """Columns with a weak group first, until the tables would swamp the document."""
    record = words.record
    search = record.diagnostics.groups
    weak: dict[str, dict[str, str]] = defaultdict(dict)
    for group in search.weak if search else ():
        weak[" & ".join(group.where)][" & ".join(group.where.values())] = group.metric
    tables: list[TableBlock] = []
    for column in sorted(record.slices, key=lambda column: column not in weak):
        if sum(len(table.rows) + 3 for table in tables) > _MOST_ROWS:
            more = words("tables.slices.more-columns", count=len(record.slices) - len(tables))
            tables[-1] = tables[-1]._replace(notes=[*tables[-1].notes, more])
            break
        tables.append(_slice_table(words, column, record.slices[column], weak[column]))
    return tables


def series_table(words: MetricFormatter) -> TableBlock | None:
    if not (ranking := words.record.series) or not (ranking.worst or ranking.best):
        return None
    keys = ["mase", "mae"] if ranking.by == "mase" else ["mae"]

    def row(series: SeriesResult, end: str) -> list[Cell]:
        values = [words.language.count(series.rows), *(words.value(key, getattr(series, key)) for key in keys)]
        return [Cell(shortened(series.name, LABEL), words(f"tables.series.{end}")), *_numbers(values)]

    rows = [*(row(each, "worst") for each in ranking.worst), *(row(each, "best") for each in ranking.best[::-1])]
    titles = [words("tables.rows"), *map(words.name, keys)]
    columns = [label_column(words("tables.series.name")), *(Column(title, 18) for title in titles)]
    return TableBlock(
        columns, rows, [words.units_note(keys)], words("tables.series.title", metric=words.name(ranking.by))
    )


def training_table(words: MetricFormatter) -> TableBlock | None:
    record = words.record
    if not (training := record.diagnostics.training):
        return None
    keys = main_metrics(words, [training.metrics], 4)
    rows = [
        [Cell(words.name_and_unit(key))]
        + [words.stacked(key, metrics.get(key)) for metrics in (training.metrics, record.metrics)]
        for key in keys
    ]
    counts = {"training": training.rows, "test": record.data.rows}
    columns = [Column(words(f"tables.training.{part}", rows=count), 32) for part, count in counts.items()]
    return TableBlock([label_column(words("tables.metric")), *columns], rows, title=words("tables.training.title"))


def worst_rows(words: MetricFormatter) -> Figure | None:
    if not (worst := words.record.worst_rows):
        return None
    by_id, numeric = any(each.id is not None for each in worst), not isinstance(worst[0].actual, str)
    names = [shortened(each.id or NO_VALUE, LABEL) if by_id else str(each.row) for each in worst]
    rows = [[Cell(name), *cells] for name, cells in zip(names, _worst_cells(words, worst), strict=True)]
    wide = max(len(cell.text) for row in rows for cell in row) > 15
    columns = [
        Column(words(f"tables.{part}"), 22 if wide and numeric else 34, "n" if numeric else "")
        for part in ("actual", "predicted")
    ]
    table = TableBlock([label_column(words("tables.id" if by_id else "tables.row")), *columns], rows, style="compact")
    caption = words("figures.worst.caption", numeric=numeric, by_id=by_id, unit=words.unit)
    return Figure(words("figures.worst.title"), caption, table=table, wide=wide)


def main_metrics(
    words: MetricFormatter, sets: Sequence[Measures], most: int, companions: Sequence[str] = _COMPANIONS
) -> list[str]:
    """The primary metric and its companions, where any of the sets has a value."""
    keys = dict.fromkeys((words.record.primary, *companions))
    return [key for key in keys if any(key in each and each[key].value is not None for each in sets)][:most]


def _slice_table(words: MetricFormatter, column: str, groups: dict[str, Group], weak: dict[str, str]) -> TableBlock:
    record = words.record
    # Whatever a group is weak in, or a gate bounds, gets a column.
    needed = ["accuracy" if metric == "error_rate" else metric for metric in weak.values()]
    needed += [gate.metric for gate in record.gates if gate.kind == "slices" and gate.metric]
    most = min(max(len({record.primary, *needed}), 3), 4)
    sets = [group.metrics for group in groups.values()]
    key, *others = main_metrics(words, sets, most, [*needed, *_IN_SLICES]) or [record.primary]
    names, notes = list(groups), [words.units_note([key, *others])]
    if len(names) > _MOST_GROUPS:
        names = sorted(names, key=lambda name: (name not in weak, -_badness(words, key, groups[name])))[:_MOST_GROUPS]
        notes.append(words("tables.slices.cut", shown=len(names), total=len(groups), metric=words.name(key)))
    measures = [groups[name].metrics.get(key) for name in names]
    overall = record.metrics[key].value if key in record.metrics else None
    rows = [
        [
            _group(words, name, weak.get(name)),
            Cell(words.language.count(groups[name].rows), style="n"),
            words.stacked(key, measure),
            bar,
            *(words.stacked(other, groups[name].metrics.get(other)) for other in others),
        ]
        for name, measure, bar in zip(names, measures, bars(measures, overall), strict=True)
    ]
    width = 13 if len(others) > 2 else 15
    columns = [
        label_column(words("tables.slices.group")),
        Column(words("tables.rows"), 9),
        Column(words.name(key), width),
        Column(
            words("tables.slices.overall", value=words.value(key, overall)), 69 - width * (1 + len(others)), "column"
        ),
        *(Column(words.name(other), width) for other in others),
    ]
    if (folds := record.diagnostics.folds) and folds.column == column and key in folds.spread:
        spread = folds.spread[key]
        ends = {part: words.value(key, getattr(spread, part)) for part in ("mean", "minimum", "maximum")}
        notes.append(words("tables.slices.folds", count=folds.count, metric=words.name(key), **ends))
    return TableBlock(columns, rows, notes, words("tables.slices.title", column=shortened(column, LABEL)))


def _group(words: MetricFormatter, name: str, weak_in: str | None) -> Cell:
    if weak_in is None:
        return Cell(shortened(name, LABEL))
    note = f"{SIGNS['warning']} {words(f'tables.slices.weak.{weak_in}')}"
    return Cell(shortened(name, LABEL), note, "strong stacked weak")


def _badness(words: MetricFormatter, key: str, group: Group) -> float:
    value = group.metrics[key].value if key in group.metrics else None
    if value is None:
        return float("-inf")
    return badness(value, words.info(key).direction)


def _worst_cells(words: MetricFormatter, worst: list[WorstRow]) -> list[list[Cell]]:
    """Numbers end at the same place: the one that shows three digits of the smallest error, however large they are."""
    pairs = [(each.actual, each.predicted) for each in worst]
    numbers = [(a, p) for a, p in pairs if not isinstance(a, str) and not isinstance(p, str)]
    if not numbers:
        return [[Cell(shortened(str(label), LABEL)) for label in pair] for pair in pairs]
    smallest = _magnitude(min(abs(actual - predicted) for actual, predicted in numbers))
    return [
        _numbers([words.language.number(value, min(max(_magnitude(value) - smallest + 3, 2), 14)) for value in pair])
        for pair in numbers
    ]


def _magnitude(value: float) -> int:
    return Decimal(value).adjusted()


def _numbers(texts: Sequence[str]) -> list[Cell]:
    return [Cell(text, style="n") for text in texts]
