"""The reading of a reference period: whether the model got worse, the inputs moved, or the base rate did."""

from collections.abc import Iterable

from reporter.narrative.text_context import TextContext
from reporter.record import Record
from reporter.record.findings import Finding
from reporter.record.measure import Measure, MetricInfo


def reference_reading(record: Record, context: TextContext, beside: Iterable[Finding] = ()) -> str:
    """Without what the findings `beside` it say."""
    if (reference := record.reference) is None:
        return ""
    checks = {each.code: each for each in record.checks}
    worse, inputs, fall = checks["worse-than-reference"], checks["input-shift"], reference.decline
    compared = [key for key, each in reference.differences.items() if each.value is not None]
    key = next((key for key in (record.primary, fall and fall.metric) if key in compared), None)
    values = {
        "key": key,
        "went": key and _went(reference.differences[key], record.glossary[key]),
        "fall": fall,
        "outcome": worse.outcome,
        "max_p": worse.thresholds["max_p"],
        "shifted": inputs.evidence.get("shifted"),
        "differing": inputs.evidence.get("differing"),
        "large": inputs.evidence.get("large"),
    }
    said = [each.code for each in beside]
    # A shift of the output alone says nothing of the inputs.
    told = {"model": worse.code, "inputs": values["shifted"] and inputs.code, "rate": "base-rate-shift"}
    sentences = (context.text(f"reference.reading.{part}", **values) for part in told if told[part] not in said)
    return " ".join(filter(None, sentences))


def _went(change: Measure, info: MetricInfo) -> str | None:
    """None where the interval holds no change."""
    if change.low is None or change.high is None or change.low <= 0 <= change.high:
        return None
    if info.direction not in ("lower", "higher"):
        return "apart"
    return "better" if (change.low > 0) == (info.direction == "higher") else "worse"
