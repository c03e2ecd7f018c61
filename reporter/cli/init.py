"""reporter init [SOURCE]"""

import argparse

from reporter.cli.flags import add_options, given_options
from reporter.options import DECISIVE, TABLES


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", nargs="?", help="a run, model or file to suit the gates to; nothing is logged")
    add("--as", dest="identity", help="the first reviewer")
    add("--key", metavar="FILE", help="that reviewer's public key")
    add("--out", metavar="DIR", help="the folder for reporter.toml and reviewers (default: this one)")
    add_options(parser, only=("tracking_uri", "artifact", *DECISIVE, *TABLES))


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.init import init

    print(*init(arguments.source, arguments.identity, arguments.key, given_options(arguments)), sep="\n")
    return 0
