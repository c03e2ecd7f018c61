"""reporter demo"""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from reporter.cli.flags import add_options, given_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser, ("out", "format", "audience", "lang"))


def run(arguments: argparse.Namespace) -> int:
    from reporter.render.summaries import summary_formatter
    from reporter.workflows.demo import demo_reports, store_uri

    options = given_options(arguments)
    folder = Path(options.pop("out") or "reporter-demo").expanduser().resolve()
    for report in demo_reports(folder, **options):
        record = report.record
        headline = summary_formatter(record, report.config).summary.headline
        print(
            f"\n{record.provenance.origins[0].name} ({record.task}): {headline}", *report.paths, sep="\n  ", end="\n\n"
        )
    # Another `mlflow` on the path may be too old for this database.
    own = Path(shutil.which("mlflow") or "").parent == Path(sys.executable).parent
    command = [
        *(["mlflow"] if own else [sys.executable, "-m", "mlflow"]),
        "ui",
        "--backend-store-uri",
        store_uri(folder),
    ]
    print(f"Each report is also among its run's artifacts. To see them in MLflow:\n  {shlex.join(command)}")
    return 0
