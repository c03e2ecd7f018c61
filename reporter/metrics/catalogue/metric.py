"""What it takes to declare a metric.

Most metrics are a function of a few per-row terms. The function's parameters name those terms, which are
attributes of `NumericRows` or `ClassRows`. From that alone follow the value, interval, slices and comparisons.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from reporter.dataset import Array
from reporter.options import Task
from reporter.record.measure import Cause, Direction, Layer, MetricInfo, Unit

NUMERIC: tuple[Task, ...] = ("regression", "forecast")
CLASSES: tuple[Task, ...] = ("binary", "multiclass")
# Parameters that are facts about the whole table, not terms.
CONSTANTS = ("size", "features")


def parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


@dataclass(frozen=True)
class OfMeans:
    """A function of the terms' weighted means. It must work on arrays; per-class terms have the class last."""

    function: Callable[..., Array]
    no_interval: Cause | None = None
    # Likewise a function of means: true where a few rows decide the value, so that no interval would hold.
    unstable: Callable[..., Array] = lambda: np.zeros((), bool)
    # Every class counts alike, so that even a few rare ones decide the value.
    equal_classes: bool = False
    # For terms that the rows do not have as attributes, in the order the function takes them.
    own_terms: dict[str, Callable[[Any], Array]] = field(default_factory=dict)


@dataclass(frozen=True)
class Share:
    """A proportion: the function gives (successes, trials) and is linear in its terms."""

    function: Callable[..., tuple[Array, Array]]
    # An increasing function that turns the proportion, and its interval, into the metric.
    rescale: Callable[[Array], Array] = lambda share: share


@dataclass(frozen=True)
class Total:
    """The weighted sum of a term."""

    function: Callable[..., Array]


@dataclass(frozen=True)
class ErrorQuantile:
    """A quantile of the absolute error."""

    level: float


@dataclass(frozen=True)
class OfRanking:
    """A method of `Ranking`, averaged over the classes that have scores."""

    method: str
    no_interval: Cause | None = None


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    title: str
    meaning: str
    formula: str
    compute: OfMeans | Share | Total | ErrorQuantile | OfRanking
    layer: Layer
    unit: Unit
    tasks: tuple[Task, ...]
    direction: Direction = "lower"
    bounds: tuple[float | None, float | None] = (0, None)
    # Undefined when one of these inputs is absent,
    needs: tuple[Cause, ...] = ()
    # when any row has one of these flags,
    guards: dict[Cause, str] = field(default_factory=dict)
    # or when the function divides by zero.
    degenerate: Cause | None = None
    # Given for each class against the rest.
    per_class: bool = False
    # Given for the whole model only where there is a positive class.
    one_sided: bool = False
    # Also given for slices and the baseline.
    in_slices: bool = False

    @property
    def terms(self) -> dict[str, Callable[[Any], Array]]:
        if isinstance(self.compute, ErrorQuantile | OfRanking):
            return {}
        if isinstance(self.compute, OfMeans) and self.compute.own_terms:
            return self.compute.own_terms
        names = parameters(self.compute.function)
        if isinstance(self.compute, OfMeans):
            names += parameters(self.compute.unstable)
        return {name: attrgetter(name) for name in names if name not in CONSTANTS}

    @property
    def info(self) -> MetricInfo:
        return MetricInfo(
            name=self.name,
            title=self.title,
            meaning=self.meaning,
            formula=self.formula,
            layer=self.layer,
            unit=self.unit,
            direction=self.direction,
            minimum=self.bounds[0],
            maximum=self.bounds[1],
            undefined=[*self.needs, *self.guards, *filter(None, [self.degenerate])],
        )
