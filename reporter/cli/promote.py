"""reporter promote models:/NAME/VERSION --alias ALIAS"""

import argparse

from reporter.cli.flags import add_options, given_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="VERSION", help="models:/NAME/VERSION, or models:/NAME@ALIAS")
    parser.add_argument("--alias", required=True, help="the alias to move, such as champion")
    add_options(parser, only=("tracking_uri", "config"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.review.promoting import promote
    from reporter.review.telling import how_it_stands
    from reporter.review.text import printable

    result = promote(arguments.source, alias=arguments.alias, **given_options(arguments))
    assert result.subject.model is not None
    print(how_it_stands(result), printable(f"@{arguments.alias} is now on {result.subject.model.title}"), sep="\n\n")
    return 0
