"""Holds what a run has against the policy. Nothing here knows MLflow."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

import msgspec

from reporter.errors import InputError, NotPassedError
from reporter.i18n.terminal_text import one_line
from reporter.record import RECORD_FILE, Record, decode
from reporter.record.manifest import MANIFEST_FILE, checksums, differences
from reporter.record.provenance import ModelVersion, Origin, labelled
from reporter.signoff import expiry
from reporter.signoff.approvals import CheckedStatement, approved_until, missing_roles, standing, weigh
from reporter.signoff.chain import Chain, Stored
from reporter.signoff.policy import Policy, gates_digest
from reporter.signoff.policy_check import authors_choices, policy_violations
from reporter.signoff.statement import ModelRef, Statement, Subject, digest

Status = Literal["approved", "pending", "expired", "rejected", "invalid"]
_MOST_NAMED = 50
_DISREGARD = "Find out why. If a statement should count for nothing, list its digest under `disregard` in [signoff]."


class LoggedReport(msgspec.Struct, frozen=True, dict=True):
    """A report's folder as the run holds it, not yet trusted."""

    run_id: str
    # The folder's name: the record's id, and a suffix where the run holds the report twice.
    id: str
    # The version or logged model that the user named, if any.
    model: ModelRef | None
    files: Mapping[str, bytes]
    # That model's manifest, as its files are now. None where they were not hashed.
    model_files: dict[str, str] | None = None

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
            run_id=self.run_id,
            report=self.id,
            model=self.model,
            files=files,
            inputs=labelled(self.record.data.digests),
            model_files=self.model_files,
        )

    @property
    def origin(self) -> Origin:
        return next(iter(self.record.provenance.origins), Origin(name=""))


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
    # The last day of a review that passed.
    expires: date | None = None
    # What needs doing soon, though it passed.
    notices: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.passed


def report_problems(report: LoggedReport, policy: Policy) -> list[str]:
    """What no signature can cure."""
    record, origin = report.record, report.origin
    if record.kind == "comparison":
        return ["This is a comparison, and sign-off is for one model. Report on one, with --predicted or --only-model."]
    # A model logged outside a run has its reports in a run made for them, which the record cannot name.
    run_id = origin.run_id or (origin.model and report.run_id)
    if (record.id, run_id) != (report.id.partition("-")[0], report.run_id):
        return [f"The record does not belong here: it is {record.kind} {record.id} of run {origin.run_id}."]
    if report.model and _is_another_model(report.model, origin):
        return [f"The report was not made for {report.model.title}. Run `reporter report {report.model.uri}` first."]
    return policy_violations(record, policy.config)


def _is_another_model(model: ModelRef, origin: Origin) -> bool:
    """A run may log several models, and its report speaks for one."""
    described = origin.model or ModelVersion()
    if model.source and model.source in (described.source, f"models:/{described.name}/{described.version}"):
        return False
    return model.model_id != described.model_id if model.model_id else described.source is not None


def model_problems(report: LoggedReport) -> list[str]:
    """Whether the model's files are still those that the report was made on."""
    changes = _model_changes(report.origin.model_files, report)
    return [f"The model's files are not those of the report: {changes}. {_restore(changes)}"] if changes else []


def assess(report: LoggedReport, faults: list[str], statements: list[Stored], policy: Policy) -> Verification:
    """`faults` are the report's own problems."""
    chain = Chain(report.run_id, statements, policy.disregard)
    entries = weigh(chain, report.subject, policy)
    lapses = {each.link.digest: _judge(each, report, policy) for each in standing(entries, "approve")}
    approvals = standing(entries, "approve")
    broken = [*faults, *chain.problems, *(entry.problem for entry in entries if entry.problem)]
    rejections = [_rejection(entry.statement, report) for entry in standing(entries, "reject")]
    if missing := list(missing_roles(approvals, policy)):
        missing += [*filter(None, lapses.values()), *dict.fromkeys(_near_misses(entries, report))]
    cure = [_DISREGARD] if chain.problems or any(entry.problem and not entry.key for entry in entries) else []
    expired = [entry for entry in entries if entry.standing == "expired"]
    waiting: Status = "pending" if any(missing_roles([*approvals, *expired], policy)) else "expired"
    problems = [one_line(problem) for problem in (*rejections, *broken, *cure, *missing)]
    until = None if problems else approved_until(approvals, policy)
    return Verification(
        status="rejected" if rejections else "invalid" if broken else waiting if missing else "approved",
        problems=problems,
        faults=[one_line(problem) for problem in broken],
        subject=report.subject,
        record=report.record,
        entries=entries,
        roles=policy.roles,
        choices=authors_choices(report.record, policy.config),
        expires=until,
        notices=list(_notices(approvals, report, policy)) if until and _is_near(until) else [],
    )


