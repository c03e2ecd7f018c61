"""A run's statements, ordered by the digests they hold of each other and never by a clock."""

from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter

from msgspec import Struct

from reporter.signoff.statement import Statement, decode, digest

STATEMENT, SIGNATURE = ".json", ".json.sig"


class Stored(Struct, frozen=True):
    """A statement's files as the run holds them, not yet trusted."""

    report: str
    # The file's name without its suffix, which should be the content's digest.
    name: str
    content: bytes
    # Empty where it is missing.
    signature: bytes


class Link(Struct, frozen=True):
    """A statement that is whole and in its place. Its signature is still to be checked."""

    digest: str
    statement: Statement
    content: bytes
    signature: bytes


class Chain:
    """One chain runs through all the reports of a run, so that a new report does not shed a rejection."""

    def __init__(self, run_id: str, files: Iterable[Stored], disregard: Collection[str] = ()) -> None:
        self.problems: list[str] = []
        found: dict[str, Link] = {}
        for stored in files:
            link = _read(run_id, stored)
            if isinstance(link, Link):
                found[link.digest] = link
            elif stored.name not in disregard:
                self.problems.append(f"Statement {stored.name} {link}.")

        by_time = sorted(found.values(), key=lambda link: (link.statement.time, link.digest))
        self.links: list[Link] = []
        self._earlier: dict[str, set[str]] = {}
        for name in TopologicalSorter({link.digest: link.statement.previous for link in by_time}).static_order():
            if name in found:
                previous = found[name].statement.previous
                self._earlier[name] = set(previous).union(*(self._earlier.get(each, ()) for each in previous))
                self.links.append(found[name])
        named = {name for link in self.links if link.digest not in disregard for name in link.statement.previous}
        self.problems += [
            f"The chain is broken: statement {name} was deleted or changed after a later one named it."
            for name in sorted(named - found.keys() - set(disregard))
        ]

    def follows(self, later: str, earlier: str) -> bool:
        return earlier in self._earlier[later]

    def latest(self) -> list[str]:
        """The digests that no statement names yet."""
        return sorted(self._earlier.keys() - set().union(*self._earlier.values()))


def _read(run_id: str, stored: Stored) -> Link | str:
    """The link, or what is wrong with it."""
    if digest(stored.content) != stored.name:
        return "was changed: its digest is not its name"
    try:
        statement = decode(stored.content)
    except ValueError as error:
        return f"cannot be read: {error}"
    if (statement.subject.run_id, statement.subject.report) != (run_id, stored.report):
        return f"was copied from report {statement.subject.report} of run {statement.subject.run_id}"
    if not stored.signature:
        return "has no signature"
    return Link(stored.name, statement, stored.content, stored.signature)
