"""Turns what was noted in a run into its report, or into the reason why it has none."""

import logging
from collections.abc import Sequence
from typing import Any

from reporter.capture.evaluations import RunNotes
from reporter.capture.final import Final, UnclearError, final_predictions
from reporter.capture.predictions import Fit
from reporter.errors import InputError, ReporterError
from reporter.model_outputs import as_keywords
from reporter.options import Options

log = logging.getLogger(__name__)


def conclude(notes: RunNotes, fits: Sequence[Fit]) -> Final | str:
    """In the process that took the notes, since the hashes of text hold only there."""
    try:
        return final_predictions(notes, fits)
    except UnclearError as error:
        return str(error)


def has_ended(run_id: str, tracking_uri: str) -> bool:
    return _run(run_id, tracking_uri).info.status != "RUNNING"


def publish(run_id: str, tracking_uri: str, final: Final | str, options: dict[str, Any]) -> None:
    from reporter.tracking import tags
    from reporter.tracking.predictions import Destination, tag_failure
    from reporter.workflows.log_predictions import settings_for
    from reporter.workflows.log_report import log_report

    try:
        run = _run(run_id, tracking_uri)
        # What the script logged itself, or tried to, is final.
        is_settled = run.data.tags.keys() & {tags.PREDICTIONS, tags.REPORT, tags.ERROR}
        if is_settled or run.info.status in ("FAILED", "KILLED"):
            return
        if isinstance(final, str):
            log.warning("Run %s: %s", run_id, final)
            tag_failure(Destination(run_id, tracking_uri, True), InputError(final))
            return
    except ReporterError as error:
        log.warning("Run %s could not be read or marked: %s", run_id, error)
        if isinstance(final, str):
            return
    extras = dict(final.extras)
    if "score" in final.outputs and "positive" in extras:
        options = options | {"positive": extras["positive"]}  # another class would take the score for its own
    elif settings_for(options).positive is not None:
        extras.pop("positive", None)
    given: dict[str, Any] = extras | options | {"tracking_uri": tracking_uri}
    given |= as_keywords(final.kind, final.outputs, settings_for(given))
    log_report(final.actual, run_id=run_id, **given)


def _run(run_id: str, tracking_uri: str) -> Any:
    from reporter.tracking.client import connect
    from reporter.tracking.uris import get_run

    with connect(Options(tracking_uri=tracking_uri)) as client:
        return get_run(client, run_id)
