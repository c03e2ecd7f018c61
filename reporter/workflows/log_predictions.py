"""reporter.log_predictions"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from reporter._process.fork import fork_safe
from reporter.config import load_config
from reporter.data.build.from_arrays import TAKE_VALUES, prepare_table
from reporter.data.personal import declared_columns
from reporter.errors import InputError
from reporter.gates.config import read_gates
from reporter.keywords import PredictionKeywords
from reporter.options import NOT_STORED
from reporter.tracking import tags
from reporter.tracking.predictions import Destination, destination, store


def log_predictions(
    first: Any = None,
    /,
    predicted: Any = None,
    *,
    run_id: str | None = None,
    tracking_uri: str | None = None,
    **options: Unpack[PredictionKeywords],
) -> str:
    """Store predictions exactly, with their columns' roles, in place of any stored before.

    Parameters
    ----------
    first
        The actuals, or one table that holds everything.
    predicted
        The predictions, or their column's name.
    run_id
        By default the active run, or the one that has just ended.
    tracking_uri
        By default MLflow's own setting.
    **options
        Those about columns (`score`, `weight`, `id`, `series`, `time`, `slice` and so on) take a column's name or the
        values. `proba` takes `predict_proba`'s matrix, with `labels`; `features` a table in which to search for weak
        groups, without personal columns unless `keep` names them; `history` the training actuals.
        Those such as `positive`, `unit` and `season` are stored for the report.

    Returns
    -------
    str
        The URI of the stored file.

    Examples
    --------
    >>> with mlflow.start_run():
    ...     reporter.log_predictions([0, 1, 1], score=[0.2, 0.9, 0.6])
    'runs:/.../reporter/predictions.parquet'
    """
    for name in options.keys() & (NOT_STORED - TAKE_VALUES):
        raise InputError(f"'{name}' is not stored with predictions. Give it to reporter.report or reporter.log_report.")
    run = destination(run_id, tracking_uri)
    _assemble_and_store(run, first, {**options, "predicted": predicted})
    return f"runs:/{run.run_id}/{tags.PREDICTIONS_FILE}"


@fork_safe
def _assemble_and_store(run: Destination, first: Any, given: dict[str, Any]) -> None:
    with TemporaryDirectory(prefix="reporter-") as scratch:
        store(run, prepare_table(first, given, columns_in_settings(None)), Path(scratch))


def columns_in_settings(path: Any) -> set[str]:
    """Those that reporter.toml names, which a report will need. A faulty file is left for the report to name."""
    with suppress(InputError):
        config = load_config(path)
        return declared_columns(config.options) | set(read_gates(config).columns)
    return set()
