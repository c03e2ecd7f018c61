"""reporter compare SOURCE..., or the trials of an experiment or a parent run."""

import argparse

from reporter.cli.choices import with_choices
from reporter.cli.flags import given_options
from reporter.cli.report import SOURCE_FORMS, add_report_flags, present


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help=f"{SOURCE_FORMS}; the first is the reference",
    )
    parser.add_argument("--name", action="append", help="what to call each source, in order; repeats")
    parser.add_argument("--experiment", metavar="NAME", help="add its finished runs that have predictions")
    parser.add_argument("--filter", metavar="TEXT", help="an MLflow search filter for those runs")
    parser.add_argument("--top", metavar="N", type=int, help="how many trials to compare in full (default: 10)")
    add_report_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.report import compare

    chosen = {
        "names": arguments.name,
        "experiment": arguments.experiment,
        "filter": arguments.filter,
        "top": arguments.top,
    }
    made = with_choices(
        "compare",
        arguments,
        lambda: compare(*arguments.sources, **chosen, **given_options(arguments)),
    )
    return present(made, arguments)
