"""Tries a refusal's choices, so that each one that is offered settles the table by itself."""

from collections.abc import Callable

from reporter.data.schema.assignment import ColumnsNotFoundError
from reporter.errors import Choice, ChoiceError, InputError

_MOST_OFFERED = 8
_MOST_TRIED = 24


def with_working_choices(error: ChoiceError, attempt: Callable[[Choice], object]) -> InputError:
    """A choice that leads to another question takes its answers along, and one that fails is dropped."""
    waiting, working, failures = list(error.choices), list[Choice](), list[InputError]()
    for _ in range(_MOST_TRIED):
        if not waiting or len(working) == _MOST_OFFERED:
            break
        choice = waiting.pop(0)
        try:
            attempt(choice)
            working += [] if choice in working else [choice]
        except ChoiceError as further:
            failures.append(further)
            waiting[:0] = [{**choice, **more} for more in further.choices[:4] if choice.keys().isdisjoint(more)]
        except InputError as failure:
            failures.append(failure)
    if isinstance(error, ColumnsNotFoundError):
        return ColumnsNotFoundError(error.problem, working, error.note)
    fault = next((each for each in failures if not isinstance(each, ChoiceError)), None)
    if not working:
        # Whatever stops every reading is the thing to mend.
        return fault or next((each for each in failures if isinstance(each, ChoiceError) and not each.choices), error)
    # The reading that failed may be the right one.
    notes = (error.note, f"Another reading fails: {fault}" if fault else "")
    return ChoiceError(error.problem, working, "\n".join(filter(None, notes)))
