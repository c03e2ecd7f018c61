"""What a script has evaluated in one run."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from reporter.capture.predictions import Fit, Prediction, Role, as_array, source_of
from reporter.capture.rows import Rows, actuals_of

MOST_EVALUATIONS = 32
Split = Literal["training", "validation", "test"] | None
UNTRACED = "The script evaluated predictions that are not those of one scikit-learn, XGBoost or LightGBM model."


class MetricCall(NamedTuple):
    actual: Any
    predicted: Any
    # Whether the metric takes scores, rather than classes or amounts.
    ranks: bool = False
    weight: Any = None
    positive: Any = None
    result: Any = None
    # What the script's own name for the actuals says.
    split: Split = None


@dataclass(eq=False)
class Evaluation:
    """One model on one set of rows, against one set of actuals."""

    source: Prediction
    actual: np.ndarray
    actual_rows: Rows
    split: Split
    # What the metrics were given. Two that differ are enough to show that there is no single answer.
    given: dict[Role | str, list[Any]] = field(default_factory=dict)
    # The model's latest outputs for these rows, whether or not a metric saw them.
    outputs: dict[Role, np.ndarray] = field(default_factory=dict)

    def add(self, role: Role | str, value: Any) -> None:
        known = self.given.setdefault(role, [])
        if len(known) < 2 and not any(np.array_equal(value, each) for each in known):
            known.append(value)

    def take(self, prediction: Prediction) -> None:
        if prediction.is_like(self.source):
            self.outputs[prediction.role] = prediction.values


@dataclass
class RunNotes:
    evaluations: list[Evaluation] = field(default_factory=list)
    # The actuals' keys in calls on what looks like some of a prediction's rows: a group, or a resample.
    parts: deque[int] = field(default_factory=lambda: deque(maxlen=1000))
    # The actuals in calls on predictions of no one model: a blend, or out-of-fold predictions.
    untraced: dict[int, Rows] = field(default_factory=dict)
    results: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    saw_metric: bool = False
    saw_training_rows: bool = False
    saw_several_outputs: bool = False
    # Why nothing can be told, whatever follows.
    doubt: str | None = None
    # Taken outside the run, so that it has yet to show that they are its own.
    is_adopted: bool = False
    # The checksum of what was last concluded from them, and the tags that this left on the run.
    concluded: int | None = None
    marks: dict[str, str] = field(default_factory=dict)

    def note(self, call: MetricCall, recent: Sequence[Prediction], fits: Sequence[Fit]) -> None:
        given, actual, values = call.actual, as_array(call.actual), as_array(call.predicted)
        self.saw_metric = True
        if isinstance(call.result, float | np.floating):
            self.results.append(float(call.result))
        if self.doubt or len(actual) < 2:
            return
        source = source_of(call.predicted, values, recent, exactly=True)
        if not source and (source := source_of(call.actual, actual, recent, exactly=True)):
            given, actual, values = call.predicted, values, actual  # in the wrong order, which many metrics forgive
        source = source or source_of(call.predicted, values, recent)
        if actual.ndim > 1:
            self.saw_several_outputs = True
        elif source and source.fit.name.startswith("Dummy"):
            return
        elif _is_training(source, rows := actuals_of(actual, given), call.split, fits):
            self.saw_training_rows = True
        elif source is None:
            self._note_untraced(rows, values, recent)
        else:
            _add_call(self._known(Evaluation(source, actual, rows, call.split), recent), source, values, call)
        if len(self.evaluations) + len(self.untraced) > MOST_EVALUATIONS:
            self.give_up(f"The script evaluated over {MOST_EVALUATIONS} models or sets of rows.")

    def give_up(self, doubt: str) -> None:
        self.doubt = self.doubt or doubt
        self.evaluations.clear()

    def _known(self, new: Evaluation, recent: Sequence[Prediction]) -> Evaluation:
        for each in self.evaluations:
            if each.actual_rows.is_same(new.actual_rows) and each.source.is_like(new.source):
                return each
        self.evaluations.append(new)
        for prediction in recent:
            new.take(prediction)
        return new

    def _note_untraced(self, actuals: Rows, values: np.ndarray, recent: Sequence[Prediction]) -> None:
        if (values == values[0]).all():  # a baseline, or a small group
            return
        known = [each.values for each in recent] + [v for e in self.evaluations for v in e.given.get("predicted", ())]
        lengths = {len(each.values) for each in recent} - {len(each.actual) for each in self.evaluations}
        is_other_set = bool(self.evaluations) and len(values) in lengths
        if not is_other_set and any(len(each) >= len(values) and _are_among(values, each) for each in known):
            self.parts.append(actuals.key)
        else:
            self.untraced[actuals.key] = actuals


def _is_training(source: Prediction | None, actuals: Rows, split: Split, fits: Sequence[Fit]) -> bool:
    """The quick cases. Where the fitting was not seen, the actuals or their name show it."""
    if source and source.fit.rows:
        return any(rows.is_same(source.rows) for rows in source.fit.rows)
    return split == "training" or any(fit.actuals.is_same(actuals) for fit in fits if fit.actuals)


def _are_among(values: np.ndarray, others: np.ndarray) -> bool:
    return set(values.ravel()[:200].tolist()) <= set(others.ravel().tolist())


def _add_call(evaluation: Evaluation, source: Prediction, values: np.ndarray, call: MetricCall) -> None:
    evaluation.add("weight", None if call.weight is None else as_array(call.weight))
    if call.positive is not None:
        evaluation.add("positive", call.positive)
    if source.role == "predicted" or not source.holds(values):
        # ROC-AUC is often given the classes by mistake, and then says nothing of how the model ranks.
        are_classes = values.ndim == 1 and _are_among(np.unique(values), evaluation.actual)
        evaluation.add("score" if call.ranks and not are_classes else "predicted", values)
        return
    if values.ndim == 1:
        # To scikit-learn, one column of scores speaks for the greater label, whichever class the model meant.
        meant = max(evaluation.actual.tolist()) if call.positive is None else call.positive
        classes, column = source.fit.kind.classes, source.column_of(values)
        is_recoded = len(classes) > 2 and len(set(evaluation.actual.tolist())) <= 2
        if column is None or not classes or classes[column] != meant or is_recoded:
            evaluation.add("score", values)
            evaluation.add("positive", meant)
            return
    evaluation.add(source.role, source.values)
