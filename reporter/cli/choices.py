"""A refusal's choices as whole commands, which a terminal's user may pick from."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from reporter.errors import Choice, ChoiceError, InputError
from reporter.i18n.terminal_text import one_line
from reporter.options import flag
from reporter.redact import without_credentials

Result = TypeVar("Result")


def with_choices(command: str, arguments: argparse.Namespace, call: Callable[[], Result]) -> Result:
    """The result of `call`, which reads `arguments`. A choice made in a terminal is added to them."""
    while True:
        try:
            return call()
        except ChoiceError as error:
            if not (choice := _ask(error)):
                raise InputError(error.explain(lambda choice: _command_line(command, arguments, choice))) from None
            print(one_line(f"Next time: {_command_line(command, arguments, choice)}"), file=sys.stderr)
            vars(arguments).update(choice)


def as_flags(options: Mapping[str, Any]) -> str:
    """Options as they would be typed in a shell."""
    return shlex.join(word for name, value in options.items() for word in _words(name, value))


def _words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = [f"{key}={column}" for key, column in value.items()]
    if value is True:
        yield flag(name)
    elif value is not None and value is not False:
        for text in map(_shown, value if isinstance(value, list | tuple) else [value]):
            # Set apart, such a value would be taken for a flag.
            yield from [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]


def _shown(value: Any) -> str:
    return without_credentials(str(value)) if "://" in str(value) else str(value)


def _command_line(command: str, arguments: argparse.Namespace, choice: Choice) -> str:
    # The namespace also holds what is no flag.
    flags = set(re.findall(r"--[\w-]+", arguments.usage()))
    given = {name: value for name, value in vars(arguments).items() if flag(name) in flags and name not in choice}
    sources = [arguments.source] if "source" in arguments else arguments.sources
    start = shlex.join(["reporter", command, *map(_shown, sources)])
    return f"{start} {as_flags({**given, **choice})}"


def _described(choice: Choice) -> str:
    dropped = (f"without {flag(name)}" for name, value in choice.items() if value is None)
    return " ".join(filter(None, [as_flags(choice), *dropped]))


def _ask(error: ChoiceError) -> Choice | None:
    """None where nobody is there to ask, or no choice is made."""
    if not error.choices or os.environ.get("CI") or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    numbered = {str(number): choice for number, choice in enumerate(error.choices, 1)}
    lines = [error.problem, *(f"  {number}. {_described(choice)}" for number, choice in numbered.items())]
    print(*map(one_line, lines), sep="\n", file=sys.stderr)
    while True:
        print("Type a number to go on, or press Enter to stop: ", end="", file=sys.stderr, flush=True)
        if (answer := sys.stdin.readline().strip()) in ("", *numbered):
            return numbered.get(answer)
