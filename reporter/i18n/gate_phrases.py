"""Gates and their verdict in words, for every document that shows them."""

from typing import NamedTuple

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.gates import GateResult
from reporter.record.levels import TOTAL


class GateText(NamedTuple):
    # "Recall at least 80%"
    terms: str
    # "84.9%" and "81.2% to 88.0%"
    value: str
    interval: str
    # "Passed"
    outcome: str
    # Sentences that say why, and on which slice.
    why: str


def describe_gate(gate: GateResult, formatter: MetricFormatter) -> GateText:
    outcome = formatter(f"gates.outcome.{gate.outcome}")
    if gate.metric is None:
        titles = [
            formatter.chosen(each.wording).title for each in formatter.record.findings if each.severity == "critical"
        ]
        why = (
            formatter("gates.critical", titles=formatter.listed(titles, 4))
            if gate.where
            else formatter("gates.no-critical")
        )
        return GateText(
            formatter("gates.terms.no-critical-finding"), formatter.language.count(len(gate.where)), "", outcome, why
        )
    measure = gate.measure
    value, low, high = (measure.value, measure.low, measure.high) if measure else (None, None, None)
    # 79.996% must not look as if it met a bound of 80%.
    bounds = (gate.min, gate.max)
    digits = max(formatter.digits(gate.metric, (number, *bounds)) for number in (value, low, high))
    interval = ""
    if low is not None and high is not None:
        interval = formatter.between(_number(gate, low, digits, formatter), _number(gate, high, digits, formatter))
    shown = NO_VALUE if value is None else _number(gate, value, digits, formatter)
    return GateText(_terms(gate, gate.metric, formatter), shown, interval, outcome, _why(gate, formatter))


def requirement(gate: GateResult, formatter: PlainFormatter) -> tuple[str, str]:
    """For a manager: the gate's name, and how the model stands to it."""
    name, said = requirement_name(gate, formatter), describe_gate(gate, formatter)
    if gate.metric is None:
        return name, formatter("gates.plain.critical", count=len(gate.where))
    measured = formatter(
        "gates.plain.measured-no-value" if said.value == NO_VALUE else "gates.plain.measured",
        value=_with_unit(said.value, gate, gate.metric, formatter),
        bounds=_bounds(gate, gate.metric, formatter),
    )
    plain = f"gates.plain.why.{_reason(gate)}"
    why = formatter(plain) if formatter.language.has(plain) else said.why
    group = formatter.vocabulary.group_called(*gate.where) if len(gate.where) == 2 else ""
    weakest = group and formatter("gates.plain.weakest", group=group)
    weakest = weakest or _worst_target(gate, formatter)
    if gate.kind == "fairness" and gate.where:
        weakest = formatter("gates.plain.in-group", group=group) if group else _column(gate, formatter)
    return name, " ".join(filter(None, (measured, weakest, why if gate.outcome != "pass" else "")))


def requirement_name(gate: GateResult, formatter: PlainFormatter) -> str:
    """The name that the policy gave it, or else what it bounds, in plain words."""
    if not gate.name.startswith(gate.metric or gate.kind):
        return shortened(gate.name, LABEL)
    if gate.metric is None:
        return formatter("gates.plain.subject.no-critical-finding")
    label = gate.label and formatter.vocabulary.called(gate.label)
    subject = formatter.name(gate.metric, label)
    if label and f"“{label}”" not in subject:
        subject = formatter("gates.of-class", metric=subject, label=label)
    subject = _of_target(subject, gate, formatter)
    return formatter(f"gates.plain.subject.{gate.kind}", metric=subject, level=_level(gate, formatter))


def _level(gate: GateResult, formatter: MetricFormatter) -> str:
    column = shortened(gate.level or "", LABEL)
    return formatter("gates.level-total" if gate.level == TOTAL else "gates.level", column=column)


def _of_target(subject: str, gate: GateResult, formatter: MetricFormatter) -> str:
    return (
        formatter("gates.of-target", metric=subject, target=shortened(gate.target, LABEL)) if gate.target else subject
    )


def _worst_target(gate: GateResult, formatter: MetricFormatter) -> str:
    known = gate.kind == "targets" and gate.where and gate.why != "not-measured"
    return formatter("gates.worst-target", target=shortened(gate.where[0], LABEL)) if known else ""


