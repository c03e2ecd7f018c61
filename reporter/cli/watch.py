"""reporter watch EXPERIMENT..."""

import argparse
import signal
import sys
from threading import Event, Thread

from reporter.cli.flags import add_options, given_options

_HOW_TO_GET_PREDICTIONS = (
    "To get predictions, train with `reporter run train.py` or reporter.autolog(). "
    "For runs that have a model, add --predict-on DATA, which runs the models' code."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("watched", metavar="EXPERIMENT", nargs="+", help="a name or id, or models:/NAME")
    parser.add_argument("--once", action="store_true", help="sweep once and stop, as from cron")
    parser.add_argument("--filter", metavar="TEXT", help="an MLflow search filter for the runs")
    parser.add_argument("--interval", metavar="SECONDS", type=float, default=60, help="between sweeps (default: 60)")
    parser.add_argument(
        "--time-limit", metavar="SECONDS", type=float, default=1800, help="for one report (default: 1800)"
    )
    parser.add_argument("--champion", metavar="ALIAS", default="champion", help="of a model (default: champion)")
    parser.add_argument("--rescan", action="store_true", help="first look again at every run with no report")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    stop = Event()
    # The report in hand is finished first. The signal may come while this thread holds the event's lock.
    before = signal.signal(signal.SIGTERM, lambda *_: Thread(target=stop.set).start())
    try:
        from reporter.workflows.watch import watch

        names = ("once", "filter", "interval", "time_limit", "champion", "rescan")
        own = {name: getattr(arguments, name) for name in names}
        counts = watch(*arguments.watched, stop=stop, isolate=arguments.owns_process, **own, **given_options(arguments))
    finally:
        signal.signal(signal.SIGTERM, before)
    print(f"{counts.reported} reported, {counts.skipped} without predictions, {counts.bad} bad, {counts.failed} failed")
    if counts.skipped and not arguments.predict_on:
        print(_HOW_TO_GET_PREDICTIONS, file=sys.stderr)
    return 3 if arguments.once and counts.failed else 0
