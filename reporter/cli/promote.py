"""reporter promote models:/NAME/VERSION --alias ALIAS"""

import argparse

from reporter.cli.flags import add_options, given_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="VERSION", help="models:/NAME/VERSION, or models:/NAME@ALIAS")
    parser.add_argument("--alias", required=True, help="the alias to move, such as champion")
    add_options(parser, only=("tracking_uri", "config"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.i18n.terminal_text import one_line
    from reporter.render.signoff_text import format_status
    from reporter.workflows.promote import promote

    result = promote(arguments.source, alias=arguments.alias, **given_options(arguments))
    assert result.subject.model is not None
    print(format_status(result), one_line(f"@{arguments.alias} is now on {result.subject.model.title}"), sep="\n\n")
    return 0
