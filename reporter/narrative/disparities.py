"""The contrasts between protected groups, in the shape that the rule `disparity` reads."""

from math import log
from typing import Any

from reporter.record import Record
from reporter.record.fairness import Contrast, Fairness

# Records hold no infinity.
_HUGE = 1e9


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
            "relative": _HUGE if each.relative is None else each.relative,
            "actuals": each.actuals and list(each.actuals),
            "actuals_differ": bool(table.actual_gap and table.actual_gap.low),
            "widening": _widening(each, table),
        }
        for model, table in tables
        for each in table.contrasts
    ]

    def rank(each: dict[str, Any]) -> tuple[bool, int, float]:
        return each["model"] != record.recommended, len(each["columns"]), -each["least"] / each["gap"]

    return sorted(found, key=rank)


def _widening(gap: Contrast, table: Fairness) -> float:
    """How many times as wide the gap is as that of the two groups' actuals; huge where those cannot account for it.

    A model with the same error rates in both groups has at most the base rates' odds ratio in its selection rates, and
    just that ratio in its precision. Errors that are in proportion to the amounts have the ratio of their means.
    """
    if not (gap.actuals and table.actual_gap and table.actual_gap.low and gap.actuals[0] > gap.actuals[1]):
        return _HUGE
    higher, lower = gap.values
    if gap.criterion == "mae" and min(lower, gap.actuals[1]) > 0:
        return log(higher / lower) / log(gap.actuals[0] / gap.actuals[1])
    if gap.criterion not in ("selection_rate", "precision"):
        return _HUGE
    # Half a row at each end keeps the odds of 0% and 100% finite.
    half = 0.5 / (table.groups[gap.higher].rows + table.groups[gap.lower].rows)
    own, actual = (
        log((high + half) * (1 - low + half) / (low + half) / (1 - high + half))
        for high, low in (gap.values, gap.actuals)
    )
    # Chance puts precision above its expected ratio half the time, so only the part of its gap that is sure counts.
    return own / actual * (gap.least / (higher - lower) if gap.criterion == "precision" else 1)
