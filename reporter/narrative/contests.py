"""For each family of simple alternatives, the one that the model does worst against."""

import msgspec

from reporter.record import Record
from reporter.record.skill import BaselineKind, Contest

_CONSTANTS: tuple[BaselineKind, ...] = (
    "mean",
    "median",
    "constant",
    "quantiles",
    "most-common",
    "one-class",
    "base-rate",
)


class Hardest(msgspec.Struct):
    # A forecast that takes no model.
    simple: Contest | None
    benchmark: Contest | None
    constant: Contest | None
    guessing: Contest | None


def find_hardest(record: Record) -> Hardest:
    def among(*kinds: BaselineKind) -> Contest | None:
        contests = record.skill.contests if record.skill else []
        return min((each for each in contests if each.baseline in kinds), key=_worst_first, default=None)

    simple = among("naive", "last-value", "past-mean", "constant")
    return Hardest(simple, among("benchmark"), among(*_CONSTANTS), among("guessing"))


def _worst_first(contest: Contest) -> tuple[bool, bool, bool, float]:
    """A loss to a forecast that may have known more than the model tells less than any other loss."""
    return contest.margin > 0, contest.assumes == "one-step", contest.outcome != "loses", contest.margin
