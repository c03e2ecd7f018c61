"""What the model relies on: its features, by their importance."""

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.measure import Measure
from reporter.record.tracked import LoggedImportances, PermutationImportances
from reporter.render.model import Cell, Column, TableBlock, bars, label_column


def reliance(formatter: MetricFormatter) -> list[TableBlock]:
    found = next((origin.importances for origin in formatter.record.provenance.origins), None)
    if found is None:
        return []
    table = _logged(formatter, found) if isinstance(found, LoggedImportances) else _shuffled(formatter, found)
    said = {"cut": len(found.features) < found.count, "not-cause": True}
    more = formatter.sentences("tracked.reliance", said, shown=len(found.features), total=found.count)
    return [table._replace(notes=[*table.notes, more], key="reliance")]


def _logged(formatter: MetricFormatter, found: LoggedImportances) -> TableBlock:
    marks = bars([Measure(value=each.value, low=0, high=each.value) for each in found.features], 0)
    rows = [
        [Cell(shortened(each.feature, LABEL)), Cell(formatter.language.percent(each.value, trim=False), style="n"), bar]
        for each, bar in zip(found.features, marks, strict=True)
    ]
    columns = [
        label_column(formatter("tracked.reliance.feature")),
        Column(formatter("tracked.reliance.share"), 22),
        Column("", 30, "column"),
    ]
    counts_splits = found.file.endswith(("_split.json", "_weight.json"))
    note = formatter.sentences("tracked.reliance", {"logged": True, "splits": counts_splits}, file=found.file)
    return TableBlock(columns, rows, [note])


def _shuffled(formatter: MetricFormatter, found: PermutationImportances) -> TableBlock:
    measures = [Measure(value=each.value, low=each.low, high=each.high) for each in found.features]
    number = formatter.language.number
    rows = [
        [
            Cell(shortened(each.feature, LABEL)),
            Cell(number(each.value), style="n strong" if (each.low or 0) > 0 else "n"),
            Cell(formatter.between(number(each.low), number(each.high)), style="n soft"),
            bar,
        ]
        for each, bar in zip(found.features, bars(measures, 0), strict=True)
    ]
    columns = [
        label_column(formatter("tracked.reliance.feature")),
        Column(formatter(f"tracked.reliance.rise.{found.loss}"), 20),
        Column(formatter("tables.interval"), 25),
        Column(formatter("tables.zero"), 24, "column"),
    ]
    return TableBlock(columns, rows, [formatter("tracked.reliance.shuffled", found=found)])
