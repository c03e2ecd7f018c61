"""Reports on runs and model versions as they appear."""

import logging
import sys
from threading import Event
from typing import Unpack

from reporter._process.worker import Worker
from reporter.errors import InputError, ServiceError
from reporter.keywords import Keywords
from reporter.source import is_for_spark
from reporter.tracking.errors import RefusedError, reason
from reporter.workflows.session import Job
from reporter.workflows.watch_pass import Memory, WatchCounts, WatchPass, back_off

log = logging.getLogger(__name__)


def watch(
    *watched: str,
    once: bool = False,
    filter: str | None = None,
    interval: float = 60,
    champion: str = "champion",
    rescan: bool = False,
    stop: Event | None = None,
    time_limit: float = 1800,
    isolate: bool = True,
    **options: Unpack[Keywords],
) -> WatchCounts:
    """Report on each finished run that has predictions and no current report.

    Parameters
    ----------
    *watched
        Experiments' names or ids. models:/NAME watches a registered model, and reports on each version newer than the
        champion, against it.
    once
        Make one pass, wait for the reports that other watchers are making, and return.
    filter
        An MLflow search filter for the runs.
    interval
        Seconds between passes.
    champion
        The alias of a model's champion.
    rescan
        In the first pass, look again at every run that has no current report.
    stop
        Set it from another thread to return after the report in hand.
    time_limit
        Seconds for one report, after which its run is marked as bad.
    isolate
        Make the reports in a second process, so that none can stop the watcher. Without it there is no time limit.
        It is off where a table needs this process's Spark session.
    **options
        Those of the command line (docs/options.md), which outrank reporter.toml. With `predict_on`, which counts only
        here and not in that file, each run's model is loaded, which runs its code, and scores that table.

    Returns
    -------
    WatchCounts
        How many were `reported`, `skipped`, `bad` and `failed`.

    Examples
    --------
    >>> reporter.watch("prices", once=True).failed
    0
    """
    if not watched:
        raise InputError("There is nothing to watch. Give an experiment's name or id, or models:/NAME.")
    for name, seconds in (("--interval", interval), ("--time-limit", time_limit)):
        if not 0 < seconds <= 86_400:
            raise InputError(f"{name} cannot be {seconds}. Give a number of seconds, up to a day's.")
    stop, memory, failures = stop or Event(), Memory(), 0
    scores_models = options.get("predict_on") is not None
    with Worker(time_limit) as worker:
        while not stop.is_set():
            try:
                with Job(options) as job:
                    # A settings file must not make a service run the code of whatever model anyone logs.
                    job.tables["predict_on"] = job.tables["predict_on"] if scores_models else None
                    in_spark = "pyspark" in sys.modules and any(map(is_for_spark, job.tables.values()))
                    sweep = WatchPass(job, memory, stop, rescan, worker if isolate and not in_spark else None)
                    sweep.over([str(each) for each in watched], filter, champion)
                    # A service comes back to them in its next pass.
                    if once:
                        sweep.see_through()
                rescan, failures = False, 0
            except ServiceError as error:
                if once or isinstance(error, RefusedError):
                    raise
                failures += 1
                log.warning("The sweep failed, and will be tried again: %s", reason(error))
            if once:
                break
            stop.wait(max(interval, back_off(failures, interval) if failures else 0))
    return WatchCounts(**memory.outcomes)
