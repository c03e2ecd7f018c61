"""The errors users see. Each message names the cause and the cure."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

# Options, by keyword, that settle how a table is read.
Choice = Mapping[str, Any]


class ReporterError(Exception):
    """Base of every error this package raises on purpose."""

    exit_status = 3


class NotPassedError(ReporterError):
    """A gate or a verification did not pass."""

    exit_status = 1


class InputError(ReporterError, ValueError):
    """Bad input or usage: trying again changes nothing."""

    exit_status = 2


class ChoiceError(InputError):
    """The table has several readings. `choices` holds the keywords for each, the likeliest first."""

    def __init__(self, problem: str, choices: Iterable[Choice] = (), note: str = "") -> None:
        self.problem, self.choices, self.note = problem, list(choices), note
        super().__init__(self.explain(lambda choice: ", ".join(f"{key}={value!r}" for key, value in choice.items())))

    def explain(self, write: Callable[[Choice], str]) -> str:
        """The message, with each choice on a line of its own."""
        lead = " Choose one:" if len(self.choices) > 1 else " If this reading is right, use it:" if self.choices else ""
        lines = (f"  {write(choice)}" for choice in self.choices)
        return "\n".join(filter(None, [self.problem + lead, *lines, self.note]))


class RepeatedTimeError(InputError):
    """Two predictions share a series and a time, so the rows have no order."""


class ServiceError(ReporterError):
    """MLflow or the system failed."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
