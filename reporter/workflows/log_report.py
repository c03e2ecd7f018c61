"""One line at the end of training, which can never fail the training."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, Unpack

from reporter._process.fork import fork_safe
from reporter.data.build.from_arrays import TAKE_VALUES, PreparedTable, prepare_table, separate_inputs
from reporter.data.io.indexes import RowOrderError
from reporter.errors import InputError, ReporterError
from reporter.keywords import LogReportKeywords
from reporter.options import COSTS, NOT_STORED, Options
from reporter.result import Report
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.errors import UnreachableError, reason
from reporter.tracking.predictions import Destination, destination, store, store_apart, tag_failure, write_predictions
from reporter.tracking.shuffling import shuffled_importances, suits_shuffling
from reporter.tracking.source import TrackedSource
from reporter.workflows.log_predictions import columns_in_settings, with_outputs
from reporter.workflows.report import report, report_on
from reporter.workflows.session import Job

log = logging.getLogger(__name__)


def log_report(
    first: Any = None,
    /,
    predicted: Any = None,
    *,
    model: Any = None,
    run_id: str | None = None,
    **options: Unpack[LogReportKeywords],
) -> Report | None:
    """Call `log_predictions`, then `report`. With no data, report on what is logged. Never raises.

    Parameters
    ----------
    first
        The actuals, or one table that holds everything.
    predicted
        The predictions, or their column's name.
    model
        In place of `predicted`: a fitted model, whose predictions, probabilities and classes for `features` are taken.
        Anything with scikit-learn's methods, a booster of XGBoost or LightGBM, or an MLflow pyfunc model.
    run_id
        By default the active run, or the one that has just ended.
    **options
        Those of both calls.

    Returns
    -------
    Report or None
        None after a failure, which is logged as a warning and set as the run's `reporter_error` tag.

    Examples
    --------
    >>> with mlflow.start_run():
    ...     report = reporter.log_report([1.5, 2.5, 4.0], [2.0, 2.0, 4.5], unit="kg")
    >>> report.metrics["mae"].value
    0.5

    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[1], [2], [8], [9]], ["no", "no", "yes", "yes"])
    >>> with mlflow.start_run():
    ...     report = reporter.log_report(["no", "yes", "no", "yes"], model=model, features=[[0], [4], [6], [7]])
    >>> report.metrics["roc_auc"].value
    0.75
    """
    run, given = None, {**options, "predicted": predicted}
    try:
        run = destination(run_id, given.pop("tracking_uri", None), options.get("config"))
        return _log_and_report(run, first, with_outputs(model, given), model)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        log.warning("The report failed, and training goes on: %s", reason(error))
        if run and not isinstance(error, UnreachableError):
            with suppress(Exception):
                tag_failure(run, error)
        return None


@fork_safe
def _log_and_report(run: Destination, first: Any, options: dict[str, Any], model: Any = None) -> Report:
    if first is None and isinstance(options.get("actual"), str | None):
        return report(f"runs:/{run.run_id}", tracking_uri=run.tracking_uri, **options)
    with TemporaryDirectory(prefix="reporter-") as scratch:
        features, actual = options.get("features"), options.get("actual") if first is None else first
        own, options = _log_data(run, first, options, Path(scratch))
        with Job(options | {"tracking_uri": run.tracking_uri}) as job:
            # From this call's own file, since another call may already have replaced the run's.
            target = job.resolve(f"runs:/{run.run_id}")
            can_shuffle = model is not None and suits_shuffling(job.options.over(own.stored))
            shuffle = partial(shuffled_importances, model, features, actual, job.options) if can_shuffle else None
            subject = TrackedSource(
                own.table,
                target.origin,
                tags.PREDICTIONS_FILE,
                own.stored,
                own.companions,
                target=target,
                shuffle=shuffle,
            )
            return report_on(job, subject)


def _log_data(run: Destination, first: Any, options: dict[str, Any], scratch: Path) -> tuple[Source, dict[str, Any]]:
    """With the options for the report. A faulty one is left for it to name, so as not to cost the predictions."""
    stored = {name: value for name, value in options.items() if name in TAKE_VALUES or _is_storable(name, value)}
    named = columns_in_settings(options.get("config"))
    try:
        prepared = prepare_table(first, stored, named)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        with suppress(Exception):
            _rescue(run, first, stored, scratch, paired=not isinstance(error, RowOrderError))
        raise
    try:
        own = store(run, prepared, scratch)
    except ReporterError as error:
        error.args = (f"{error}\nThe predictions are kept in {_keep_on_disk(run, prepared, options.get('out'))}",)
        raise
    # What came with this call outranks the settings file, which what is stored would not.
    called = {name: value for name, value in prepared.options.given().items() if value not in ("", ("",), {})}
    return own, called | {name: value for name, value in options.items() if name not in stored}


def _rescue(run: Destination, first: Any, given: dict[str, Any], scratch: Path, *, paired: bool) -> None:
    """Stores the predictions without the extras; failing that, each input on its own, where no report will read it."""
    if paired:
        with suppress(Exception):
            store(
                run,
                prepare_table(
                    first, given | dict.fromkeys(("features", "slice", "protected", "grade", "history", *COSTS))
                ),
                scratch,
            )
            return
    if inputs := separate_inputs(first, given):
        log.warning("The inputs do not make one table. Each is kept in %s", store_apart(run, inputs, scratch))


def _keep_on_disk(run: Destination, prepared: PreparedTable, out: Any) -> Path:
    folder = Path(out or Path("reports", run.run_id)).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier call's predictions may be there.
        folder = Path(mkdtemp(dir=folder)) if any(folder.glob("*.parquet")) else folder
        return write_predictions(prepared, folder)[0][-1].resolve()
    except OSError:
        return write_predictions(prepared, Path(mkdtemp(prefix="reporter-predictions-")))[0][-1]


def _is_storable(name: str, value: Any) -> bool:
    with suppress(InputError):
        return Options.of({name: value}) is not None and name not in NOT_STORED
    return False
