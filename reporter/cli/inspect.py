"""reporter inspect SOURCE"""

import argparse

from reporter.cli.choices import with_choices
from reporter.cli.flags import add_options, given_options
from reporter.cli.report import SOURCE_FORMS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_FORMS)
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.report import inspect

    print(with_choices("inspect", arguments, lambda: inspect(arguments.source, **given_options(arguments))))
    return 0
