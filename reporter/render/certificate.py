"""The sign-off certificate: how a review stood at one time. The signed statements are the proof, and are attached."""

from datetime import UTC, datetime

from reporter.config import Config, template_folder
from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import Translator
from reporter.i18n.phrases import SIGNS, MetricFormatter
from reporter.render.html import to_pdf
from reporter.signoff.approvals import standing
from reporter.signoff.chain import SIGNATURE, STATEMENT
from reporter.signoff.openssh import NAMESPACE
from reporter.signoff.policy import gates_digest
from reporter.signoff.statement import Statement
from reporter.signoff.verification import Verification

CERTIFICATE_FILE = "certificate.pdf"
_TONES = {"approved": "pass", "pending": "inconclusive", "rejected": "fail", "invalid": "fail"}


def certificate(state: Verification, lang: str | None, config: Config) -> bytes:
    """In the report's language unless another is named."""
    record = state.record
    language = Translator(lang or record.settings.lang or "en", template_folder(config))
    formatter = MetricFormatter(record, language)
    approvals = [entry.statement for entry in standing(state.entries, "approve")]
    attachments: dict[str, bytes] = {}
    for link in (entry.link for entry in state.entries):
        attachments |= {link.digest + STATEMENT: link.content, link.digest + SIGNATURE: link.signature}
    return to_pdf(
        "certificate.html",
        language,
        record.document,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        attachments=attachments,
        name=state.subject.model.uri.removeprefix("models:/") if state.subject.model else _run_name(state),
        status=state.status,
        tone=_TONES[state.status],
        signs=SIGNS,
        faults=state.faults,
        subject=state.subject,
        gates_digest=gates_digest(record.gates),
        champion=record.comparison and record.comparison.reference,
        choices=state.choices,
        roles={role: sorted({each.identity for each in approvals if each.role == role}) for role in state.roles},
        reservations=_reservations(formatter, approvals),
        about=lambda statement: _about(formatter, statement),
        reproduced=lambda statement: _reproduced(formatter, statement),
        verdict=record.verdict and verdict_sentence(formatter),
        gates=[(gate, describe_gate(gate, formatter)) for gate in record.gates],
        entries=[(entry.link.digest, entry.statement, entry.standing, entry.key) for entry in state.entries],
        namespace=NAMESPACE,
    )


def _reservations(formatter: MetricFormatter, approvals: list[Statement]) -> str:
    counts = {
        "waived": len({name for each in approvals for name in each.waivers}),
        "conditions": sum(len(each.conditions) for each in approvals),
    }
    return formatter.sentences("review", counts, **counts)


def _about(formatter: MetricFormatter, statement: Statement) -> str:
    report, model = statement.subject.report, statement.subject.model
    return (
        formatter("review.about-model", report=report, model=model.uri)
        if model
        else formatter("review.about", report=report)
    )


def _reproduced(formatter: MetricFormatter, statement: Statement) -> str:
    parts = statement.reproduced
    numbers = "reproduced" if "numbers" in parts else "reproduced-values" if "values" in parts else "reproduced-none"
    files = [part for part in parts if part not in ("numbers", "values")]
    return formatter.sentences("review", {numbers: True, "reproduced-files": files}, files=files)


def _run_name(state: Verification) -> str:
    return next((origin.name for origin in state.record.provenance.origins), state.subject.run_id)
