"""reporter index EXPERIMENT"""

import argparse

from reporter.cli.flags import add_options, given_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="its name or id")
    parser.add_argument("--filter", metavar="TEXT", help="an MLflow search filter for the runs")
    parser.add_argument("--pdf", action="store_true", help="write index.pdf as well as index.html")
    add_options(parser, ("tracking_uri", "config", "out", "primary", "lang"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.index import index

    print(
        *index(arguments.experiment, filter=arguments.filter, pdf=arguments.pdf, **given_options(arguments)), sep="\n"
    )
    return 0