def _judge(entry: CheckedStatement, report: LoggedReport, policy: Policy) -> str | None:
    """Sets an approval's standing. If it has only lapsed, which another approval can make up for, says why."""
    statement, changes = entry.statement, list(_changes(entry.statement, report))
    whose = f"The approval by {statement.identity}"
    try:
        entry.expires = expiry.last_day(statement, policy.valid_days)
    except ValueError:
        changes.append(f"valid_days cannot count from its time, {statement.time}")
    if changes:
        entry.standing, entry.problem = "invalid", f"{whose} does not hold: {'; '.join(changes)}."
        return None
    if report.model and statement.subject.model_files is None:
        entry.standing, why = "outdated", "is from an earlier release, and holds no digest of the model's files"
    elif policy.rescore and not statement.is_rescored:
        entry.standing, why = "outdated", "did not run the model, and the policy has rescore = true"
    elif entry.expires and entry.expires < expiry.now().date():
        entry.standing, why = "expired", f"expired: its last day was {entry.expires}"
    else:
        return None
    return f"{whose} {why}. {_renewal(statement, report, policy)}"


def _is_near(day: date) -> bool:
    return day - expiry.now().date() <= expiry.NOTICE


def _notices(approvals: list[CheckedStatement], report: LoggedReport, policy: Policy) -> Iterator[str]:
    for entry in approvals:
        if entry.expires and _is_near(entry.expires):
            renewal = _renewal(entry.statement, report, policy)
            yield one_line(f"The approval by {entry.statement.identity} expires after {entry.expires}. {renewal}")


def _renewal(statement: Statement, report: LoggedReport, policy: Policy) -> str:
    words = ["reporter", "sign", report.model.uri if report.model else report.run_id, "--decision", "approve"]
    words += ["--as", statement.identity, "--role", statement.role]
    words += [f"--waive={name}={reason}" for name, reason in statement.waivers.items()]
    words += [f"--condition={condition}" for condition in statement.conditions]
    words += ["--rescore"] if policy.rescore else []
    return f"To renew it: {shlex.join(words)} --key KEY"


def manifest_file(state: Verification) -> dict[str, bytes]:
    """The manifest that the standing approvals signed, for `sha256sum`. Never that of files which failed."""
    files = state.subject.model_files
    is_signed = any(entry.statement.subject.model_files == files for entry in standing(state.entries, "approve"))
    return {MANIFEST_FILE: checksums(files)} if files and is_signed else {}


def unwaived(record: Record, waivers: Mapping[str, str]) -> list[str]:
    """The gates that did not pass and have no waiver with a reason."""
    return [gate.name for gate in record.gates if gate.outcome != "pass" and not waivers.get(gate.name, "").strip()]


def _changes(statement: Statement, report: LoggedReport) -> Iterator[str]:
    signed, now = statement.subject, report.subject
    for before, after in ((signed.files, now.files), (labelled(signed.inputs), now.inputs)):
        yield from (f"{change} after signing" for change in differences(before, after, "deleted"))
    # Where the report has the same manifest, it has named these already.
    if signed.model_files != report.origin.model_files and (changes := _model_changes(signed.model_files, report)):
        yield f"among the model's files, {changes} after signing"
    if statement.policy.gates != gates_digest(report.record.gates):
        yield "it was signed under other gates"
    for name in unwaived(report.record, statement.waivers):
        yield f"the gate '{name}' did not pass and has no waiver"


def _model_changes(before: Mapping[str, str] | None, report: LoggedReport) -> str:
    if before is None or (now := report.model_files) is None:
        return ""
    # Without its cache, Python runs the source, which is in the manifest too.
    changes = differences({name: each for name, each in before.items() if name in now or not _is_cache(name)}, now)
    return ", ".join(changes[:_MOST_NAMED]) + (f", and {more:,} more" if (more := len(changes[_MOST_NAMED:])) else "")


def _is_cache(name: str) -> bool:
    return name.endswith(".pyc") and name.split("/")[-2:-1] == ["__pycache__"]


def _restore(changes: str) -> str:
    if "__pycache__/" in changes:
        return "Python would run what is in __pycache__, and it is not what this Python makes of the source: delete it."
    return "Restore them, or report and sign again."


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
        elif report.model and report.model.is_same(msgspec.structs.replace(signed.model, name=report.model.name)):
            yield f"An approval by {who} is for {signed.model.title}. A renamed model must be signed again."
        else:
            yield f"An approval by {who} is for {signed.model.title}."
