"""Holds a record's numbers against a gate. Whatever is unknown is inconclusive, never a pass."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec

from reporter.gates import fairness
from reporter.record import Record
from reporter.record.gates import GateResult, GateTerms, Verdict, Why
from reporter.record.measure import Measure, MetricInfo

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_DECISIVE: dict[Why, Verdict] = {"inside": "pass", "outside": "fail"}
# 0.85 - 0.86 meets a bound of -0.01, whatever floating point makes of it.
_ROUNDING = 1e-12


def verdict_of(results: Sequence[GateResult]) -> Verdict | None:
    return min((result.outcome for result in results), key=_WORST_FIRST.index, default=None)


def judge_gate(gate: GateTerms, record: Record) -> GateResult:
    if gate.kind == "no-critical-finding":
        codes = list(dict.fromkeys(finding.code for finding in record.findings if finding.severity == "critical"))
        return _result(gate, "outside" if codes else "inside", where=codes)
    assert gate.metric is not None
    if gate.kind == "fairness":
        return _judge_fairness(gate, record)
    if gate.kind == "targets" or gate.target is not None:
        return _judge_targets(gate, gate.metric, record)
    if gate.label is not None:
        return _judge_class(gate, gate.metric, gate.label, record)
    if gate.metric == "psi" and record.reference is None:
        return _result(gate, "no-reference")
    if gate.metric not in record.metrics:
        return _result(gate, "not-measured")
    if gate.kind in ("change", "relative-change"):
        return _judge_change(gate, gate.metric, record)
    if gate.kind == "slices":
        return _judge_slices(gate, gate.metric, record)
    if gate.kind == "bands":
        return _judge_bands(gate, gate.metric, record)
    if gate.level is not None:
        level = record.levels.get(gate.level)
        return _judge_measure(gate, level.metrics.get(gate.metric)) if level else _result(gate, "no-level")
    if gate.kind == "overall":
        return _judge_measure(gate, record.metrics[gate.metric])
    return _judge_difference(gate, gate.metric, record)


def _result(gate: GateTerms, why: Why, **details: Any) -> GateResult:
    return GateResult(**msgspec.structs.asdict(gate), outcome=_DECISIVE.get(why, "inconclusive"), why=why, **details)


def _judge_measure(gate: GateTerms, measure: Measure | None, **details: Any) -> GateResult:
    return _result(gate, "not-measured" if measure is None else _position(gate, measure), measure=measure, **details)


def _position(gate: GateTerms, measure: Measure) -> Why:
    if measure.value is None or not math.isfinite(measure.value):
        return "undefined"
    doubt = measure.error_bound or 0.0
    if _margin(gate, [measure.value]) < -doubt:
        return "outside"
    if gate.judge == "interval" and (measure.low is None or measure.high is None):
        return "no-interval"
    return "inside" if _margin(gate, _judged(gate, measure)) >= doubt else "interval-crosses"


def _judged(gate: GateTerms, measure: Measure | None) -> list[float]:
    """The numbers that must all lie inside the bounds."""
    if measure is None:
        return []
    numbers = [measure.value] if gate.judge == "value" else [measure.value, measure.low, measure.high]
    return [number for number in numbers if number is not None]


def _margin(gate: GateTerms, numbers: Sequence[float]) -> float:
    """How far inside the bounds the numbers all lie; negative where one is outside."""
    margins = [math.inf]
    for number in numbers:
        if gate.min is not None:
            margins.append(number - gate.min + _ROUNDING * abs(gate.min))
        if gate.max is not None:
            margins.append(gate.max - number + _ROUNDING * abs(gate.max))
    return min(margins)


def _judge_class(gate: GateTerms, metric: str, label: str, record: Record) -> GateResult:
    if not record.classes:
        return _result(gate, "not-measured")
    # TOML's true and a table's True or TRUE are one label.
    alike = [known for known in record.classes if known.casefold() == label.casefold()]
    if label not in alike and len(alike) != 1:
        return _result(gate, "no-class")
    return _judge_measure(gate, record.classes[label if label in alike else alike[0]].metrics.get(metric))


def _judge_targets(gate: GateTerms, metric: str, record: Record) -> GateResult:
    if gate.target is not None:
        target = record.targets.get(gate.target)
        return _judge_measure(gate, target.metrics.get(metric)) if target else _result(gate, "no-target")
    large = {name: each for name, each in record.targets.items() if each.rows >= gate.min_rows}
    results = [_judge_measure(gate, each.metrics.get(metric), where=[name]) for name, each in large.items()]
    worst = min(results, key=_standing, default=_result(gate, "no-target"))
    return msgspec.structs.replace(worst, skipped=len(record.targets) - len(large))


def _judge_slices(gate: GateTerms, metric: str, record: Record) -> GateResult:
    # Columns that the search found are left out: they are in the record only where the model did badly.
    declared = record.settings.slice or ()
    results, skipped = [], 0
    for column in gate.columns or declared:
        groups = record.slices.get(column, {}) if column in declared else {}
        large = {value: group for value, group in groups.items() if group.rows >= gate.min_rows}
        skipped += len(groups) - len(large)
        results += [
            _judge_measure(gate, group.metrics.get(metric), where=[column, value]) for value, group in large.items()
        ] or [_result(gate, "no-slices", where=[column])]
    if not results:
        return _result(gate, "no-slices")
    return msgspec.structs.replace(min(results, key=_standing), skipped=skipped)


def _judge_bands(gate: GateTerms, metric: str, record: Record) -> GateResult:
    bands = record.bands.own if record.bands else []
    large = [band for band in bands if band.rows >= gate.min_rows]
    results = [_judge_measure(gate, band.metrics.get(metric), where=[band.label]) for band in large]
    worst = min(results, key=_standing, default=_result(gate, "no-slices"))
    return msgspec.structs.replace(worst, skipped=len(bands) - len(large))


def _judge_fairness(gate: GateTerms, record: Record) -> GateResult:
    results, skipped = [], 0
    for column in fairness.columns_of(gate, record):
        if column not in record.fairness:
            results.append(_result(gate, "not-protected", where=[column]))
            continue
        skipped += sum(group.rows < gate.min_rows for group in record.fairness[column].groups.values())
        judged = [_judge_gap(gate, each) for each in fairness.to_judge(gate, column, record)]
        results += judged or [_result(gate, "not-measured", where=[column])]
    if not results:
        return _result(gate, "not-protected")
    return msgspec.structs.replace(min(results, key=_standing), skipped=skipped)


def _judge_gap(gate: GateTerms, judged: fairness.Judged) -> GateResult:
    result, measure = _judge_measure(gate, judged.measure, where=judged.where), judged.measure
    if measure and judged.inflated and result.why == "outside" and gate.judge == "interval":
        low, high = _reach(measure, None)
        if (gate.max is None or low <= gate.max) and (gate.min is None or high >= gate.min):
            return _result(gate, "gap-may-be-chance", measure=measure, where=judged.where)
    return result


def _standing(result: GateResult) -> tuple[int, float]:
    """Sorts the slice that fared worst first: a failure by its value, the others by all that was judged."""
    numbers = _judged(result, result.measure)
    return _WORST_FIRST.index(result.outcome), _margin(result, numbers[:1] if result.outcome == "fail" else numbers)


def _judge_difference(gate: GateTerms, metric: str, record: Record) -> GateResult:
    if record.comparison is None or record.comparison.challenger is None:
        return _result(gate, "no-champion")
    own = record.metrics[metric]
    champion = record.models[record.comparison.reference].metrics.get(metric)
    paired = record.differences.get(record.comparison.challenger, {}).get(metric)
    if champion is None:
        return _result(gate, "not-measured")
    if own.value is None or champion.value is None:
        return _judge_measure(gate, own if own.value is None else champion)
    known = paired or Measure(value=None)
    difference = Measure(
        value=own.value - champion.value,
        low=known.low,
        high=known.high,
        method=known.method,
        cause=known.cause,
        reason=known.reason,
        error_bound=(own.error_bound or 0.0) + (champion.error_bound or 0.0) or None,
    )
    if gate.kind == "difference":
        return _judge_measure(gate, difference)
    return _judge_relative(gate, difference, champion, _reach(own, record.glossary.get(metric)))


def _judge_change(gate: GateTerms, metric: str, record: Record) -> GateResult:
    if record.reference is None:
        return _result(gate, "no-reference")
    change = record.reference.differences.get(metric)
    if change is None or change.value is None or gate.kind == "change":
        return _judge_measure(gate, change)
    own = _reach(record.metrics[metric], record.glossary.get(metric))
    return _judge_relative(gate, change, record.reference.metrics[metric], own)


def _reach(measure: Measure, info: MetricInfo | None) -> tuple[float, float]:
    """The interval, or else the metric's whole range."""
    lowest, highest = (info.minimum, info.maximum) if info else (None, None)
    return (
        next(end for end in (measure.low, lowest, -math.inf) if end is not None),
        next(end for end in (measure.high, highest, math.inf) if end is not None),
    )


