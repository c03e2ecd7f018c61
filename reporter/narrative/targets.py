"""Sorts several outputs or labels by how the model does on them. Every list has the weakest first."""

import msgspec

from reporter.record import Record
from reporter.record.measure import shortfall
from reporter.record.targets import Target


class Entry(msgspec.Struct):
    name: str
    # Of a label, those that have it.
    rows: int
    gaps: int
    # On the metric that each target is judged by.
    value: float | None
    # Where it is behind a rival: the rival's value, the share of this model's error that it lacks, and the test.
    rival_value: float | None = None
    loss: float | None = None
    p_value: float | None = None


class Tally(msgspec.Struct):
    metric: str
    total: int
    judged: list[Entry]
    beaten: list[Entry]
    # Shown to have little or no skill; and of these, to be worse than no model.
    useless: list[Entry]
    harmful: list[Entry]
    unproven: list[Entry]
    # Their actuals are the same in every row.
    constant: list[Entry]
    never_given: list[Entry]
    behind: list[Entry]
    # Some rows lack their actuals; here the one with the most such rows is first.
    incomplete: list[Entry]


def tally(record: Record) -> Tally | None:
    if record.by_target is None:
        return None
    key, targets = record.by_target.metric, record.targets
    entries = {name: _entry(record, name, each, key) for name, each in targets.items()}
    judged = [name for name, each in targets.items() if each.skill.value is not None]

    def that(*outcomes: str) -> list[Entry]:
        return [entries[name] for name in judged if targets[name].skill.outcome in outcomes]

    unused = (name for name in judged if (found := targets[name].metrics.get("precision")) and found.value is None)
    return Tally(
        metric=key,
        total=len(targets),
        judged=[entries[name] for name in judged],
        beaten=that("beats"),
        useless=that("ties", "loses"),
        harmful=that("loses"),
        unproven=that("unknown"),
        constant=[entries[name] for name, each in targets.items() if each.skill.value is None],
        never_given=[entries[name] for name in unused],
        behind=sorted((each for each in entries.values() if each.loss), key=lambda each: -(each.loss or 0)),
        incomplete=sorted((each for each in entries.values() if each.gaps), key=lambda each: -each.gaps),
    )


def _entry(record: Record, name: str, target: Target, key: str) -> Entry:
    entry = Entry(name, target.rows, target.gaps, target.metrics[key].value)
    if entry.value is None or not (target.rival and target.difference) or target.rival.value is None:
        return entry
    ours, theirs = (shortfall(each, record.glossary[key]) for each in (entry.value, target.rival.value))
    if ours > theirs and target.difference.p_adjusted is not None:
        entry.rival_value, entry.loss, entry.p_value = (
            target.rival.value,
            1 - theirs / ours,
            target.difference.p_adjusted,
        )
    return entry
