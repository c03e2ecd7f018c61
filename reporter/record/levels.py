"""A forecast summed over some of its key's columns."""

from typing import Literal

from reporter.record.measure import Measure, Measures, Part

TOTAL = "total"
LEVEL_METRICS = ("me", "mae", "mse", "rmse", "mape", "smape", "nmb", "nme", "relmae")
# Why a report lacks the levels that its key suggests, or the bands that were asked for.
Omission = Literal["levels-undated", "levels-scattered", "levels-have-totals", "bands-compared", "bands-graded"]


class Level(Part, kw_only=True):
    # The key's columns that it keeps: none for the total, and all for the series themselves.
    columns: list[str]
    groups: int
    # One sum for each group, time and origin; and those of them that lack some of the group's series.
    sums: int
    incomplete: int = 0
    # What the intervals of the sums rest on, as in `Uncertainty`.
    resampled: str | None = None
    metrics: Measures
    # The sums' absolute errors over those of their rows: 1 where nothing cancels.
    remaining: Measure | None = None
    # The sums' RMSE over the one that independent, unbiased errors would give.
    pile_up: Measure | None = None
    # Another level with the very same groups, as where one column is nested in another.
    same_as: str | None = None
