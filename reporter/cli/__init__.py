"""The command line. Each command is a module here with `configure(parser)` and `run(arguments) -> exit status`."""

import argparse
import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module

from reporter.cli.console import ConsoleHandler, tolerate_any_encoding
from reporter.errors import ReporterError
from reporter.i18n.text import strip_controls
from reporter.version import VERSION

COMMANDS = {
    "demo": "make an MLflow store with a few runs, and report on them",
    "run": "run a training script, and report on what it evaluates in each MLflow run",
    "report": "evaluate predictions, write the report, and log it back to the run",
    "inspect": "show how a source would be read, without making a report",
    "compare": "compare several models on the same rows",
    "render": "make the documents again from a stored report.json",
    "init": "write a first reporter.toml with gates, and a file of reviewers",
    "sign": "record a signed decision on the latest report",
    "verify": "check that a report is intact and has the approvals the policy asks for",
    "promote": "verify a model version, then move an alias to it",
    "watch": "report on finished runs that have predictions and no current report",
    "index": "make one page of an experiment's reported runs",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None and words[:1] != ["run"]:
        tolerate_any_encoding()
    parser = argparse.ArgumentParser(prog="reporter", description="Model reports from MLflow runs and files.")
    parser.add_argument("--version", action="version", version=f"reporter {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            from reporter.cli.flags import StoreOnce

            command.register("action", None, StoreOnce)
            module = import_module(f"reporter.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run, owns_process=argv is None)
    arguments = parser.parse_args(words)
    if words[0] == "run":  # the logging, signals, errors and exit status are the script's
        return int(arguments.run(arguments))

    log, progress = logging.getLogger("reporter"), ConsoleHandler()
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    try:
        with _whole_process(words[0], arguments) if argv is None else nullcontext():
            return int(arguments.run(arguments))
    except (ReporterError, OSError) as error:
        print(strip_controls(f"reporter: {error}"), file=sys.stderr)
        return getattr(error, "exit_status", 3)
    except KeyboardInterrupt:
        return 130
    except SystemExit:
        raise
    except BaseException as error:  # Python's own status for these is 1, which means a failed gate
        from reporter.redact import mask_message

        if os.environ.get("REPORTER_DEBUG"):
            traceback.print_exc()
        cause = strip_controls(mask_message(f"{type(error).__name__}: {error}"))[:1000]
        print(f"reporter: unexpected error. {cause}\nSet REPORTER_DEBUG=1 to see where.", file=sys.stderr)
        return 3
    finally:
        log.removeHandler(progress)


@contextmanager
def _whole_process(command: str, arguments: argparse.Namespace) -> Iterator[None]:
    """What only the owner of the process may do."""
    from reporter._process.ahead import rendering_ahead
    from reporter._process.tuning import tuned_process
    from reporter.render import prepare

    # Unwinding removes the temporary files, which may hold predictions.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    asked = ",".join(getattr(arguments, "format", None) or ["html", "pdf"]).lower()
    formats = [kind for kind in ("html", "pdf") if kind in asked]
    renders = formats and command in ("report", "compare", "demo")
    with (
        tuned_process(runs_a_model=any(getattr(arguments, name, None) for name in ("predict_on", "rescore"))),
        rendering_ahead(partial(prepare, formats, getattr(arguments, "lang", None))) if renders else nullcontext(),
    ):
        yield
