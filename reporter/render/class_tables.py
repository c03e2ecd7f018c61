"""Tables about classes: the confusion matrix, each class's metrics, and the thresholds."""

from collections.abc import Iterable, Iterator

from reporter.i18n.phrases import MetricFormatter, weakest_first
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.charts import ThresholdRow
from reporter.record.diagnostics import ConfusedPair
from reporter.record.evaluation import Confusion
from reporter.render.colour import WHITE, mix, on
from reporter.render.model import Cell, Column, Figure, TableBlock, bars, class_name, label_column, stacked

_MATRIX_CLASSES = 10
_LISTED_CLASSES = 25
_OPENING_ROWS = 6


def class_figures(formatter: MetricFormatter, accent: str) -> Iterator[tuple[str, Figure]]:
    if not (confusion := formatter.record.confusion):
        return
    few = len(confusion.labels) <= 4
    yield (
        "small-confusion" if few else "confusion",
        _confusion(confusion, formatter, accent, few and not _long(formatter, confusion.labels)),
    )
    if recall := _class_recall(formatter):
        yield "class-recall", recall
    if not few and (facts := formatter.record.diagnostics.classes) and facts.confused:
        yield "mix-ups", _mix_ups(formatter, facts.confused[:_OPENING_ROWS])


def classes_table(formatter: MetricFormatter) -> TableBlock | None:
    classes = formatter.record.classes
    keys = [
        key
        for key in TASKS[formatter.record.task].displayed.by_class
        if any(key in group.metrics and group.metrics[key].value is not None for group in classes.values())
        if key != "roc_auc" or not formatter.positive
    ]
    if not keys:
        return None
    labels, notes = list(classes), [formatter("tables.classes.note")]
    if len(labels) > _LISTED_CLASSES:
        order = "f1" if "f1" in keys else keys[0]
        labels = weakest_first(formatter.record, order)[:_LISTED_CLASSES]
        notes.append(
            formatter("tables.classes.cut", shown=len(labels), total=len(classes), metric=formatter.term(order))
        )
    columns = [label_column(formatter("tables.class")), Column(formatter("tables.rows"), 9)]
    rows = [
        [
            Cell(class_name(formatter, label)),
            Cell(formatter.language.count(classes[label].rows), style="n"),
            *(stacked(formatter, key, classes[label].metrics.get(key)) for key in keys),
        ]
        for label in labels
    ]
    return TableBlock(
        [*columns, *(Column(formatter.name(key), 14) for key in keys)],
        rows,
        notes,
        formatter("tables.classes.title"),
        key="class-table",
    )


def thresholds_table(formatter: MetricFormatter) -> TableBlock | None:
    if len(all_rows := formatter.record.charts.thresholds) < 2:
        return None
    aims = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
    nearest = [min(all_rows, key=lambda row: abs(row.flagged - aim)) for aim in aims]
    in_use = formatter.record.data.threshold
    nearest += [row for row in all_rows if row.threshold == in_use]
    chosen = sorted({row.threshold: row for row in nearest}.values(), key=lambda row: -row.threshold)
    rows = [
        [
            Cell(formatter.language.exact(row.threshold), formatter("decision.marks.row"), "strong")
            if row.threshold == in_use
            else Cell(formatter.language.exact(row.threshold)),
            Cell(formatter.language.percent(row.flagged, trim=False), style="n"),
            *(Cell(formatter.value(key, value), style="n") for key, value in _rates(row).items()),
            Cell(formatter.language.number(row.lift), style="n"),
        ]
        for row in chosen
    ]
    titles = [
        formatter("tables.thresholds.flagged"),
        *map(formatter.name, _rates(all_rows[0])),
        formatter("tables.thresholds.lift"),
    ]
    columns = [label_column(formatter("tables.thresholds.threshold")), *(Column(title, 13.5) for title in titles)]
    note = formatter("tables.thresholds.note", positive=formatter.positive)
    return TableBlock(columns, rows, [note], formatter("tables.thresholds.title"), "compact", "threshold-table")


def _rates(row: ThresholdRow) -> dict[str, float]:
    return {"precision": row.precision, "recall": row.recall, "fpr": row.fpr, "f1": row.f1}


def _long(formatter: MetricFormatter, labels: Iterable[str]) -> bool:
    """Whether they need the page's whole width."""
    return max(len(class_name(formatter, label)) for label in labels) > 24


def _mix_ups(formatter: MetricFormatter, pairs: list[ConfusedPair]) -> Figure:
    rows = [
        [
            Cell(class_name(formatter, pair.actual)),
            Cell(class_name(formatter, pair.predicted)),
            Cell(formatter.language.count(pair.count), style="n"),
        ]
        for pair in pairs
    ]
    wide = _long(formatter, (label for pair in pairs for label in (pair.actual, pair.predicted)))
    columns = [
        label_column(formatter("tables.actual")),
        label_column(formatter("tables.taken-for")),
        Column(formatter("tables.times"), 10 if wide else 20),
    ]
    caption = formatter("figures.mix-ups.caption", share=sum(pair.share_of_errors for pair in pairs))
    tied = len(pairs) > 1 and pairs[0].count == pairs[1].count
    title = formatter(
        f"figures.mix-ups.title-{'tied' if tied else 'first'}", actual=rows[0][0].text, predicted=rows[0][1].text
    )
    return Figure(title, caption, table=TableBlock(columns, rows), wide=wide)