def verdict_sentence(formatter: MetricFormatter) -> str:
    """Such as "Failed 1 of 3 gates". Only for a record with a verdict."""
    outcomes = [gate.outcome for gate in formatter.record.gates]
    verdict, total, undecided = formatter.record.verdict, len(outcomes), outcomes.count("inconclusive")
    variant = ""
    if total == 1:
        variant = "-one"
    elif verdict == "pass" and total == 2:
        variant = "-two"
    elif verdict == "fail" and undecided:
        variant = "-open"
    return formatter(f"gates.verdict.{verdict}{variant}", total=total, failed=outcomes.count("fail"), open=undecided)


def _reason(gate: GateResult, cause: str = "") -> str:
    """The name of the text that says why the gate has its outcome."""
    if gate.why == "zero-reference" and gate.kind == "relative-change":
        return "zero-before"
    if gate.judge == "value" and gate.why in ("inside", "interval-crosses"):
        return f"{gate.why}-by-value"
    return f"{gate.why}-cause" if cause and gate.why in ("undefined", "no-interval") else gate.why


def _number(gate: GateResult, number: float, digits: int, formatter: MetricFormatter) -> str:
    assert gate.metric is not None
    if gate.kind.startswith("relative-"):
        return ("+" if number > 0 else "") + formatter.language.percent(number, digits - 2)
    return (formatter.change if gate.kind in ("difference", "change") else formatter.value)(gate.metric, number, digits)


def _bound(gate: GateResult, bound: float | None, formatter: MetricFormatter) -> str | None:
    """With all the digits that the policy gave it."""
    if bound is None:
        return None
    return _number(gate, bound, max(3, len(f"{abs(bound):.9e}".partition("e")[0].rstrip("0")) - 1), formatter)


def _with_unit(text: str, gate: GateResult, metric: str, formatter: MetricFormatter) -> str:
    return f"{text} {unit}" if not gate.kind.startswith("relative-") and (unit := formatter.unit_of(metric)) else text


def _bounds(gate: GateResult, metric: str, formatter: MetricFormatter) -> str:
    text = "gates.bounds-most" if gate.min is None else "gates.bounds-least" if gate.max is None else "gates.bounds"
    bounds = formatter(text, least=_bound(gate, gate.min, formatter), most=_bound(gate, gate.max, formatter))
    return _with_unit(bounds, gate, metric, formatter)


def _terms(gate: GateResult, metric: str, formatter: MetricFormatter) -> str:
    bounds = _bounds(gate, metric, formatter)
    subject = formatter.name(metric)
    if gate.label is not None:
        subject = formatter("gates.of-class", metric=subject, label=shortened(gate.label, LABEL))
    subject = _of_target(subject, gate, formatter)
    columns = formatter.listed(gate.columns) if gate.columns else ""
    level = _level(gate, formatter)
    kind = f"{gate.kind}-of" if columns else gate.kind
    return formatter(f"gates.terms.{kind}", metric=subject, bounds=bounds, columns=columns, level=level)


def _column(gate: GateResult, formatter: MetricFormatter) -> str:
    where = formatter("gates.protected", where=" = ".join(shortened(part, LABEL) for part in gate.where))
    # A ratio of refusals is not that of approvals.
    if gate.metric == "demographic_parity_ratio" and formatter.record.data.positive is not None:
        return f"{where} {formatter('gates.selected', positive=formatter.positive)}"
    return where


def _why(gate: GateResult, formatter: MetricFormatter) -> str:
    cause = formatter.cause(gate.measure) if gate.measure else ""
    sentences = [formatter(f"gates.why.{_reason(gate, cause)}", cause=cause)]
    if gate.kind == "fairness" and gate.where:
        sentences.append(_column(gate, formatter))
    elif len(gate.where) == 2:
        column, value = (shortened(part, LABEL) for part in gate.where)
        sentences.append(formatter("gates.worst-slice", column=column, value=value))
    if gate.kind == "bands" and gate.where:
        sentences.append(formatter("gates.worst-band", band=shortened(gate.where[0], LABEL)))
    sentences += filter(None, [_worst_target(gate, formatter)])
    if gate.skipped:
        sentences.append(
            formatter(
                "gates.skipped-targets" if gate.kind == "targets" else "gates.skipped",
                count=gate.skipped,
                rows=gate.min_rows,
            )
        )
    return " ".join(sentences)
