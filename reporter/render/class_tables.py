"""Tables about classes: the confusion matrix, each class's metrics, and the thresholds."""

from collections.abc import Iterable, Iterator

from reporter.i18n.phrases import LABEL, MetricFormatter, weakest_first
from reporter.i18n.text import shortened
from reporter.record.diagnostics import ConfusedPair
from reporter.record.evaluation import Confusion
from reporter.render.colour import WHITE, mix, on
from reporter.render.model import Cell, Column, Figure, TableBlock, bars, label_column

_MATRIX_CLASSES = 10
_LISTED_CLASSES = 25
_OPENING_ROWS = 6


def class_figures(words: MetricFormatter, accent: str) -> Iterator[tuple[str, Figure]]:
    if not (confusion := words.record.confusion):
        return
    few = len(confusion.labels) <= 4
    yield (
        "small-confusion" if few else "confusion",
        _confusion(confusion, words, accent, few and not _long(confusion.labels)),
    )
    if recall := _class_recall(words):
        yield "class-recall", recall
    if not few and (facts := words.record.diagnostics.classes) and facts.confused:
        yield "mix-ups", _mix_ups(words, facts.confused[:_OPENING_ROWS])


def classes_table(words: MetricFormatter) -> TableBlock | None:
    classes = words.record.classes
    keys = [
        key
        for key in ("precision", "recall", "f1", "fpr", "roc_auc")
        if any(key in group.metrics and group.metrics[key].value is not None for group in classes.values())
        if key != "roc_auc" or not words.positive
    ]
    if not keys:
        return None
    labels, notes = list(classes), [words("tables.classes.note")]
    if len(labels) > _LISTED_CLASSES:
        order = "f1" if "f1" in keys else keys[0]
        labels = weakest_first(words.record, order)[:_LISTED_CLASSES]
        notes.append(words("tables.classes.cut", shown=len(labels), total=len(classes), metric=words.name(order)))
    columns = [label_column(words("tables.class")), Column(words("tables.rows"), 9)]
    rows = [
        [
            Cell(shortened(label, LABEL)),
            Cell(words.language.count(classes[label].rows), style="n"),
            *(words.stacked(key, classes[label].metrics.get(key)) for key in keys),
        ]
        for label in labels
    ]
    return TableBlock(
        [*columns, *(Column(words.name(key), 14) for key in keys)], rows, notes, words("tables.classes.title")
    )


def thresholds_table(words: MetricFormatter) -> TableBlock | None:
    if len(all_rows := words.record.charts.thresholds) < 2:
        return None
    aims = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
    nearest = [min(all_rows, key=lambda row: abs(row.flagged - aim)) for aim in aims]
    chosen = {row.threshold: row for row in nearest}.values()
    digits = words.digits("f1", [row.threshold for row in chosen])
    keys = ("precision", "recall", "fpr", "f1")
    rows = [
        [
            Cell(words.language.number(row.threshold, digits)),
            Cell(words.language.percent(row.flagged, trim=False), style="n"),
            *(Cell(words.value(key, getattr(row, key)), style="n") for key in keys),
            Cell(words.language.number(row.lift), style="n"),
        ]
        for row in chosen
    ]
    titles = [words("tables.thresholds.flagged"), *map(words.name, keys), words("tables.thresholds.lift")]
    columns = [label_column(words("tables.thresholds.threshold")), *(Column(title, 13.5) for title in titles)]
    note = words("tables.thresholds.note", positive=words.positive)
    return TableBlock(columns, rows, [note], words("tables.thresholds.title"))


def _long(labels: Iterable[str]) -> bool:
    """Whether they need the page's whole width."""
    return max(map(len, labels)) > 24


def _mix_ups(words: MetricFormatter, pairs: list[ConfusedPair]) -> Figure:
    rows = [
        [
            Cell(shortened(pair.actual, LABEL)),
            Cell(shortened(pair.predicted, LABEL)),
            Cell(words.language.count(pair.count), style="n"),
        ]
        for pair in pairs
    ]
    wide = _long(cell.text for row in rows for cell in row)
    columns = [
        label_column(words("tables.actual")),
        label_column(words("tables.taken-for")),
        Column(words("tables.times"), 10 if wide else 20),
    ]
    caption = words("figures.mix-ups.caption", share=sum(pair.share_of_errors for pair in pairs))
    return Figure(words("figures.mix-ups.title"), caption, table=TableBlock(columns, rows), wide=wide)


def _class_recall(words: MetricFormatter) -> Figure | None:
    if not (ranked := weakest_first(words.record, "recall")):
        return None
    labels = ranked[:_OPENING_ROWS]
    wide = _long(labels)
    measures = [words.record.classes[label].metrics["recall"] for label in labels]
    overall = words.record.metrics.get("accuracy")
    rows = [
        [Cell(shortened(label, LABEL)), bar, Cell(words.value("recall", measure.value), style="n")]
        for label, measure, bar in zip(
            labels, measures, bars(measures, overall.value if overall else None, (0, 1)), strict=True
        )
    ]
    columns = [
        label_column(words("tables.class")),
        Column(words("tables.scale"), 26 if wide else 44, "column"),
        Column(words("tables.found"), 10 if wide else 20),
    ]
    caption = words("figures.class-recall.caption", shown=len(labels), total=len(ranked))
    return Figure(words("figures.class-recall.title"), caption, table=TableBlock(columns, rows), wide=wide)


def _confusion(confusion: Confusion, words: MetricFormatter, accent: str, small: bool) -> Figure:
    labels, counts = confusion.labels, confusion.counts
    shown = list(range(len(labels)))
    if cut := len(labels) > _MATRIX_CLASSES:
        missed = sorted(shown, key=lambda index: counts[index][index] - sum(counts[index]))
        shown = sorted(missed[:_MATRIX_CLASSES])
    names = [shortened(labels[index], 64) for index in shown]
    # A label too long to head a column is known there by its number.
    numbered = max(map(len, names)) * (len(names) + cut) > (28 if small else 72)
    heads = [f"({place + 1})" for place in range(len(names))] if numbered else list(names)
    names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)] if numbered else names
    heads += [words("tables.other")] if cut else []
    rows = []
    for name, index in zip(names, shown, strict=True):
        total, row = sum(counts[index]), [counts[index][other] for other in shown]
        row += [sum(count for other, count in enumerate(counts[index]) if other not in shown)] if cut else []
        rows.append([Cell(name), *(_shaded(count, total, words, accent) for count in row)])
    width = min(70 if small else 82, 100 - min(36, 0.9 * max(map(len, names)))) / len(heads)
    columns = [label_column(words("tables.actual")), *(Column(head, width, "column") for head in heads)]
    style = "matrix" + (" large" if small and len(names) <= 2 else " dense" if len(names) > 4 else "")
    weighted = "weight" in words.record.data.columns
    caption = words("figures.confusion.caption", shown=len(shown), total=len(labels), weighted=weighted)
    table = TableBlock(columns, rows, style=style)
    return Figure(
        words("figures.confusion.title"), caption, table=table, y_title=words("figures.predicted"), wide=not small
    )


def _shaded(count: float, total: float, words: MetricFormatter, accent: str) -> Cell:
    if not count:
        return Cell("0", style="soft")
    share = count / total
    # The middle tones are skipped: neither black nor white reads well on them.
    background = mix(WHITE, accent, 0.06 + 0.6 * share if share < 0.5 else 0.52 + 0.48 * share)
    return Cell(words.language.count(count), words.language.percent(share), shade=(background, on(background)))
