"""Keeps the notes of one process: its models, their latest predictions, and each run's evaluations."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from reporter.capture.evaluations import MetricCall, RunNotes
from reporter.capture.predictions import Fit, Prediction, Role, as_array, owner_of, source_of
from reporter.capture.rows import Rows, actuals_of, merged, rows_of
from reporter.model_outputs import kind_of

RECENT = 16


class Inputs(NamedTuple):
    rows: Rows | None
    features: Any = None


class Recorder:
    def __init__(self, active_run: Callable[[], Any], keeps_features: bool) -> None:
        self.active_run, self.keeps_features = active_run, keeps_features
        # Those with news, and under None what was evaluated outside any run.
        self.runs: dict[Any, RunNotes] = {}
        # The latest to have been reported on, to which the script may still add.
        self._closed: dict[Any, RunNotes] = {}
        self.fits: deque[Fit] = deque(maxlen=RECENT)
        self.predictions: deque[Prediction] = deque(maxlen=RECENT)
        # Beside the objects and not on them, so that no saved model changes.
        self._models: weakref.WeakKeyDictionary[Any, Fit] = weakref.WeakKeyDictionary()
        self._matrices: weakref.WeakKeyDictionary[Any, Inputs] = weakref.WeakKeyDictionary()

    def close(self, run: Any) -> RunNotes:
        notes = self._closed[run] = self.runs.pop(run)
        if len(self._closed) > RECENT:
            del self._closed[next(iter(self._closed))]
        return notes

    def wrapped(self, matrix: Any, table: Any) -> None:
        """The table went into a booster's own container, which does not give it back."""
        self._matrices[matrix] = self._inputs(table, self.keeps_features)

    def fitted(self, model: Any, table: Any, actual: Any, watched: Iterable[Any], continues: Any = None) -> None:
        """`continues` is the model whose training this carries on."""
        earlier = self._models.get(continues) if hasattr(continues, "predict") else None
        rows = earlier.rows if earlier else []
        if (new := self._inputs(table).rows) and not (rows and rows[-1].is_same(new)):
            rows = [*rows, new]
        if len(rows) > RECENT and sum(map(len, rows[1:])) > len(rows[0]):
            rows = [merged(rows)]
        best = getattr(model, "best_estimator_", model)
        fit = Fit(type(model).__name__, rows, run=self.active_run(), kind=kind_of(model))
        fit.watched = [seen for each in watched if (seen := self._inputs(each).rows)]
        fit.stopped_early = bool(fit.watched) and _stopped_early(best[-1] if hasattr(best, "steps") else best)
        if actual is not None and (values := as_array(actual)).ndim == 1:
            fit.actuals = actuals_of(values, actual)
        self._models[model] = self._models[best] = fit
        self.fits.append(fit)
        if fit.run and (fit.kind.classes or fit.kind.is_regressor):
            self._notes(fit.run)

    def predicted(self, model: Any, table: Any, role: Role, output: Any, settings: str = "") -> None:
        if not hasattr(output, "shape") or len(output) < 2:
            return
        rows, features = self._inputs(table, self.keeps_features)
        values = as_array(output)
        if rows is None or len(rows) != len(values) or values.ndim > 2:
            return
        fit = self._models.get(model) or self._models.setdefault(model, Fit(type(model).__name__, kind=kind_of(model)))
        if role == "predicted" and fit.kind.predicts_probabilities:
            role = "proba"
        prediction = Prediction(
            fit, rows, settings, role, values, weakref.ref(owner_of(output)), self.active_run(), features
        )
        self.predictions.append(prediction)
        for notes in list(self.runs.values()):
            for evaluation in list(notes.evaluations):
                evaluation.take(prediction)

    def evaluated(self, call: MetricCall) -> None:
        recent = list(self.predictions)
        if (run := self.active_run()) is None:
            # `mlflow.autolog()` ends its own run with the fit, and logs later metrics to that run.
            source = source_of(call.predicted, as_array(call.predicted), recent)
            source = source or source_of(call.actual, as_array(call.actual), recent, exactly=True)
            run = source.fit.run if source else recent[-1].fit.run if recent else None
        elif any(each.run == run and len(each.values) == len(call.actual) for each in recent):
            # An earlier run may well have made the same predictions.
            recent = [each for each in recent if each.run == run or each.owner() is owner_of(call.predicted)]
        self._notes(run).note(call, recent, list(self.fits))

    def failed(self, error: Exception) -> None:
        """What was missed may have been the final evaluation, or the training rows."""
        if run := self.active_run() or (self.fits and self.fits[-1].run):
            self._notes(run).give_up(f"A call could not be noted ({type(error).__name__}).")

    def _notes(self, run: Any) -> RunNotes:
        earlier = self._closed.pop(run, None)
        return self.runs.setdefault(run, earlier or RunNotes())

    def _inputs(self, table: Any, with_features: bool = False) -> Inputs:
        if type(table).__module__.startswith(("xgboost", "lightgbm")):
            return self._matrices.get(table, Inputs(None))
        is_table = hasattr(table, "columns") or isinstance(table, np.ndarray)
        return Inputs(rows_of(table), deepcopy(table) if with_features and is_table else None)


def _stopped_early(model: Any) -> bool:
    """XGBoost has a best round only then, counted from 0. LightGBM counts from 1, and has 0 otherwise."""
    if hasattr(model, "best_iteration") and not hasattr(model, "current_iteration"):
        return True
    return any(getattr(model, name, 0) > 0 for name in ("best_iteration", "best_iteration_", "do_early_stopping_"))
