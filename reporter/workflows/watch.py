"""Reports on runs and model versions as they appear."""

import logging
from threading import Event
from typing import Any

from reporter.errors import InputError, ServiceError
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
    **options: Any,
) -> WatchCounts:
    """Report on each finished run of these experiments that has predictions and no current report.

    `models:/NAME` watches a registered model, reporting each version newer than the one with the alias `champion`
    against it. It sweeps every `interval` seconds until `stop` is set, or `once`. `rescan` makes the first sweep
    look again at every run that has no current report.
    """
    if not watched:
        raise InputError("There is nothing to watch. Give an experiment's name or id, or models:/NAME.")
    if not 0 < interval <= 86_400:
        raise InputError(f"--interval cannot be {interval}. Give a number of seconds, up to a day's.")
    stop, memory, failures = stop or Event(), Memory(), 0
    while not stop.is_set():
        try:
            with Job(options) as job:
                WatchPass(job, memory, stop, rescan).over([str(each) for each in watched], filter, champion)
            rescan, failures = False, 0
        except ServiceError as error:
            if once or isinstance(error, RefusedError):
                raise
            failures += 1
            log.warning("The sweep failed, and will be tried again: %s", reason(error))
        if once:
            break
        stop.wait(max(interval, back_off(failures, interval) if failures else 0))
    return memory.tally
