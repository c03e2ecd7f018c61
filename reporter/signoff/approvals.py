"""Which statements count, and whether they give the approvals that the policy asks for."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import product
from typing import Literal

from msgspec import Struct

from reporter.signoff.chain import Chain, Link
from reporter.signoff.openssh import NotListedError
from reporter.signoff.policy import Policy
from reporter.signoff.statement import Decision, Statement, Subject

Standing = Literal[
    "stands",
    "replaced",  # by the same reviewer's later decision
    "elsewhere",  # an approval of another report or version
    "expired",
    "outdated",  # an approval without what is now asked for: the model's manifest, or a run of the model
    "invalid",
    "disregarded",
]


class CheckedStatement(Struct):
    """A statement, and what became of it."""

    link: Link
    standing: Standing = "stands"
    # The fingerprint of the key that signed, once it is found in the allowed signers.
    key: str | None = None
    problem: str | None = None
    # An approval's last day, under the verifier's policy.
    expires: date | None = None

    @property
    def statement(self) -> Statement:
        return self.link.statement


def weigh(chain: Chain, subject: Subject, policy: Policy) -> list[CheckedStatement]:
    """An entry for each statement, earliest first."""
    entries = [_authenticated(link, policy) for link in chain.links]
    genuine = [entry for entry in entries if entry.key]
    for entry in entries:
        if entry.standing == "disregarded":
            continue
        if not _bears_on(entry.statement, subject):
            entry.standing, entry.problem = "elsewhere", None
        elif any(_replaces(later, entry, subject, chain) for later in genuine):
            entry.standing, entry.problem = "replaced", None
    return entries


def standing(entries: Sequence[CheckedStatement], decision: Decision) -> list[CheckedStatement]:
    return [entry for entry in entries if entry.standing == "stands" and entry.statement.decision == decision]


def _authenticated(link: Link, policy: Policy) -> CheckedStatement:
    statement = link.statement
    if link.digest in policy.disregard:
        return CheckedStatement(link, "disregarded")
    problem = f"the policy does not give {statement.identity} the role '{statement.role}'"
    if statement.identity in policy.roles.get(statement.role, ()):
        try:
            return CheckedStatement(link, key=policy.key_of(link.content, link.signature, statement.identity))
        except NotListedError as error:
            problem = str(error)
    return CheckedStatement(link, "invalid", problem=f"Statement {link.digest} is not accepted: {problem}.")


def _bears_on(statement: Statement, subject: Subject) -> bool:
    """A rejection holds for the whole run, or a new report or a new version of the same model would shed it."""
    return statement.decision == "reject" or _covers(statement.subject, subject)


def _replaces(later: CheckedStatement, earlier: CheckedStatement, subject: Subject, chain: Chain) -> bool:
    """The same reviewer decided again, on the subject in question or on the earlier statement's own."""
    return (
        later.statement.identity == earlier.statement.identity
        and chain.follows(later.link.digest, earlier.link.digest)
        and (
            _bears_on(later.statement, subject)
            or (earlier.statement.decision == "reject" and _covers(later.statement.subject, earlier.statement.subject))
        )
    )


def _covers(signed: Subject, asked: Subject) -> bool:
    """Approving a version approves its run's report; approving the run approves no version."""
    return signed.report == asked.report and (asked.model is None or asked.model.is_same(signed.model))


def missing_roles(approvals: Sequence[CheckedStatement], policy: Policy) -> Iterator[str]:
    by_role = {role: [entry for entry in approvals if entry.statement.role == role] for role in policy.roles}
    for role, entries in by_role.items():
        if not entries:
            yield f"The role '{role}' has no approval. It needs one from {' or '.join(policy.roles[role])}."
    if all(by_role.values()) and not any(map(_different_people, product(*by_role.values()))):
        yield "One person, or one key, approved in more than one role. Each role needs a different identity and key."


def approved_until(approvals: Sequence[CheckedStatement], policy: Policy) -> date | None:
    """The last day on which they still fill every role. None if there is no such day."""
    by_role = ([entry for entry in approvals if entry.statement.role == role] for role in policy.roles)
    ends = (min(entry.expires or date.max for entry in each) for each in product(*by_role) if _different_people(each))
    return None if (end := max(ends, default=date.max)) == date.max else end


def _different_people(entries: Sequence[CheckedStatement]) -> bool:
    identities = {entry.statement.identity.casefold() for entry in entries}
    return len(identities) == len({entry.key for entry in entries}) == len(entries)
