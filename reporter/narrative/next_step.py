"""What to do about the gate that stands in the way."""

from math import ceil, log10

from reporter.record import Record
from reporter.record.fairness import SMALL
from reporter.record.gates import GateResult

# Nobody will test on more than this many times the rows.
_MOST_GROWTH = 100


def first_unmet(record: Record) -> GateResult | None:
    """Of the gates that failed, or else of the undecided ones: the first that another threshold would not settle."""
    unmet = [gate for gate in record.gates if gate.outcome == record.verdict != "pass"]
    return min(unmet, key=lambda gate: threshold_meets(gate, record), default=None)


def threshold_meets(gate: GateResult, record: Record) -> bool:
    """Whether the gate passes at the recommended threshold."""
    best = record.best_threshold
    gates = best.gates if best and best.threshold is not None else None
    return bool(gates and gates.ranges and gate.name in gates.by_gate)


def undecided_at(gate: GateResult, record: Record) -> float | None:
    """A threshold at which the gates are within their bounds, though the test is too small to show it."""
    gates = record.best_threshold.gates if record.best_threshold else None
    if not gates or not gates.undecided or gate.name not in gates.by_gate:
        return None
    low, high = max(gates.undecided, key=lambda ends: ends[1] - ends[0])
    middle = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    return next((each for each in middle if low <= each <= high), low)


def rows_to_settle(gate: GateResult, rows: int) -> int | None:
    """About how many rows would put the whole interval inside the bound, if the value stayed as it is."""
    measure = gate.measure
    if not measure or measure.value is None or measure.low is None or measure.high is None:
        return None
    sides = ((gate.min, measure.low), (gate.max, measure.high))
    gaps = [(abs(end - measure.value), abs(bound - measure.value)) for bound, end in sides if bound is not None]
    # An interval narrows with the root of the rows.
    growth = max((reach / room) ** 2 if room else _MOST_GROWTH for reach, room in gaps)
    if not 1 < growth < _MOST_GROWTH:
        return None
    step = 10 ** max(int(log10(growth * rows)) - 1, 0)
    return ceil(growth * rows / step) * step


def held_up_by_small_groups(gate: GateResult, record: Record) -> bool:
    """Whether the gate is undecided with groups in it that more rows would hardly settle."""
    undecided = gate.kind == "fairness" and gate.why in ("interval-crosses", "no-interval", "gap-may-be-chance")
    if not undecided or gate.min_rows >= SMALL:
        return False
    table = record.fairness[gate.where[0]]
    return SMALL in table.among_larger and any(gate.min_rows <= each.rows < SMALL for each in table.groups.values())
