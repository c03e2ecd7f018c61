"""A review in plain text, as the terminal shows it."""

from collections.abc import Iterable, Iterator
from datetime import date

from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import translator
from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.terminal_text import one_line
from reporter.record import RECORD_FILE
from reporter.record.manifest import manifest_digest
from reporter.signoff.statement import Statement
from reporter.signoff.verification import Verification

Row = tuple[str, str]


def about_to_sign(statement: Statement, state: Verification) -> str:
    rows = [
        *_report(state),
        *(("SHA-256", f"{digest}  {name}") for name, digest in (state.subject.inputs | state.subject.files).items()),
        *(("Take note", text) for text in state.faults),
        *_decisions(state, "So far"),
        *_decision("To sign", statement, state, statement.expires),
    ]
    return _table(rows)


def format_status(state: Verification) -> str:
    status = f"{state.status}, through {state.expires}" if state.expires else state.status
    return _table([*_report(state), *_decisions(state, "Signed"), ("Status", status)])


def _report(state: Verification) -> Iterator[Row]:
    subject, record = state.subject, state.record
    formatter = MetricFormatter(record, translator("en"))
    yield "Report", f"{subject.report} of run {subject.run_id}, on {record.data.rows:,} rows of {record.data.file}"
    if model := subject.model:
        yield "Model", f"{model.title}, from {model.source}" if model.source else model.title
    else:
        yield "Model", "none named: an approval of a run promotes no version"
    if files := subject.model_files:
        yield "Its files", f"{len(files):,}, in a manifest with the SHA-256 {manifest_digest(files)}"
    elif files is not None:
        yield "Its files", "NONE: nothing is stored at its source"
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
            yield from _decision(label, entry.statement, state, entry.expires)


def _decision(label: str, statement: Statement, state: Verification, expires: date | None) -> Iterator[Row]:
    yield label, f"{statement.decision}, by {statement.identity} as {statement.role}, {statement.time}"
    if statement.decision == "approve":
        yield "", f"Holds through {expires}" if expires else "Does not expire"
        checked, unchecked = checks_of(statement, MetricFormatter(state.record, translator("en")))
        yield from (("", f"Checked: {text}") for text in checked)
        yield from (("", f"NOT checked: {text}") for text in unchecked)
    if statement.comment:
        yield "", f"Comment: {statement.comment}"
    yield from (("", f"Condition: {condition}") for condition in statement.conditions)
    yield from (("", f"Waives [{name}]: {reason}") for name, reason in statement.waivers.items())


def checks_of(statement: Statement, formatter: MetricFormatter) -> tuple[list[str], list[str]]:
    """Sentences on what an approval's signer checked, and on what they did not."""
    done, missed, subject = statement.reproduced, statement.unchecked, statement.subject
    documents = [name for name in subject.files if name != RECORD_FILE]
    same, other = ([name for name in documents if (name in done) == wanted] for wanted in (True, False))
    checked = {
        "numbers": "numbers" in done and "metrics" not in missed,
        "other-numbers": "numbers" in done and "metrics" in missed,
        "values": "values" in done,
        "documents": same,
        "manifest": "manifest" in done and subject.model_files,
        "predictions": "predictions" in done,
        "scores": "scores" in done,
    }
    unchecked = {
        "numbers": "numbers" not in done and "values" not in done,
        "intervals": "values" in done,
        "metrics": "metrics" in missed,
        "documents": other,
        "manifest": "manifest" in missed,
        "unbound": subject.model_files is None,
        "no-files": subject.model_files == {},
        "predictions": not statement.is_rescored,
        "decisions": "scores" in done,
    }
    values = {"same": same, "other": other, "metrics": missed.get("metrics"), "files": len(subject.model_files or ())}
    return (
        [formatter(f"review.checked.{name}", **values) for name, is_so in checked.items() if is_so],
        [formatter(f"review.unchecked.{name}", **values) for name, is_so in unchecked.items() if is_so],
    )


def _table(rows: Iterable[Row]) -> str:
    return "\n".join(f"{label:<12}{one_line(text)}" for label, text in rows)
