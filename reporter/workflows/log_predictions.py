"""reporter.log_predictions"""

from collections.abc import Mapping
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
from reporter.model_outputs import as_keywords, kind_of, library_of, predict
from reporter.options import NOT_STORED, Options
from reporter.progress import working
from reporter.tracking import tags
from reporter.tracking.predictions import Destination, destination, store


def log_predictions(
    first: Any = None,
    /,
    predicted: Any = None,
    *,
    model: Any = None,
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
    model
        In place of `predicted`: a fitted model, which predicts `features`.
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
    _assemble_and_store(run, first, with_outputs(model, {**options, "predicted": predicted}))
    return f"runs:/{run.run_id}/{tags.PREDICTIONS_FILE}"


@fork_safe
def _assemble_and_store(run: Destination, first: Any, given: dict[str, Any]) -> None:
    with working("Storing the predictions"), TemporaryDirectory(prefix="reporter-") as scratch:
        store(run, prepare_table(first, given, columns_in_settings(None)), Path(scratch))


def with_outputs(model: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The keywords, and the predictions, probabilities and classes of the model, if there is one."""
    if model is None:
        return given
    features = given.get("features")
    if features is None or isinstance(features, int):
        raise InputError("model= needs the rows to predict. Add features=X_test.")
    for name in ("predicted", "score", "proba", "labels"):
        if given.get(name) is not None:
            raise InputError(f"Give model= or {name}=, not both: the model gives the predictions.")
    outputs = as_keywords(kind_of(model), predict(model, features), settings_for(given))
    # A booster's own matrix does not give its columns back.
    return given | outputs | ({"features": None} if library_of(features) else {})


def settings_for(given: Mapping[str, Any]) -> Options:
    """Those, of a call over reporter.toml, that bear on what a model's outputs mean. Faults are left for the report."""
    marks = {name: "given" for name in ("time", "history") if given.get(name) is not None}
    with suppress(InputError):
        called = Options.of({name: given.get(name) for name in ("task", "positive", "horizon", "config")} | marks)
        with suppress(InputError):
            return called.over(load_config(called.config).options)
        return called
    return Options()


def columns_in_settings(path: Any) -> set[str]:
    """Those that reporter.toml names, which a report will need. A faulty file is left for the report to name."""
    with suppress(InputError):
        config = load_config(path)
        return declared_columns(config.options) | set(read_gates(config).columns)
    return set()
