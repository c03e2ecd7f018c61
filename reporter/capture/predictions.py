"""A model as fitted, what it predicted, and whether the values given to a metric come from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reporter.capture.rows import Rows
from reporter.model_outputs import ModelKind

Role = Literal["predicted", "proba", "margin", "score"]


@dataclass(eq=False)
class Fit:
    """A model between one call of `fit` and the next."""

    name: str
    # Empty where the fitting was not seen, as for a model loaded from a file.
    rows: list[Rows] = field(default_factory=list)
    # Those given as `eval_set` and the like.
    watched: list[Rows] = field(default_factory=list)
    stopped_early: bool = False
    actuals: Rows | None = None
    # The run that was active, if any.
    run: Any = None
    kind: ModelKind = field(default_factory=ModelKind)


@dataclass(eq=False)
class Prediction:
    fit: Fit
    rows: Rows
    # The call's other arguments, such as the number of trees to use.
    settings: str
    role: Role
    values: np.ndarray
    # A weak reference to what holds the memory of the array that the script got.
    owner: Callable[[], Any]
    # The run that was active, if any.
    run: Any = None
    features: Any = None

    def is_like(self, other: "Prediction") -> bool:
        """From the same model and rows, as labels and their probabilities are."""
        return self.fit is other.fit and self.settings == other.settings and self.rows.is_same(other.rows)

    def column_of(self, values: np.ndarray) -> int | None:
        """The position of the class whose probabilities or margins these are."""
        if self.values.ndim == 1:
            return 1 if np.array_equal(self.values, values) else None
        return next((at for at, column in enumerate(self.values.T) if np.array_equal(column, values)), None)

    def holds(self, values: np.ndarray) -> bool:
        return np.array_equal(self.values, values) or self.column_of(values) is not None

    def leads_to(self, values: np.ndarray) -> bool:
        """Whether the values could be these after a threshold, an argmax, or a change of scale or of names."""
        if values.ndim > 1:
            return False
        order, ties, is_ordered = self._sorted
        steps = np.diff((values if values.dtype.kind == "f" else np.unique(values, return_inverse=True)[1])[order])
        return not steps[ties].any() and bool(not is_ordered or (steps >= 0).all() or (steps <= 0).all())

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """The rows' order, the neighbours that are equal, and whether the order means anything."""
        if self.values.ndim == 1:
            source, is_ordered = self.values, not (self.role == "predicted" and self.fit.kind.classes)
        elif self.values.shape[1] == 2:
            source, is_ordered = self.values[:, 1], True
        else:
            source, is_ordered = self.values.argmax(axis=1), False
        order = np.argsort(source)
        return order, source[order][1:] == source[order][:-1], is_ordered


def source_of(
    given: Any, values: np.ndarray, recent: Sequence[Prediction], *, exactly: bool = False
) -> Prediction | None:
    """The prediction that the values come from, unless several models or sets of rows would do."""
    recent = [each for each in reversed(recent) if len(each.values) == len(values)]
    tests: list[Callable[[Prediction], bool]] = [
        lambda each: each.owner() is owner_of(given) and each.holds(values),
        lambda each: each.holds(values),
    ]
    if not exactly and (values != values[0]).any():
        tests.append(lambda each: each.leads_to(values))
    for test in tests:
        if found := [each for each in recent if test(each)]:
            return found[0] if all(each.is_like(found[0]) for each in found) else None
    return None


def owner_of(values: Any) -> Any:
    """The same for an array and for each of its columns."""
    return values.base if isinstance(values, np.ndarray) and isinstance(values.base, np.ndarray) else values


def as_array(values: Any) -> np.ndarray:
    """A copy, with one column as a vector."""
    array = np.array(values.detach().cpu() if hasattr(values, "detach") else np.asarray(values))
    return array[:, 0] if array.shape[1:] == (1,) else array
