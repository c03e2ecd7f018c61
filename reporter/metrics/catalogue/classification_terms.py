"""The per-row terms of classifiers."""

import numpy as np

from reporter.dataset import Array
from reporter.metrics.core.terms import OneHotTerm, View, lazy, term
from reporter.record.data_summary import DataSummary

CALIBRATION_BINS = 10


def scored_classes(reading: DataSummary) -> list[int]:
    """The classes that rank statistics are averaged over."""
    return [1] if reading.positive is not None else list(range(len(reading.labels)))


class ClassRows(View):
    classifies = True

    @property
    def classes(self) -> int:
        return len(self.context.reading.labels)

    def as_user_values(self, codes: Array) -> Array:
        reading = self.context.reading
        return codes.astype(int) if reading.positive is not None else np.array(reading.labels)[codes]

    @term(shared=True)
    def actual(self) -> Array:
        return self.take(self.batch.actual).astype(np.intp, copy=False)

    @term(shared=True)
    def predicted(self) -> Array:
        return self.take(self.prediction.predicted).astype(np.intp, copy=False)

    @lazy
    def loss(self) -> Array:
        return self.actual != self.predicted

    @lazy
    def outcome(self) -> Array:
        """Of two classes: 0 to 3 for TN, FP, FN and TP."""
        return 2 * self.actual + self.predicted

    def _one_hot(self, classes: Array, counted: Array) -> OneHotTerm:
        return OneHotTerm(np.where(counted, classes, self.classes), self.classes)

    @term()
    def tp(self) -> OneHotTerm:
        return self._one_hot(self.actual, ~self.loss)

    @term()
    def fp(self) -> OneHotTerm:
        return self._one_hot(self.predicted, self.loss)

    @term()
    def fn(self) -> OneHotTerm:
        return self._one_hot(self.actual, self.loss)

    @term()
    def tn(self) -> None:
        """Never computed by row: with many classes it is far cheaper as what the other three leave of the weight."""

    @term(shared=True)
    def score(self) -> Array:
        return self.take(self.prediction.score)

    @lazy
    def proba(self) -> Array:
        return self.take(self.prediction.proba)

    def score_of(self, label: int) -> Array:
        if self.proba is not None:
            return self.proba[label]
        return self.score if label == 1 else -self.score

    def probability_of(self, labels: Array) -> Array:
        if self.proba is None:
            # The score or its complement, several times quicker than np.where.
            return np.abs((labels != 1) - self.score)
        return self.proba[labels, np.arange(len(self))]

    @lazy
    def probability_of_actual(self) -> Array:
        return self.probability_of(self.actual)

    @term()
    def surprise(self) -> Array:
        return -np.log(self.probability_of_actual)

    @term()
    def is_certain_and_wrong(self) -> Array:
        return self.probability_of_actual == 0

    @term()
    def squared_probability_error(self) -> Array:
        if self.proba is None:
            return np.square(self.score - self.actual)
        of_others = np.einsum("cr,cr->r", self.proba, self.proba) - np.square(self.probability_of_actual)
        return of_others + np.square(1 - self.probability_of_actual)

    # Calibration concerns class 1 of two, and otherwise the likeliest class.

    @lazy
    def stated(self) -> Array:
        return self.score if self.proba is None else self.proba.max(axis=0)

    @lazy
    def came_true(self) -> Array:
        if self.proba is None:
            return self.actual == 1
        at_top = self.probability_of_actual == self.stated
        # Where several classes share the top probability, each is the likeliest in turn.
        return at_top / np.count_nonzero(self.proba == self.stated, axis=0)

    @lazy
    def calibration_bin(self) -> Array:
        return np.minimum((self.stated * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)

    @term()
    def calibration_gap(self) -> OneHotTerm:
        return OneHotTerm(self.calibration_bin, CALIBRATION_BINS, self.came_true - self.stated)
