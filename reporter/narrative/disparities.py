"""The contrasts between protected groups, in the shape that the rule `disparity` reads."""

from typing import Any

from reporter.record import Record
from reporter.record.fairness import Fairness


def assessed(record: Record) -> dict[str | None, dict[str, Fairness]]:
    """By model in a comparison. A report is about one model, which needs no name."""
    if record.kind == "report":
        return {None: record.fairness} if record.fairness else {}
    return {name: model.fairness for name, model in record.models.items() if model.fairness}


def disparities(record: Record) -> list[dict[str, Any]] | None:
    """Single columns before intersections, and the surest first. None where no groups could be compared."""
    tables = [(model, table) for model, tables in assessed(record).items() for table in tables.values()]
    gaps = (gap for _, table in tables for key, gap in table.metrics.items() if key != "selection_rate")
    if all(gap.low is None for gap in gaps):
        return None
    found = [
        {
            "subject": " / ".join(filter(None, [model, *table.columns, each.criterion])),
            "model": model,
            "criterion": each.criterion,
            "unit_of": "error_rate" if record.data.labels else each.criterion,
            "label": each.label,
            "columns": table.columns,
            "higher": dict(zip(table.columns, table.groups[each.higher].values, strict=True)),
            "lower": dict(zip(table.columns, table.groups[each.lower].values, strict=True)),
            "rows": [table.groups[each.higher].rows, table.groups[each.lower].rows],
            "ends": list(each.values),
            "gap": each.values[0] - each.values[1],
            "least": each.least,
            # Nothing is beside a value of 0, so any gap from it is large.
            "relative": 1e9 if each.relative is None else each.relative,
            "actuals": each.actuals and list(each.actuals),
            "actuals_differ": bool(table.actual_gap and table.actual_gap.low),
        }
        for model, table in tables
        for each in table.contrasts
    ]

    def rank(each: dict[str, Any]) -> tuple[bool, int, float]:
        return each["model"] != record.recommended, len(each["columns"]), -each["least"] / each["gap"]

    return sorted(found, key=rank)
