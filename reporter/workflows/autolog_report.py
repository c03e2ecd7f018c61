"""Turns what was noted in a run into its report, or into the reason why it has none."""

import logging
import pickle
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from reporter.capture.evaluations import RunNotes
from reporter.capture.final import Final, UnclearError, final_predictions
from reporter.capture.predictions import Fit
from reporter.errors import InputError, ReporterError
from reporter.model_outputs import as_keywords
from reporter.options import Options

log = logging.getLogger(__name__)

_REMEDY = "Name the final predictions with reporter.log_report(y_test, model=model, features=X_test)."


class Outcome(NamedTuple):
    # Or why there are none.
    final: Final | str
    # The tags as an earlier outcome left them. Any others are the script's own doing.
    marks: dict[str, str]
    # Of an evaluation outside the run, which is the run's if it logged one of these.
    results: list[float] | None


def conclude(notes: RunNotes, fits: Sequence[Fit]) -> Outcome | None:
    """None if nothing is new. In the process that took the notes, since the hashes of text hold only there."""
    final: Final | str
    try:
        final = final_predictions(notes, fits)
    except UnclearError as error:
        final = str(error)
    checksum = hash(final if isinstance(final, str) else pickle.dumps((final.actual, final.outputs)))
    if checksum == notes.concluded:
        return None
    notes.concluded = checksum
    return Outcome(final, notes.marks, list(notes.results) if notes.is_adopted else None)


def has_ended(run_id: str, tracking_uri: str) -> bool:
    return _run(run_id, tracking_uri).info.status != "RUNNING"


def publish(run_id: str, tracking_uri: str, outcome: Outcome, options: dict[str, Any]) -> dict[str, str]:
    """Gives the tags that it leaves."""
    from reporter.tracking import tags
    from reporter.tracking.predictions import Destination, tag_failure

    final, marks, results = outcome
    try:
        run = _run(run_id, tracking_uri)
        # What the script logged itself, or tried to, is final.
        if _marks(run) != marks or run.info.status in ("FAILED", "KILLED"):
            return marks
        if results is not None and not _has_logged(run, results):
            final = "The script evaluated outside the run, and logged none of those results in it."
        if isinstance(final, str):
            lack = "The report predates the later evaluations." if tags.REPORT in marks else "No report was made."
            log.warning("Run %s: %s", run_id, why := f"{final} {lack} {_REMEDY}")
            tag_failure(Destination(run_id, tracking_uri, True), InputError(why))
    except ReporterError as error:
        log.warning("Run %s could not be read or marked: %s", run_id, error)
    if not isinstance(final, str):
        _log_report(run_id, tracking_uri, final, options)
    with suppress(ReporterError):
        return _marks(_run(run_id, tracking_uri))
    return marks


def _marks(run: Any) -> dict[str, str]:
    from reporter.tracking import tags

    return {name: text for name, text in run.data.tags.items() if name in (tags.PREDICTIONS, tags.REPORT, tags.ERROR)}


def _has_logged(run: Any, results: list[float]) -> bool:
    """Perhaps rounded to four places, or as a root."""
    forms = np.concatenate([results, np.sqrt(np.abs(results))])
    return any(np.isclose(forms, value, atol=5e-5).any() for value in run.data.metrics.values())


def _log_report(run_id: str, tracking_uri: str, final: Final, options: dict[str, Any]) -> None:
    from reporter.workflows.log_predictions import settings_for
    from reporter.workflows.log_report import log_report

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
