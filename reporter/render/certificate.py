"""The sign-off certificate: how a review stood at one time. The signed statements are the proof, and are attached."""

from datetime import UTC, datetime

from reporter.config import Config, template_folder
from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import translator
from reporter.i18n.phrases import SIGNS, MetricFormatter
from reporter.record.manifest import manifest_digest
from reporter.render.html import to_pdf
from reporter.render.signoff_text import checks_of
from reporter.signoff.approvals import standing
from reporter.signoff.chain import SIGNATURE, STATEMENT
from reporter.signoff.openssh import NAMESPACE
from reporter.signoff.policy import gates_digest
from reporter.signoff.statement import Statement
from reporter.signoff.verification import Verification, manifest_file

CERTIFICATE_FILE = "certificate.pdf"
TONES = {"approved": "pass", "expired": "fail", "pending": "inconclusive", "rejected": "fail", "invalid": "fail"}


def certificate(state: Verification, lang: str | None, config: Config) -> bytes:
    """In the report's language unless another is named."""
    record = state.record
    language = translator(lang or record.settings.lang or "en", template_folder(config))
    formatter = MetricFormatter(record, language)
    approvals = [entry.statement for entry in standing(state.entries, "approve")]
    return to_pdf(
        "certificate.html",
        language,
        record.document,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        attachments=proofs(state),
        name=state.subject.model.uri.removeprefix("models:/") if state.subject.model else _run_name(state),
        status=state.status,
        tone=TONES[state.status],
        signs=SIGNS,
        faults=state.faults,
        subject=state.subject,
        gates_digest=gates_digest(record.gates),
        champion=record.comparison and record.comparison.reference,
        choices=state.choices,
        roles={role: sorted({each.identity for each in approvals if each.role == role}) for role in state.roles},
        reservations=reservations(formatter, state),
        manifest=state.subject.model_files and manifest_digest(state.subject.model_files),
        about=lambda statement: _about(formatter, statement),
        checks=lambda statement: checks_of(statement, formatter),
        verdict=record.verdict and verdict_sentence(formatter),
        gates=[(gate, describe_gate(gate, formatter)) for gate in record.gates],
        entries=[
            (entry.link.digest, entry.statement, entry.standing, entry.key, entry.expires or entry.statement.expires)
            for entry in state.entries
        ],
        namespace=NAMESPACE,
    )


def proofs(state: Verification) -> dict[str, bytes]:
    """The files to attach."""
    attachments = manifest_file(state)
    for link in (entry.link for entry in state.entries):
        attachments |= {link.digest + STATEMENT: link.content, link.digest + SIGNATURE: link.signature}
    return attachments


def reservations(formatter: MetricFormatter, state: Verification, *, counts: bool = True) -> str:
    """Without `counts` where the waivers and conditions themselves follow."""
    approvals = [entry.statement for entry in standing(state.entries, "approve")]
    is_cut, threshold = any("scores" in each.reproduced for each in approvals), state.record.data.threshold
    said = {
        "until": state.expires and state.expires.isoformat(),
        "open-ended": state.passed and not state.expires,
        "waived": counts and len({name for each in approvals for name in each.waivers}),
        "conditions": counts and len({text for each in approvals for text in each.conditions}),
        "skipped": any(part != "metrics" for each in approvals for part in each.unchecked),
        "not-run": approvals and not any(each.is_rescored for each in approvals),
        "own-cut": is_cut,
        "threshold": is_cut and threshold is not None,
    }
    return formatter.sentences("review", said, **said | {"threshold": threshold})


def _about(formatter: MetricFormatter, statement: Statement) -> str:
    report, model = statement.subject.report, statement.subject.model
    return (
        formatter("review.about-model", report=report, model=model.uri)
        if model
        else formatter("review.about", report=report)
    )


def _run_name(state: Verification) -> str:
    return next((origin.name for origin in state.record.provenance.origins), state.subject.run_id)
