"""Flags made from the declared options."""

import argparse
from collections.abc import Collection
from typing import Any

from reporter.options import OPTIONS, flag


class StoreOnce(argparse.Action):
    """Stores a flag's value, and refuses a second one, of which argparse would keep the last."""

    seen = False

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if self.seen and (earlier := getattr(namespace, self.dest)) != values:
            parser.error(f"{option_string} takes one value, and was given '{earlier}' and '{values}'. Keep one.")
        self.seen = True
        setattr(namespace, self.dest, values)


def add_options(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """Add every option, or those named."""
    parser.set_defaults(usage=parser.format_usage)
    groups: dict[str, Any] = {}
    for name, option in OPTIONS.items():
        if only is not None and name not in only:
            continue
        how: dict[str, Any] = {"metavar": option.placeholder}
        if option.kind is bool:
            how = {"action": "store_true"}
        elif option.choices:
            how = {"choices": option.choices, "type": str.lower}
        elif option.repeats:
            how["action"] = "append"
        if option.group not in groups:
            groups[option.group] = parser.add_argument_group(option.group.lower())
        groups[option.group].add_argument(flag(name), default=None, help=option.description.replace("%", "%%"), **how)


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options on the command line, as keywords for the Python calls."""
    return {name: value for name, value in vars(arguments).items() if name in OPTIONS}
