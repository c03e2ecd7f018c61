"""Holds what a run has against the policy. Nothing here knows MLflow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from reporter.errors import InputError, NotPassedError
from reporter.i18n.terminal_text import one_line
from reporter.record import RECORD_FILE, Record, decode
from reporter.record.provenance import ModelVersion, Origin
from reporter.signoff.approvals import CheckedStatement, missing_roles, standing, weigh
from reporter.signoff.chain import Chain, Stored
from reporter.signoff.policy import Policy, gates_digest
from reporter.signoff.policy_check import authors_choices, policy_violations
from reporter.signoff.statement import ModelRef, Statement, Subject, digest

Status = Literal["approved", "pending", "rejected", "invalid"]
_DISREGARD = "Find out why. If a statement should count for nothing, list its digest under `disregard` in [signoff]."


@dataclass(frozen=True)
class LoggedReport:
    """A report's folder as the run holds it, not yet trusted."""

    run_id: str
    # The folder's name: the record's id, and a suffix where the run holds the report twice.
    id: str
    # The version or logged model that the user named, if any.
    model: ModelRef | None
    files: Mapping[str, bytes]

    @cached_property
    def record(self) -> Record:
        try:
            return decode(self.files.get(RECORD_FILE, b""), RECORD_FILE)
        except InputError as error:
            raise NotPassedError(one_line(f"Report {self.id} is missing or was changed. {error}")) from None

    @cached_property
    def subject(self) -> Subject:
        files = {name: digest(content) for name, content in sorted(self.files.items())}
        return Subject(
            run_id=self.run_id, report=self.id, model=self.model, files=files, inputs=self.record.data.digests
        )


@dataclass(frozen=True)
class Verification:
    """True only where the report is intact and has every approval."""

    status: Status
    # Why it did not pass.
    problems: list[str]
    # Those of the problems that are neither a rejection nor a missing approval.
    faults: list[str]
    subject: Subject
    record: Record
    # Every readable statement of the run, earliest first.
    entries: list[CheckedStatement]
    roles: dict[str, list[str]]
    # By flag, the settings that shaped the report and that the policy leaves open.
    choices: dict[str, str]

    @property
    def passed(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.passed


def report_problems(report: LoggedReport, policy: Policy) -> list[str]:
    """What no signature can cure."""
    record = report.record
    origin = next(iter(record.provenance.origins), Origin(name=""))
    # A model logged outside a run has its reports in a run made for them, which the record cannot name.
    run_id = origin.run_id or (origin.model and report.run_id)
    if (record.kind, record.id, run_id) != ("report", report.id.partition("-")[0], report.run_id):
        return [f"The record does not belong here: it is {record.kind} {record.id} of run {origin.run_id}."]
    if report.model and _is_another_model(report.model, origin):
        return [f"The report was not made for {report.model.title}. Run `reporter report {report.model.uri}` first."]
    return policy_violations(record, policy.config)


def _is_another_model(model: ModelRef, origin: Origin) -> bool:
    """A run may log several models, and its report speaks for one."""
    described = origin.model or ModelVersion()
    if model.model_id:
        return model.model_id != described.model_id
    return described.source not in (None, model.source)


def assess(report: LoggedReport, faults: list[str], statements: list[Stored], policy: Policy) -> Verification:
    """`faults` are the report's own problems."""
    chain = Chain(report.run_id, statements, policy.disregard)
    entries = weigh(chain, report.subject, policy)
    approvals = standing(entries, "approve")
    for entry in approvals:
        if changes := list(_changes(entry.statement, report)):
            entry.standing = "invalid"
            entry.problem = f"The approval by {entry.statement.identity} does not hold: {'; '.join(changes)}."
    broken = [*faults, *chain.problems, *(entry.problem for entry in entries if entry.problem)]
    rejections = [_rejection(entry.statement, report) for entry in standing(entries, "reject")]
    missing = list(missing_roles(approvals, policy))
    if missing:
        missing += dict.fromkeys(_near_misses(entries, report))
    cure = [_DISREGARD] if chain.problems or any(entry.problem and not entry.key for entry in entries) else []
    return Verification(
        status="rejected" if rejections else "invalid" if broken else "pending" if missing else "approved",
        problems=[one_line(problem) for problem in (*rejections, *broken, *cure, *missing)],
        faults=[one_line(problem) for problem in broken],
        subject=report.subject,
        record=report.record,
        entries=entries,
        roles=policy.roles,
        choices=authors_choices(report.record, policy.config),
    )


def unwaived(record: Record, waivers: Mapping[str, str]) -> list[str]:
    """The gates that did not pass and have no waiver with a reason."""
    return [gate.name for gate in record.gates if gate.outcome != "pass" and not waivers.get(gate.name, "").strip()]


def _changes(statement: Statement, report: LoggedReport) -> Iterator[str]:
    signed, now = statement.subject, report.subject
    for before, after in ((signed.files, now.files), (signed.inputs, now.inputs)):
        for name in sorted(before | after):
            if before.get(name) != after.get(name):
                how = "added" if name not in before else "changed" if name in after else "deleted"
                yield f"{name} was {how} after signing"
    if statement.policy.gates != gates_digest(report.record.gates):
        yield "it was signed under other gates"
    for name in unwaived(report.record, statement.waivers):
        yield f"the gate '{name}' did not pass and has no waiver"


def _rejection(statement: Statement, report: LoggedReport) -> str:
    which = "this report" if statement.subject.report == report.id else f"this run's report {statement.subject.report}"
    comment = f' ("{statement.comment}")' if statement.comment else ""
    return f"{statement.identity} rejected {which}{comment}. That stands until the same reviewer approves."


def _near_misses(entries: list[CheckedStatement], report: LoggedReport) -> Iterator[str]:
    """Says why an approval that the user may be counting on does not count."""
    for entry in entries:
        signed, who = entry.statement.subject, entry.statement.identity
        if entry.standing != "elsewhere":
            continue
        if signed.report != report.id:
            yield f"An approval by {who} is for another report, {signed.report}."
        elif signed.model is None:
            yield f"An approval by {who} is for the run, not for a version. Sign models:/NAME/VERSION."
        elif report.model and signed.model.title == report.model.title:
            yield f"An approval by {who} is from when {signed.model.title} had the source {signed.model.source}."
        else:
            yield f"An approval by {who} is for {signed.model.title}."
