"""reporter inspect SOURCE"""

import argparse

from reporter.cli.choices import with_choices
from reporter.cli.flags import add_options, given_options
from reporter.cli.report import SOURCE_FORMS
from reporter.i18n.text import strip_controls


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_FORMS)
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.report import inspect

    reading = with_choices("inspect", arguments, lambda: inspect(arguments.source, **given_options(arguments)))
    print(strip_controls(reading))
    return 0
