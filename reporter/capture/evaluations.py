"""What a script has evaluated in one run."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from reporter.capture.predictions import Fit, Prediction, Role, as_array, source_of
from reporter.capture.rows import digest

MOST_EVALUATIONS = 32
UNTRACED = "The script evaluated predictions that are not those of one scikit-learn, XGBoost or LightGBM model."


class MetricCall(NamedTuple):
    actual: Any
    predicted: Any
    # Whether the metric takes scores, rather than classes or amounts.
    ranks: bool = False
    weight: Any = None
    positive: Any = None


@dataclass(eq=False)
class Evaluation:
    """One model on one set of rows, against one set of actuals."""

    source: Prediction
    actual: np.ndarray
    actuals_digest: bytes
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
    # The actuals' digests in calls on what looks like some of a prediction's rows: a group, or a resample.
    parts: deque[bytes] = field(default_factory=lambda: deque(maxlen=1000))
    saw_training_rows: bool = False
    saw_several_outputs: bool = False
    # Why nothing can be told, whatever follows.
    doubt: str | None = None

    def note(self, call: MetricCall, recent: Sequence[Prediction], fits: Sequence[Fit]) -> None:
        actual, values = as_array(call.actual), as_array(call.predicted)
        if self.doubt or len(actual) < 2:
            return
        source = source_of(call.predicted, values, recent, exactly=True)
        if not source and (source := source_of(call.actual, actual, recent, exactly=True)):
            actual, values = values, actual  # given in the wrong order, which many metrics forgive
        source = source or source_of(call.predicted, values, recent)
        if actual.ndim > 1:
            self.saw_several_outputs = True
        elif source and source.fit.name.startswith("Dummy"):
            return
        elif _is_training(source, actual, fits):
            self.saw_training_rows = True
        elif source is None:
            self._note_untraced(actual, values, recent)
        elif evaluation := self._evaluation(source, actual, recent):
            _add_call(evaluation, source, values, call)

    def give_up(self, doubt: str) -> None:
        self.doubt = self.doubt or doubt
        self.evaluations.clear()

    def _evaluation(self, source: Prediction, actual: np.ndarray, recent: Sequence[Prediction]) -> Evaluation | None:
        key = digest(actual)
        for each in self.evaluations:
            if each.actuals_digest == key and each.source.is_like(source):
                return each
        if len(self.evaluations) == MOST_EVALUATIONS:
            self.give_up(f"The script evaluated over {MOST_EVALUATIONS} models or sets of rows.")
            return None
        self.evaluations.append(evaluation := Evaluation(source, actual, key))
        for prediction in recent:
            evaluation.take(prediction)
        return evaluation

    def _note_untraced(self, actual: np.ndarray, values: np.ndarray, recent: Sequence[Prediction]) -> None:
        if (values == values[0]).all():  # a baseline, or a small group
            return
        known = [each.values for each in recent] + [v for e in self.evaluations for v in e.given.get("predicted", ())]
        lengths = {len(each.values) for each in recent} - {len(each.actual) for each in self.evaluations}
        is_other_set = bool(self.evaluations) and len(values) in lengths
        if not is_other_set and any(len(each) >= len(values) and _are_among(values, each) for each in known):
            self.parts.append(digest(actual))
        else:
            self.give_up(UNTRACED)


def _is_training(source: Prediction | None, actual: np.ndarray, fits: Sequence[Fit]) -> bool:
    """The quick cases. Where the fitting was not seen, the actuals show it."""
    if source and source.fit.rows:
        return any(rows.is_same(source.rows) for rows in source.fit.rows)
    return digest(actual) in {fit.actuals for fit in fits}


def _are_among(values: np.ndarray, others: np.ndarray) -> bool:
    return set(values.ravel()[:200].tolist()) <= set(others.ravel().tolist())


def _add_call(evaluation: Evaluation, source: Prediction, values: np.ndarray, call: MetricCall) -> None:
    evaluation.add("weight", None if call.weight is None else as_array(call.weight))
    if call.positive is not None:
        evaluation.add("positive", call.positive)
    if source.role == "predicted" or not source.holds(values):
        evaluation.add("score" if call.ranks else "predicted", values)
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
