"""Finds what a gate on a fairness metric is held against."""

from collections.abc import Iterator
from typing import NamedTuple

from reporter.metrics.catalogue.fairness import GAPS
from reporter.record import Record
from reporter.record.gates import GateTerms
from reporter.record.measure import Measure


class Judged(NamedTuple):
    # The protected column, and the group where the metric is one of groups.
    where: list[str]
    measure: Measure | None
    # Chance pushes the value outwards, so it proves nothing unless its whole interval is outside.
    inflated: bool = False


def columns_of(gate: GateTerms, record: Record) -> list[str]:
    return gate.columns or [name for name, table in record.fairness.items() if len(table.columns) == 1]


def to_judge(gate: GateTerms, column: str, record: Record) -> Iterator[Judged]:
    table, key = record.fairness[column], gate.metric or ""
    large = {name: group for name, group in table.groups.items() if group.rows >= gate.min_rows}
    if key in GAPS:
        measures = table.among_larger.get(gate.min_rows, {}) if gate.min_rows else table.metrics
        gap = measures.get(key)
        yield Judged([column], gap, len(large) > 2 or not (gap and _beyond_chance(key, gap)))
    else:
        yield from (Judged([column, name], group.metrics.get(key)) for name, group in large.items())


def _beyond_chance(key: str, gap: Measure) -> bool:
    """Whether its interval rules out equal groups, whose ratio is 1 and whose difference is 0."""
    return (gap.high is not None and gap.high < 1) if GAPS[key].direction == "higher" else bool(gap.low)
