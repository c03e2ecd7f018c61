"""Gates and their verdict in words, for every document that shows them."""

from typing import NamedTuple

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.gates import GateResult


class GateWords(NamedTuple):
    # "Recall at least 80%"
    terms: str
    # "84.9%" and "81.2% to 88.0%"
    value: str
    interval: str
    # "Passed"
    outcome: str
    # Sentences that say why, and on which slice.
    why: str


def describe_gate(gate: GateResult, words: MetricFormatter) -> GateWords:
    outcome = words(f"gates.outcome.{gate.outcome}")
    if gate.metric is None:
        titles = [words.chosen(each.wording).title for each in words.record.findings if each.severity == "critical"]
        why = words("gates.critical", titles=words.listed(titles, 4)) if gate.where else words("gates.no-critical")
        return GateWords(
            words("gates.terms.no-critical-finding"), words.language.count(len(gate.where)), "", outcome, why
        )
    measure = gate.measure
    value, low, high = (measure.value, measure.low, measure.high) if measure else (None, None, None)
    # 79.996% must not look as if it met a bound of 80%.
    bounds = (gate.min, gate.max)
    digits = max(words.digits(gate.metric, (number, *bounds)) for number in (value, low, high))
    interval = ""
    if low is not None and high is not None:
        interval = words.between(_number(gate, low, digits, words), _number(gate, high, digits, words))
    shown = NO_VALUE if value is None else _number(gate, value, digits, words)
    return GateWords(_terms(gate, gate.metric, words), shown, interval, outcome, _why(gate, words))


def unmet_gate(gate: GateResult, words: PlainFormatter) -> tuple[str, str]:
    """The outcome of a gate that did not pass, and the reason, for a manager."""
    said = describe_gate(gate, words)
    if gate.metric is None:
        return said.outcome, words("gates.plain.critical", count=len(gate.where))
    label = gate.label and shortened(gate.label, 30)
    subject = words.name(gate.metric, label)
    if label and f"“{label}”" not in subject:
        subject = words("gates.of-class", metric=subject, label=label)
    measured = words(
        "gates.plain.measured",
        subject=words(f"gates.plain.subject.{gate.kind}", metric=subject, where=[shortened(n, 40) for n in gate.where]),
        value=None if said.value == NO_VALUE else _with_unit(said.value, gate, gate.metric, words),
        bounds=_bounds(gate, gate.metric, words),
    )
    plain = f"gates.plain.why.{gate.why}"
    why = words(plain, by_value=gate.judge == "value") if words.language.has(plain) else said.why
    return said.outcome, f"{measured} {why}".strip()


def verdict_sentence(words: MetricFormatter, table: str = "verdict") -> str:
    """Such as "Failed 1 of 3 gates". Only for a record with a verdict."""
    outcomes = [gate.outcome for gate in words.record.gates]
    return words(
        f"gates.{table}.{words.record.verdict}",
        total=len(outcomes),
        failed=outcomes.count("fail"),
        open=outcomes.count("inconclusive"),
    )


def _number(gate: GateResult, number: float, digits: int, words: MetricFormatter) -> str:
    assert gate.metric is not None
    if gate.kind == "relative-difference":
        return ("+" if number > 0 else "") + words.language.percent(number, digits - 2)
    return (words.change if gate.kind == "difference" else words.value)(gate.metric, number, digits)


def _bound(gate: GateResult, bound: float | None, words: MetricFormatter) -> str | None:
    """With all the digits that the policy gave it."""
    if bound is None:
        return None
    return _number(gate, bound, max(3, len(f"{abs(bound):.9e}".partition("e")[0].rstrip("0")) - 1), words)


def _with_unit(text: str, gate: GateResult, metric: str, words: MetricFormatter) -> str:
    return f"{text} {unit}" if gate.kind != "relative-difference" and (unit := words.unit_of(metric)) else text


def _bounds(gate: GateResult, metric: str, words: MetricFormatter) -> str:
    bounds = words("gates.bounds", least=_bound(gate, gate.min, words), most=_bound(gate, gate.max, words))
    return _with_unit(bounds, gate, metric, words)


def _terms(gate: GateResult, metric: str, words: MetricFormatter) -> str:
    bounds = _bounds(gate, metric, words)
    subject = words.name(metric)
    if gate.label is not None:
        subject = words("gates.of-class", metric=subject, label=shortened(gate.label, LABEL))
    columns = words.listed(gate.columns) if gate.columns else ""
    return words(f"gates.terms.{gate.kind}", metric=subject, bounds=bounds, columns=columns)


def _why(gate: GateResult, words: MetricFormatter) -> str:
    cause = words.cause(gate.measure) if gate.measure else ""
    sentences = [words(f"gates.why.{gate.why}", by_value=gate.judge == "value", cause=cause)]
    if len(gate.where) == 2:
        column, value = (shortened(part, LABEL) for part in gate.where)
        sentences.append(words("gates.worst-slice", column=column, value=value))
    if gate.skipped:
        sentences.append(words("gates.skipped", count=gate.skipped, rows=gate.min_rows))
    return " ".join(sentences)
