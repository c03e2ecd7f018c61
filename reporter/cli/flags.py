"""Flags made from the declared options."""

import argparse
from collections.abc import Collection
from typing import Any, Literal, get_args, get_origin

import msgspec

from reporter.options import Options, flag


def add_options(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """Add every option, or those named."""
    groups: dict[str, Any] = {}
    for field in msgspec.structs.fields(Options):
        if only is not None and field.name not in only:
            continue
        optional, about = get_args(field.type)
        kind = get_args(optional)[0]
        how: dict[str, Any] = {"metavar": about.extra["placeholder"]}
        if kind is bool:
            how = {"action": "store_true"}
        elif get_origin(kind) is Literal:
            how = {"choices": get_args(kind), "type": str.lower}
        elif get_origin(kind) in (tuple, dict):
            how["action"] = "append"
        title = about.extra["group"]
        if title not in groups:
            groups[title] = parser.add_argument_group(title.lower())
        groups[title].add_argument(flag(field.name), default=None, help=about.description.replace("%", "%%"), **how)


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options on the command line, as keywords for the Python calls."""
    return {name: value for name, value in vars(arguments).items() if name in Options.__struct_fields__}