def _class_recall(formatter: MetricFormatter) -> Figure | None:
    if not (ranked := weakest_first(formatter.record, "recall")):
        return None
    labels = ranked[:_OPENING_ROWS]
    wide = _long(formatter, labels)
    measures = [formatter.record.classes[label].metrics["recall"] for label in labels]
    overall = formatter.record.metrics.get("accuracy")
    rows = [
        [Cell(class_name(formatter, label)), bar, Cell(formatter.value("recall", measure.value), style="n")]
        for label, measure, bar in zip(
            labels, measures, bars(measures, overall.value if overall else None, (0, 1)), strict=True
        )
    ]
    columns = [
        label_column(formatter("tables.class")),
        Column(formatter("tables.scale"), 26 if wide else 44, "column"),
        Column(formatter("tables.found"), 10 if wide else 20),
    ]
    said = {"cut" if len(labels) < len(ranked) else "whole": True, "caption": True}
    caption = formatter.sentences("figures.class-recall", said, shown=len(labels), total=len(ranked))
    tied = len(measures) < 2 or measures[0].value == measures[1].value
    title = formatter(
        f"figures.class-recall.title-{'tied' if tied else 'first'}", label=formatter.vocabulary.called(labels[0])
    )
    return Figure(title, caption, table=TableBlock(columns, rows), wide=wide)


def _confusion(confusion: Confusion, formatter: MetricFormatter, accent: str, small: bool) -> Figure:
    labels, counts = confusion.labels, confusion.rows()
    shown = list(range(len(labels)))
    if cut := len(labels) > _MATRIX_CLASSES:
        missed = sorted(shown, key=lambda index: counts[index].get(index, 0) - sum(counts[index].values()))
        shown = sorted(missed[:_MATRIX_CLASSES])
    names = [shortened(class_name(formatter, labels[index]), 64) for index in shown]
    # A label too long to head a column is known there by its number.
    numbered = max(map(len, names)) * (len(names) + cut) > (32 if small else 72)
    heads = [f"({place + 1})" for place in range(len(names))] if numbered else list(names)
    names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)] if numbered else names
    heads += [formatter("tables.other")] if cut else []
    rows = []
    for name, index in zip(names, shown, strict=True):
        total, row = sum(counts[index].values()), [counts[index].get(other, 0) for other in shown]
        row += [sum(count for other, count in counts[index].items() if other not in shown)] if cut else []
        rows.append([Cell(name), *(_shaded(count, total, formatter, accent) for count in row)])
    width = min(70 if small else 82, 100 - min(36, 0.9 * max(map(len, names)))) / len(heads)
    columns = [label_column(formatter("tables.actual")), *(Column(head, width, "column") for head in heads)]
    style = "matrix" + (" large" if small and len(names) <= 2 else " dense" if len(names) > 4 else "")
    said = {"caption-weighted" if "weight" in formatter.record.data.columns else "caption": True, "cut": cut}
    caption = formatter.sentences("figures.confusion", said, shown=len(shown), total=len(labels))
    table = TableBlock(columns, rows, style=style)
    return Figure(
        _confusion_title(formatter, labels, counts),
        caption,
        table=table,
        y_title=formatter("figures.predicted"),
        wide=not small,
    )


def _confusion_title(formatter: MetricFormatter, labels: list[str], counts: list[dict[int, float]]) -> str:
    # Right answers less wrong ones, for the classes that occur.
    leads = {labels[at]: 2 * row.get(at, 0) - sum(row.values()) for at, row in enumerate(counts) if row}
    mostly = sum(lead > 0 for lead in leads.values())
    variant = "all" if mostly == len(leads) else "some" if mostly else "none"
    if len(leads) == 2 and mostly == 1 and min(leads.values()) < 0:
        variant = "one"
    weakest = formatter.vocabulary.called(min(leads, key=leads.__getitem__))
    return formatter(f"figures.confusion.title-{variant}", mostly=mostly, total=len(leads), label=weakest)


def _shaded(count: float, total: float, formatter: MetricFormatter, accent: str) -> Cell:
    if not count:
        return Cell("0", style="soft")
    share = count / total
    # The middle tones are skipped: neither black nor white reads well on them.
    background = mix(WHITE, accent, 0.06 + 0.6 * share if share < 0.5 else 0.52 + 0.48 * share)
    return Cell(formatter.language.count(count), formatter.language.percent(share), shade=(background, on(background)))
