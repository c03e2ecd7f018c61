"""How decisions and errors differ between protected groups."""

from collections.abc import Iterator
from typing import Literal

from reporter.record.measure import Measure, Measures, Part

SHOWN_GROUPS = 20
# A group with fewer rows is small: chance may put its rates anywhere.
SMALL = 30
# What groups are compared in. `calibration` is the mean probability minus the base rate.
Criterion = Literal["selection_rate", "fnr", "fpr", "precision", "calibration", "error_rate", "me", "mae"]


class ProtectedGroup(Part, kw_only=True):
    # One for each of Fairness.columns.
    values: list[str]
    rows: int
    metrics: Measures


class Contrast(Part, kw_only=True):
    """Two groups that differ in a criterion beyond chance: those that do so most surely, or most widely."""

    criterion: Criterion
    # The class that is set against the rest, where there is no positive one.
    label: str | None = None
    # Keys of Fairness.groups, with their values and their base rates or mean actuals.
    higher: str
    lower: str
    values: tuple[float, float]
    actuals: tuple[float, float] | None = None
    # The gap is at least this, allowing for every pair, criterion, column and model compared.
    least: float
    # The gap over the lower value; for bias over the MAE, and for calibration over the base rate. A rate counts from
    # its nearer end, 0 or 1. None where the divisor is 0.
    relative: float | None


class Fairness(Part, kw_only=True):
    """One protected column, or an intersection of several."""

    columns: list[str]
    # The gaps between the groups, and the selection rate of all rows.
    metrics: Measures
    # By value, or values joined by " & ". Empty where an intersection has too many groups to assess.
    groups: dict[str, ProtectedGroup]
    contrasts: list[Contrast] = []
    # The gap in the base rate or the mean actual, which is the data's and not the model's.
    actual_gap: Measure | None = None
    # The gaps among the groups with at least so many rows, for each `min_rows` of a gate, and without the small ones.
    among_larger: dict[int, Measures] = {}

    @property
    def small_groups(self) -> int:
        return sum(group.rows < SMALL for group in self.groups.values())

    def foremost(self) -> list[str]:
        """The groups that documents show, in their own order: those in a contrast, and the largest."""
        named = {name for each in self.contrasts for name in (each.higher, each.lower)}
        kept = set(sorted(self.groups, key=lambda name: (name not in named, -self.groups[name].rows))[:SHOWN_GROUPS])
        return [name for name in self.groups if name in kept]


def every_measure(tables: dict[str, Fairness]) -> Iterator[Measure]:
    for table in tables.values():
        for measures in (table.metrics, *table.among_larger.values(), *(g.metrics for g in table.groups.values())):
            yield from measures.values()
