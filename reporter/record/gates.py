"""The outcome of the policy's gates."""

from typing import Literal

from reporter.record.measure import Measure, Part

Verdict = Literal["pass", "fail", "inconclusive"]
Kind = Literal[
    "overall", "slices", "targets", "difference", "relative-difference", "change", "relative-change",
    "no-critical-finding", "bands", "level",
    "fairness",
]  # fmt: skip
Why = Literal[
    "inside",
    "outside",
    "interval-crosses",  # or the value is approximate, and may lie on either side
    "undefined",  # Measure.cause says why
    "no-interval",  # so does it here
    "not-measured",  # the metric does not belong to this task, or to single classes
    "no-class",  # the data have no such class
    "no-target",  # nor such an output or label, or none has min_rows
    "no-champion",
    "no-reference",
    "no-slices",  # the column was not declared, or no slice has min_rows
    "no-level",  # the forecast's key gives no such level
    "not-protected",  # a fairness metric needs its column among --protected
    "gap-may-be-chance",  # the gap is outside, but chance widens it and its interval reaches inside
    "zero-reference",  # the champion's value is zero, or its interval holds zero
]


class GateTerms(Part, kw_only=True):
    """What a gate asks."""

    # What a waiver calls it.
    name: str
    # What is bounded: the metric, the metric on every slice, or the metric minus the champion's. A relative
    # difference is a fraction of the size of the champion's value.
    kind: Kind
    metric: str | None = None
    # The class whose metric is bounded.
    label: str | None = None
    # The one of several outputs or labels whose metric is bounded.
    target: str | None = None
    # The level of a forecast whose metric is bounded.
    level: str | None = None
    # The columns whose slices or protected groups are bounded; none means every declared one.
    columns: list[str] = []
    # Smaller slices are passed over.
    min_rows: int = 0
    min: float | None = None
    max: float | None = None
    judge: Literal["interval", "value"] = "interval"


class GateResult(GateTerms, kw_only=True):
    outcome: Verdict
    why: Why
    # What was held against the bounds; for slices, the one that fared worst.
    measure: Measure | None = None
    # That slice, as column and value (the column alone for "no-slices"); or the codes of the critical findings.
    where: list[str] = []
    # Slices passed over for having fewer than min_rows.
    skipped: int = 0
