"""reporter report SOURCE"""

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from reporter.cli.choices import with_choices
from reporter.cli.flags import add_options, given_options
from reporter.cli.markdown_file import standard_stream, write_markdown
from reporter.errors import ReporterError

if TYPE_CHECKING:
    from reporter.result import Report

log = logging.getLogger(__name__)
SOURCE_FORMS = "a run id or URL, runs:/ID[/path], models:/NAME/VERSION, models:/NAME@ALIAS, models:/m-ID, or a file"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_FORMS)
    add_report_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.report import report

    made = with_choices("report", arguments, lambda: report(arguments.source, **given_options(arguments)))
    return present(made, arguments)


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", metavar="FILE", type=Path, help="also write a Markdown summary; - prints it")
    add_options(parser)


def present(result: "Report", arguments: argparse.Namespace) -> int:
    """Print the summary and where the files are, and return the exit status."""
    from reporter.workflows.report import default_folder

    try:
        paths = result.paths or result.save(default_folder(result))
    except ReporterError as error:
        if not result.uri:
            raise
        paths = []
        log.warning("The report is logged, but no copy is kept here. %s", error)
    console = sys.stdout
    if summary := arguments.markdown:
        write_markdown(summary, result.to_markdown())
        if standard_stream(summary) is sys.stdout:
            console = sys.stderr
        else:
            paths = [*paths, summary]
    print(str(result).rstrip(), "", *paths, sep="\n", file=console)
    if result.uri:
        print(f"Logged to {result.uri}", file=console)
    return 0 if result.verdict in (None, "pass") else 1
