"""Makes a signed statement, and refuses one that verification would not accept."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct

from reporter.errors import InputError, NotPassedError, suggest
from reporter.i18n.terminal_text import one_line
from reporter.record import Record
from reporter.signoff import expiry
from reporter.signoff.approvals import CheckedStatement, standing
from reporter.signoff.chain import Chain, Stored
from reporter.signoff.openssh import NotListedError, make_signature
from reporter.signoff.policy import Policy
from reporter.signoff.statement import FORMAT, Decision, Statement, digest, encode
from reporter.signoff.verification import LoggedReport, Verification, unwaived

MOST_CHARACTERS = 20_000


class Intent(Struct, frozen=True):
    """What a reviewer wants to say."""

    decision: Decision
    identity: str
    role: str
    comment: str = ""
    conditions: Sequence[str] = ()
    waivers: Mapping[str, str] = {}
    expires: date | None = None


class Checks(Struct):
    """What the signer's machine found equal, and what was out of its reach, as a statement holds them."""

    reproduced: list[str] = []
    unchecked: dict[str, str] = {}


def check_reviewer(intent: Intent, policy: Policy) -> None:
    """The mistakes that show without the report."""
    if intent.decision not in ("approve", "reject"):
        raise InputError(f"The decision is approve or reject, not {intent.decision!r}.")
    if intent.role not in policy.roles:
        roles = ", ".join(policy.roles)
        raise InputError(f"The policy has no role {intent.role!r}, only {roles}.{suggest(intent.role, policy.roles)}")
    if intent.identity not in (people := policy.roles[intent.role]):
        raise InputError(
            f"The policy does not give {intent.identity!r} the role '{intent.role}', only {', '.join(people)}."
            f"{suggest(intent.identity, people)}"
        )
    words = "".join([intent.comment, *intent.conditions, *intent.waivers.values()])
    if len(words) > MOST_CHARACTERS:
        raise InputError(f"Comment, conditions and waivers take at most {MOST_CHARACTERS:,} characters. Shorten them.")
    try:
        words.encode()
    except UnicodeEncodeError:
        raise InputError("The comment, a condition or a waiver is not UTF-8. Check the terminal's encoding.") from None


def draft(intent: Intent, report: LoggedReport, chain: Chain, policy: Policy, checks: Checks) -> Statement:
    return Statement(
        format=FORMAT,
        decision=intent.decision,
        identity=intent.identity,
        role=intent.role,
        time=expiry.now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        expires=intent.expires,
        comment=intent.comment,
        conditions=list(intent.conditions),
        waivers=dict(intent.waivers),
        subject=report.subject,
        policy=policy.digests(report.record.gates),
        reproduced=checks.reproduced,
        unchecked=checks.unchecked,
        previous=chain.latest(),
    )


def check_decision(intent: Intent, state: Verification) -> None:
    """The mistakes that show against the report and the decisions so far."""
    if intent.decision == "reject":
        if intent.waivers:
            raise InputError("A rejection waives nothing. Remove --waive.")
        return
    _check_waivers(intent.waivers, state.record)
    for entry in standing(state.entries, "approve"):
        other = entry.statement
        if other.role != intent.role and other.identity.casefold() == intent.identity.casefold():
            raise InputError(
                f"{other.identity} has approved as '{other.role}', and one person cannot fill two roles. "
                "To change roles, first withdraw that approval with --decision reject."
            )


def _check_waivers(waivers: Mapping[str, str], record: Record) -> None:
    open_gates = unwaived(record, {})
    for name, reason in waivers.items():
        if name not in open_gates:
            raise InputError(f"No gate named {name!r} needs a waiver.{suggest(name, open_gates) or ' Remove it.'}")
        if not reason.strip():
            raise InputError(f"The waiver of {name!r} has no reason. Write --waive '{name}=REASON'.")
    if names := unwaived(record, waivers):
        outcomes = ", ".join(f"'{gate.name}' ({gate.outcome})" for gate in record.gates if gate.name in names)
        raise NotPassedError(
            one_line(f"Not every gate passed: {outcomes}. To approve all the same, give each a --waive 'NAME=REASON'.")
        )


def seal(statement: Statement, key: Path, policy: Policy, entries: Sequence[CheckedStatement]) -> Stored:
    """`entries` are the statements so far."""
    content = encode(statement)
    signature = make_signature(content, key)
    try:
        fingerprint = policy.key_of(content, signature, statement.identity)
    except NotListedError as error:
        raise InputError(
            one_line(f"Nothing was stored: {error}. Sign with a listed key, or correct the list.")
        ) from None
    for entry in standing(entries, "approve") if statement.decision == "approve" else ():
        other = entry.statement
        if entry.key == fingerprint and other.role != statement.role:
            raise InputError(
                f"This key has approved as '{other.role}', for {other.identity}, and one key cannot fill two roles. "
                "Have another person sign. Nothing was stored."
            )
    return Stored(statement.subject.report, digest(content), content, signature)
