"""Reads a run's training curves. A run that logged no loss, and no metric by step, costs no request."""

import math
from typing import NamedTuple

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.record.tracked import History, TrainingCurve
from reporter.tracking.curve_names import CurveKeys, Latest, find_curves
from reporter.tracking.logged_datasets import logged_datasets
from reporter.tracking.mlflow_internals import sampled_history, worker_threads

# The most that an MLflow server samples.
MOST_READ = 2500
MOST_POINTS = 200
_FEWEST_POINTS = 3
_MOST_FOLDS = 10
_LONG = 100_000
_BEST_METRICS = ("best_iteration", "best_epoch", "best_step", "restored_epoch")
_BEST_PARAMETERS = (
    "restore_best_weights",
    "load_best_model_at_end",
    "use_best_model",
    "early_stopping_round",
    "early_stopping_rounds",
)


class _Points(NamedTuple):
    steps: np.ndarray
    values: np.ndarray


def read_curves(client: MlflowClient, run: Run, *, several_models: bool) -> list[TrainingCurve]:
    latest = {each.key: Latest(each.step, each.value) for each in run.data.to_proto().metrics}
    keeps_best = several_models or _keeps_best(run)
    found = find_curves(latest, _training_sets(run))
    # The store must sort a long history to thin it, so the second curve of a long run is not worth the wait.
    found[1:] = [keys for keys in found[1:] if latest[keys.validation or keys.training or ""].step < _LONG]
    wanted = [key for keys in found for key in (keys.training, keys.validation) if key]
    with worker_threads(4) as pool:
        read = dict(zip(wanted, pool.map(lambda key: _read(client, run, key, latest[key].step), wanted), strict=True))
    for keys in found:  # without steps, only the counts show that one was logged by batch and one by epoch
        training, validation = read.get(keys.training or ""), read.get(keys.validation or "")
        if keys.training and training and validation and training.steps[-1] > 2 * validation.steps[-1]:
            read[keys.training] = None
    curves = (_curve(run, keys, read, keeps_best) for keys in found)
    return [curve for curve in curves if curve.training or curve.validation]


def _training_sets(run: Run) -> set[str]:
    """XGBoost calls every set that it watches "validation". Its autologger's digests show which it learnt from."""
    datasets = logged_datasets(run)
    digests = {each.digest for each in datasets if each.context == "train"}
    return {each.name for each in datasets if each.digest in digests}


def _keeps_best(run: Run) -> bool:
    chosen = (value for name, value in run.data.params.items() if name.lower().endswith(_BEST_PARAMETERS))
    return any(name.lower().endswith(_BEST_METRICS) for name in (*run.data.metrics, *run.data.params)) or any(
        value.lower() not in ("none", "false", "0") for value in chosen
    )


def _curve(run: Run, keys: CurveKeys, read: dict[str, _Points | None], keeps_best: bool) -> TrainingCurve:
    curve = TrainingCurve(metric=keys.metric, direction=keys.direction, keeps_best=keeps_best)
    for part, key in (("training", keys.training), ("validation", keys.validation)):
        if key is None or (points := read[key]) is None:
            continue
        steps, values = points
        # After early stopping, the autologgers log the best step's values once more, as if at a further step.
        earlier = np.flatnonzero(values[:-1] == values[-1])
        if run.data.metrics.keys() & {"stopped_iteration", "restored_epoch"} and (
            earlier.size or steps[-1] >= MOST_READ
        ):
            curve.best_step = int(steps[earlier[0]]) if earlier.size else None
            steps, values = steps[:-1], values[:-1]
        setattr(
            curve, part, History(key=key, steps=[*_averaged(steps)[:-1], float(steps[-1])], values=_averaged(values))
        )
        if part == "validation":
            curve.direction = keys.direction if _is_number(run.data.metrics[key]) else None
            curve.best = float(values.max() if keys.direction == "higher" else values.min())
    return curve


def _read(client: MlflowClient, run: Run, key: str, last_step: int) -> _Points | None:
    """None where the history is too short, or holds several trainings, as of folds: any could be the model's."""
    if last_step < MOST_READ:
        logged = [(m.step, m.timestamp, m.value) for m in client.get_metric_history(run.info.run_id, key)]
    else:
        logged = sampled_history(client, run.info.run_id, key, MOST_READ)
    if last_step == 0:  # logged without `step`, so only the times give the order
        in_order = sorted(dict.fromkeys(logged), key=lambda each: each[1])
        logged = [(at, time, value) for at, (_, time, value) in enumerate(in_order) if len(in_order) > _MOST_FOLDS]
    # MLflow 3 repeats a value for each model that it is linked to.
    distinct = {(step, value): time for step, time, value in logged if _is_number(value)}
    if len(distinct) < _FEWEST_POINTS:
        return None
    steps, times, values = np.array(sorted((step, time, value) for (step, value), time in distinct.items())).T
    if np.mean((np.diff(steps) == 0) | (np.diff(times) < 0)) > 0.1:
        return None
    return _Points(steps, values)


def _is_number(value: float) -> bool:
    """A database holds infinity as the largest float."""
    return math.isfinite(value) and abs(value) < 1e300


def _averaged(values: np.ndarray) -> list[float]:
    return [float(f"{part.mean():.7g}") for part in np.array_split(values, min(len(values), MOST_POINTS))]
