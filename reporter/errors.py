"""The errors users see. Each message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class ReporterError(Exception):
    """Base of every error this package raises on purpose."""

    exit_status = 3


class NotPassedError(ReporterError):
    """A gate or a verification did not pass."""

    exit_status = 1


class InputError(ReporterError, ValueError):
    """Bad input or usage: trying again changes nothing."""

    exit_status = 2


class RepeatedTimeError(InputError):
    """Two predictions share a series and a time, so the rows have no order."""


class ServiceError(ReporterError):
    """MLflow or the system failed."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
