"""reporter render RECORD"""

import argparse
from pathlib import Path

from reporter.cli.flags import add_options, given_options
from reporter.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", help="a report.json, its folder, or a run or model with a report")
    add_options(parser, only=("tracking_uri", "config", "out", "format", "audience", "lang"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.config import load_config
    from reporter.options import FORMATS, Options
    from reporter.source import is_in_mlflow
    from reporter.workflows.report import default_folder, load

    given = given_options(arguments)
    options = Options.of(given).over(load_config(arguments.config).options)
    report = load(arguments.record, **given)
    if is_in_mlflow(arguments.record) and report.record.kind == "report":
        from reporter.workflows.verify import decision_on

        report.review = decision_on(arguments.record, report, given)
    lang, audience = options.lang or report.record.settings.lang, options.audience or report.record.settings.audience
    # A folder of its own, since the documents beside the record may be the ones that were signed.
    folder = options.out or Path(f"{default_folder(report)}-{audience or 'review'}-{lang or 'en'}")
    try:
        paths = report.save(folder, format=options.format or FORMATS, lang=lang, audience=audience)
    except InputError:
        raise
    except (LookupError, ValueError, ArithmeticError) as error:
        # Each part has the right type, yet they do not fit together.
        raise InputError(
            f"{arguments.record} cannot be rendered ({error!r}). If it was edited, use the original."
        ) from None
    print(*paths, sep="\n")
    return 0
