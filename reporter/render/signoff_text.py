"""A review in plain text, for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import Translator
from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.terminal_text import one_line
from reporter.signoff.statement import Statement
from reporter.signoff.verification import Verification

Row = tuple[str, str]


def about_to_sign(statement: Statement, state: Verification, gaps: Sequence[str]) -> str:
    """`gaps` say what could not be checked."""
    rows = [
        *_report(state),
        *(("SHA-256", f"{digest}  {name}") for name, digest in (state.subject.inputs | state.subject.files).items()),
        ("Made again", ", ".join(statement.reproduced) or "nothing"),
        *(("Take note", text) for text in (*gaps, *state.faults)),
        *_decisions(state, "So far"),
        *_decision("To sign", statement),
    ]
    return _table(rows)


def format_status(state: Verification) -> str:
    return _table([*_report(state), *_decisions(state, "Signed"), ("Status", state.status)])


def _report(state: Verification) -> Iterator[Row]:
    subject, record = state.subject, state.record
    formatter = MetricFormatter(record, Translator("en"))
    yield "Report", f"{subject.report} of run {subject.run_id}, on {record.data.rows:,} rows of {record.data.file}"
    if model := subject.model:
        yield "Model", f"{model.title}, from {model.source}" if model.source else model.title
    else:
        yield "Model", "none named: an approval of a run promotes no version"
    if record.comparison:
        yield "Champion", record.comparison.reference
    if state.choices:
        chosen = "; ".join(f"{flag} {value}" for flag, value in state.choices.items())
        yield "Settings", f"{chosen} (the author's, not the policy's)"
    yield "Gates", verdict_sentence(formatter) if record.verdict else "none"
    for gate in record.gates:
        said = describe_gate(gate, formatter)
        interval = f" ({said.interval})" if said.interval else ""
        yield "", f"{said.outcome} [{gate.name}] {said.terms}: {said.value}{interval}"
    for finding, wording in formatter.findings("critical", "warning"):
        yield finding.severity.capitalize(), wording.title


def _decisions(state: Verification, label: str) -> Iterator[Row]:
    for entry in state.entries:
        if entry.standing == "stands":
            yield from _decision(label, entry.statement)
            if entry.statement.decision == "approve" and not {"numbers", "values"} & {*entry.statement.reproduced}:
                yield "", "Signed without computing the numbers again."


def _decision(label: str, statement: Statement) -> Iterator[Row]:
    yield label, f"{statement.decision}, by {statement.identity} as {statement.role}, {statement.time}"
    if statement.comment:
        yield "", f"Comment: {statement.comment}"
    yield from (("", f"Condition: {condition}") for condition in statement.conditions)
    yield from (("", f"Waives [{name}]: {reason}") for name, reason in statement.waivers.items())


def _table(rows: Iterable[Row]) -> str:
    return "\n".join(f"{label:<12}{one_line(text)}" for label, text in rows)
