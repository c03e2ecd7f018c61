"""reporter verify SOURCE"""

import argparse

from reporter.cli.flags import add_options, given_options

SOURCE_FORMS = "a run id or URL, models:/NAME/VERSION, models:/NAME@ALIAS or models:/m-ID"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_FORMS)
    parser.add_argument("--model-dir", metavar="DIR", help="hash this downloaded copy of the model, not the store's")
    parser.add_argument("--out", metavar="DIR", help="also write certificate.pdf and model.sha256 to this folder")
    add_options(parser, only=("tracking_uri", "config", "lang"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.render.signoff_text import format_status
    from reporter.workflows.verify import require, verify

    result = verify(arguments.source, check=False, model_dir=arguments.model_dir, **given_options(arguments))
    print(format_status(result), flush=True)
    require(result.problems, "Not verified")
    return 0
