"""What each figure shows to be true: the variant of its title, and the values that the title names.

A title describes what is drawn, and judges nothing. With no variant, a figure keeps the title that only names it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from reporter.record import Record
from reporter.record.charts import Cloud, Curve, ReliabilityBin, Timeline
from reporter.record.measure import ROWS_FOR_DECILES


class Title(NamedTuple):
    variant: str | None = None
    values: Mapping[str, Any] = {}

    def key(self, figure: str) -> str:
        return f"figures.{figure}.title-{self.variant}" if self.variant else f"figures.{figure}.title"


def timeline(line: Timeline) -> Title:
    error = np.subtract(line.predicted, line.actual)
    if not error.any():
        return Title("exact")
    lean = "low" if np.mean(error < 0) >= 2 / 3 else "high" if np.mean(error > 0) >= 2 / 3 else "mixed"
    if len(error) < 8 or not np.ptp(line.actual):
        return Title(lean) if lean != "mixed" else Title()
    # What is left of the actuals' movement, whatever the forecast's level.
    left = np.var(error) / np.var(line.actual)
    return Title(f"{'follows' if left <= 0.3 else 'partly' if left <= 0.8 else 'misses'}-{lean}")


def actual_predicted(record: Record) -> Title:
    facts = record.diagnostics.errors
    r2, r = (record.metrics[key].value if key in record.metrics else None for key in ("r2", "pearson_r"))
    if facts is None or r2 is None:
        return Title()
    if r is None:
        return Title("constant")
    # A few extreme actuals can make a shapeless cloud look like a line.
    usual = facts.extreme_actuals.without.get("r2", r2) if facts.extreme_actuals else r2
    if usual < 0.5 <= r2:
        return Title("extremes")
    if r2 >= 0.5:
        return Title("close" if min(r2, usual) >= 0.9 else "follows")
    return Title("off" if r >= 0.8 else "loose" if r >= 0.3 else "unrelated" if r > -0.3 else "reversed")


def residuals(cloud: Cloud) -> Title:
    """The errors' mean size in the upper half of the predictions, against that in the lower."""
    if grid := cloud.grid:
        counts = np.array(grid.counts)
        edges = np.linspace(*grid.y_range, len(counts) + 1)
        rows, sizes = counts.sum(axis=0), np.abs(edges[:-1] + edges[1:]) / 2 @ counts
    else:
        assert cloud.points
        column = np.unique(cloud.points.x, return_inverse=True)[1]
        rows, sizes = np.bincount(column), np.bincount(column, np.abs(cloud.points.y))
    upper = np.cumsum(rows) - rows / 2 > rows.sum() / 2
    if min(rows[upper].sum(), rows[~upper].sum()) < ROWS_FOR_DECILES / 2 or not sizes.any():
        return Title()
    high, low = (sizes[half].sum() / rows[half].sum() for half in (upper, ~upper))
    return Title("grow" if high > 1.25 * low else "shrink" if low > 1.25 * high else "even")


def horizons(curve: Curve) -> Title:
    half = len(curve.y) // 2
    early, late = np.mean(curve.y[:half]), np.mean(curve.y[-half:])
    return Title("grows" if late > 1.1 * early else "shrinks" if early > 1.1 * late else "even")


def gains(curve: Curve) -> Title:
    reached = float(np.interp(curve.x[-1] / 5, curve.x, curve.y)) / curve.y[-1]
    variant = "all" if reached >= 0.95 else "some" if reached >= 0.25 else "chance" if reached >= 0.15 else "worse"
    return Title(variant, {"tenths": round(10 * reached)})


def reliability(bins: Sequence[ReliabilityBin]) -> Title:
    high = sum(each.stated > each.high + 1e-9 for each in bins)
    low = sum(each.stated < each.low - 1e-9 for each in bins)
    counts = {"high": high, "low": low, "within": len(bins) - high - low, "groups": len(bins)}
    # Chance alone puts one group in twenty outside its interval.
    if high + low <= len(bins) / 8:
        return Title("within", counts)
    return Title("both" if high and low else "high" if high else "low", counts)


def extremes(values: Mapping[str, float | None], *ends: Literal["lowest", "highest"], tie: float = 1e-9) -> Title:
    """Names what has the lowest or the highest value, unless that is a tie or a value is missing."""
    known = sorted((value, name) for name, value in values.items() if value is not None)
    if len(known) < max(len(values), 2):
        return Title()
    leaders = {end: known[:2] if end == "lowest" else known[:-3:-1] for end in ends}
    if any(abs(first[0] - second[0]) < tie for first, second in leaders.values()):
        return Title()
    return Title("extremes", {end: pair[0][1] for end, pair in leaders.items()})


def model_errors(curves: Mapping[str, Curve]) -> Title:
    usual, large = (
        extremes({name: float(np.interp(share, curve.x, curve.y)) for name, curve in curves.items()}, "lowest").values
        for share in (0.5, 0.9)
    )
    if not usual or not large:
        return Title()
    names = {"usual": usual["lowest"], "large": large["lowest"]}
    return Title("one" if names["usual"] == names["large"] else "two", names)