def _judge_relative(gate: GateTerms, difference: Measure, champion: Measure, own: tuple[float, float]) -> GateResult:
    """Divides by the champion's size, so that a rise is positive even from a negative value."""
    assert difference.value is not None and champion.value is not None
    size, doubt = abs(champion.value), champion.error_bound or 0.0
    if size <= doubt:
        return _result(gate, "zero-reference")
    relative = Measure(value=difference.value / size, cause=difference.cause, reason=difference.reason)
    if difference.error_bound:
        relative.error_bound = (difference.error_bound + abs(difference.value) / size * doubt) / (size - doubt)
    if difference.low is None or difference.high is None:
        return _judge_measure(gate, relative)
    if champion.low is None or champion.high is None:
        return _judge_measure(gate, msgspec.structs.replace(relative, cause=champion.cause, reason=champion.reason))
    if champion.low <= 0 <= champion.high:
        result = _judge_measure(gate, relative)
        return _result(gate, "zero-reference", measure=relative) if result.why == "no-interval" else result
    # The champion's value is uncertain too. Taking the worst corners is safe however the two are correlated.
    bases = champion.low, champion.high
    paired = [end / abs(base) for end in (difference.low, difference.high) for base in bases]
    # So is taking them of the two values, which keeps an error from falling by more than all of it.
    apart = [(end - base) / abs(base) for end in own for base in bases]
    low, high = max(min(paired), min(apart)), min(max(paired), max(apart))
    return _judge_measure(gate, msgspec.structs.replace(relative, low=low, high=high))
