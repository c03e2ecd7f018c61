"""The outcome of the policy's gates."""

from typing import Literal

from reporter.record.measure import Measure, Part

Verdict = Literal["pass", "fail", "inconclusive"]


class GateResult(Part, kw_only=True):
    # What a waiver calls it.
    name: str
    outcome: Verdict
    # What is bounded: the metric, the metric on every slice, or its difference from the champion.
    kind: Literal["overall", "slices", "difference", "relative-difference", "no-critical-finding"]
    metric: str | None = None
    min: float | None = None
    max: float | None = None
    judge: Literal["interval", "value"] = "interval"
    # What was held against the bounds; for slices, the one that fared worst.
    measure: Measure | None = None
    # That slice, as column and value; or the codes of the critical findings.
    where: list[str] = []
    why: Literal[
        "inside",
        "outside",
        "interval-crosses",
        "undefined",
        "no-interval",
        "no-champion",
        "no-slices",
        "zero-reference",
    ]
