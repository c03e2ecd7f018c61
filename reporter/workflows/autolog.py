"""reporter.autolog. It imports none of the script's libraries, which the script may yet have to configure."""

import atexit
import logging
import os
import sys
from functools import cache, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, Unpack

from wrapt import register_post_import_hook

from reporter.capture.intercept import intercept, restore_all
from reporter.keywords import Keywords
from reporter.options import Options

if TYPE_CHECKING:
    from reporter.capture.libraries import Listener

log = logging.getLogger(__name__)
_MODULES = ("mlflow", "sklearn.base", "sklearn.metrics", "xgboost", "lightgbm")
# Runs that were evaluated after they had ended wait for the process to end, unless there are more than this.
_MOST_WAITING = 16
_session: "_Session | None" = None


def autolog(*, disable: bool = False, store_features: bool = False, **options: Unpack[Keywords]) -> None:
    """Note what the script evaluates with scikit-learn's metrics or `score`, and report on it when the run ends.

    Where it is unclear which predictions are the final ones, the run's `reporter_error` tag says so instead.

    Parameters
    ----------
    disable
        Switch it off, after reporting on what has been noted.
    store_features
        Store the model's inputs too, and search them for weak groups.
    **options
        Those of the command line (docs/options.md), for every report.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> reporter.autolog()
    >>> with mlflow.start_run() as run:
    ...     model = LinearRegression().fit([[1], [2], [3]], [2.0, 4.0, 6.0])
    ...     r2 = model.score([[4], [5], [6]], [8.5, 9.5, 12.5])
    >>> round(mlflow.get_run(run.info.run_id).data.metrics["reporter/mae"], 2)
    0.5
    >>> reporter.autolog(disable=True)
    """
    global _session
    Options.of(options)  # a mistake shows now, and not after the training
    if _session and not disable:
        _session.configure(store_features, dict(options))
    elif _session:
        ending, _session = _session, None
        restore_all()
        ending.report_all()
    elif not disable:
        _session = _Session(store_features, dict(options))
        for name in _MODULES:
            register_post_import_hook(_on_import, name)


class _Session:
    def __init__(self, features: bool, options: dict[str, Any]) -> None:
        self.listener: Listener | None = None
        self.configure(features, options)

    def configure(self, features: bool, options: dict[str, Any]) -> None:
        self.features, self.options = features, options
        if self.listener:
            self.listener.recorder.keeps_features = features

    def listen_to(self, module: ModuleType) -> None:
        if module.__name__ == "mlflow":
            from reporter.tracking.run_events import END_RUN

            intercept(END_RUN, self._end_run)
            _report_at_exit()
            return
        from reporter.capture.libraries import Listener
        from reporter.capture.recorder import Recorder

        self.listener = self.listener or Listener(Recorder(_active_run, self.features))
        self.listener.listen_to(module)

    def report_all(self, *, at_exit: bool = False) -> None:
        if at_exit and (active := _active_run()):
            self._adopt(active)
        for run in self._runs():
            self._report(run, at_exit=at_exit)

    def _runs(self) -> list[tuple[str, str]]:
        return [run for run in list(self.listener.recorder.runs) if run] if self.listener else []

    def _end_run(self, original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        original(*args, **kwargs)
        if not self.listener:
            return
        from reporter.tracking.run_events import ended_run

        self._adopt(ended := ended_run(*args, **kwargs))
        for run, notes in list(self.listener.recorder.runs.items()):
            # With no evaluation yet, one may still follow the run.
            if run and run[0] == ended[0] and (notes.saw_metric or notes.doubt):
                self._report(run)
        for run in self._runs()[:-_MOST_WAITING]:
            self._report(run, only_if_ended=True)

    def _adopt(self, run: tuple[str, str]) -> None:
        """Many scripts train and evaluate first, and then start a run only to log the results."""
        runs = self.listener.recorder.runs if self.listener else {}
        if (notes := runs.pop(None, None)) and not (run in runs and runs[run].saw_metric):
            notes.is_adopted, runs[run] = True, notes

    def _report(self, run: tuple[str, str], *, at_exit: bool = False, only_if_ended: bool = False) -> None:
        assert self.listener
        recorder = self.listener.recorder
        try:
            from reporter._process.fork import hand_over
            from reporter.workflows.autolog_report import conclude, has_ended, publish

            if only_if_ended and not has_ended(*run):
                return
            notes = recorder.close(run)
            if (outcome := conclude(notes, list(recorder.fits))) is None:
                return
            if at_exit:  # an interpreter that is shutting down starts no threads
                hand_over(partial(publish, *run, outcome, self.options))
            else:
                notes.marks = publish(*run, outcome, self.options)
        except Exception as error:  # nothing here may fail the training
            log.warning("Run %s has no report: %s", run[0], type(error).__name__)


def _on_import(module: ModuleType) -> None:
    try:
        if _session:
            _session.listen_to(module)
    except Exception as error:  # the script's import must succeed
        log.warning("What this version of %s does cannot be noted: %r", module.__name__, error)


def _active_run() -> tuple[str, str] | None:
    if "mlflow" not in sys.modules:
        return None
    from reporter.tracking.run_events import active_run

    return active_run()


@cache
def _report_at_exit() -> None:
    """Registered after MLflow's own handler, and so run before that ends the run."""
    atexit.register(_exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_runs)


def _exit() -> None:
    has_crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    if _session and not has_crashed:
        _session.report_all(at_exit=True)


def _forget_runs() -> None:
    """They are the parent's to report."""
    if _session and _session.listener:
        _session.listener.recorder.runs.clear()
