"""The section on protected groups: their gaps, and each group's own results."""

from collections.abc import Iterator

from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.catalogue.fairness import GAPS
from reporter.record.fairness import SMALL, Fairness
from reporter.render.group_tables import group_in_words
from reporter.render.model import Cell, Column, Node, TableBlock, label_column, paragraph, stacked

_GROUP_METRICS = (
    "base_rate", "selection_rate", "fnr", "fpr", "precision", "calibration_bias", "roc_auc", "mean_actual", "me", "mae",
)  # fmt: skip
# Further intersections have their gaps shown, and their groups in the record.
_MOST_GROUP_ROWS = 100


def fairness_section(formatter: MetricFormatter) -> Iterator[Node]:
    record = formatter.record
    by_model = {"": record.fairness} | {name: model.fairness for name, model in record.models.items()}
    tables = [(model, name, table) for model, tables in by_model.items() for name, table in tables.items()]
    yield paragraph(_reading(formatter, [table for _, _, table in tables]), style="lead-in")
    yield _gaps_table(formatter, [each for each in tables if each[2].groups])
    room = _MOST_GROUP_ROWS
    for name, table in record.fairness.items():
        room -= len(table.foremost())
        if table.groups and (room >= 0 or len(table.columns) == 1):
            yield _groups_table(formatter, name, table)
    yield paragraph(_limits(formatter, [table for _, _, table in tables]), style="note")


def _reading(formatter: MetricFormatter, tables: list[Fairness]) -> str:
    record = formatter.record
    outcome = next((check.outcome for check in record.checks if check.code == "disparity"), "off")
    undecided = any(gap.cause == "no-threshold" for table in tables for gap in table.metrics.values())
    differing = [
        table.columns[0] for table in tables if len(table.columns) == 1 and table.actual_gap and table.actual_gap.low
    ]
    kind = "rates" if record.data.labels else "amounts"
    selected = {table.metrics["selection_rate"].value for table in tables if "selection_rate" in table.metrics}
    said = {
        "alike": selected and selected <= {0, 1},
        "found": outcome == "fired",
        "none-found": outcome == "passed",
        "untested": outcome == "not-applicable" and not undecided,
        "no-threshold": undecided,
        "threshold": record.data.threshold is not None and not record.data.thresholds,
        "selected": selected,
        f"{kind}-differ": differing,
        "conflict": record.data.labels and not differing,
    }
    columns = formatter.listed(dict.fromkeys(differing)) if differing else ""
    positive = formatter.positive if selected else ""
    return formatter.sentences(
        "fairness.reading", said, columns=columns, threshold=record.data.threshold, positive=positive
    )


def _limits(formatter: MetricFormatter, tables: list[Fairness]) -> str:
    values = {value for table in tables for group in table.groups.values() for value in group.values}
    left_out = dict.fromkeys(" & ".join(table.columns) for table in tables if not table.groups)
    said = {"missing": "∅" in values, "left-out": left_out, "scope": True}
    return formatter.sentences("fairness.limits", said, columns=formatter.listed(left_out, 6) if left_out else "")


def _gaps_table(formatter: MetricFormatter, tables: list[tuple[str, str, Fairness]]) -> TableBlock:
    record = formatter.record
    keys = [key for key in GAPS if any(key in table.metrics for _, _, table in tables)]
    challenger = record.comparison.challenger if record.comparison else None
    rows = []
    for model, name, table in tables:
        called = formatter.vocabulary.model_called(model or challenger or "")
        lines = [(called, len(table.groups), table.metrics)]
        if table.small_groups and SMALL in table.among_larger:
            larger = " · ".join(filter(None, [called, formatter("fairness.gaps.larger", small=SMALL)]))
            lines.append((larger, len(table.groups) - table.small_groups, table.among_larger[SMALL]))
        for which, groups, measures in lines:
            heading = Cell(shortened(name, LABEL), which, "stacked")
            gaps = (stacked(formatter, key, measures.get(key)) for key in keys)
            rows.append([heading, Cell(formatter.language.count(groups), style="n"), *gaps])
    columns = [
        label_column(formatter("fairness.gaps.column")),
        Column(formatter("fairness.gaps.groups"), 9),
        *(Column(formatter.name(key), 14 if len(keys) > 4 else 17) for key in keys),
    ]
    causes = dict.fromkeys(
        formatter.cause(gap) for _, _, table in tables for gap in table.metrics.values() if gap.cause
    )
    said = {
        "note": True,
        "classes": record.data.labels and record.data.positive is None,
        "small": any(table.small_groups for _, _, table in tables),
    }
    notes = [
        formatter.sentences("fairness.gaps", said, small=SMALL),
        *(formatter("fairness.gaps.cause", cause=cause) for cause in causes),
        formatter.units_note(keys),
    ]
    return TableBlock(columns, rows, notes, formatter("fairness.gaps.title"))


def _groups_table(formatter: MetricFormatter, name: str, table: Fairness) -> TableBlock:
    groups = [table.groups[each] for each in table.foremost()]
    keys = [key for key in _GROUP_METRICS if key in groups[0].metrics] or ["accuracy"]
    finding = next((each for each in formatter.record.findings if each.code == "disparity"), None)
    marked = {
        (tuple(each[side].values()), "calibration_bias" if each["criterion"] == "calibration" else each["criterion"])
        for each in (finding.evidence["found"] if finding else ())
        if each["columns"] == table.columns
        for side in ("higher", "lower")
    }
    rows, has_marks = [], False
    for group in groups:
        pairs = zip(table.columns, group.values, strict=True)
        heading = " & ".join(group_in_words(formatter, {column: value}) for column, value in pairs)
        row = [Cell(heading), Cell(formatter.language.count(group.rows), style="n")]
        for key in keys:
            cell = stacked(formatter, key, group.metrics.get(key))
            if (tuple(group.values), "error_rate" if key == "accuracy" else key) in marked:
                cell = cell._replace(text=f"{SIGNS['warning']} {cell.text}", style=f"{cell.style} strong")
                has_marks = True
            row.append(cell)
        rows.append(row)
    columns = [
        label_column(formatter("tables.slices.group")),
        Column(formatter("tables.rows"), 7.5),
        *(Column(formatter.name(key), 11.3 if len(keys) > 4 else 18) for key in keys),
    ]
    said = {"marks": has_marks, "cut": len(groups) < len(table.groups)}
    note = formatter.sentences(
        "fairness.groups", said, sign=SIGNS["warning"], shown=len(groups), total=len(table.groups)
    )
    title = formatter("fairness.groups.title", column=shortened(name, LABEL))
    return TableBlock(columns, rows, [note, formatter.units_note(keys)], title)
