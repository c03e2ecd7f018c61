"""What it takes to declare a metric.

Most metrics are a function of a few per-row terms, which `NumericRows` and `ClassRows` declare. From that alone
follow the value, interval, slices and comparisons.
"""

from collections.abc import Callable
from enum import Enum, auto

from msgspec import Struct

from reporter.dataset import Array
from reporter.metrics.core.ranking import RankStatistic
from reporter.metrics.core.terms import Term
from reporter.options import Task
from reporter.record.measure import Cause, Direction, Layer, MetricInfo, Unit

NUMERIC: tuple[Task, ...] = ("regression", "forecast")
CLASSES: tuple[Task, ...] = ("binary", "multiclass")


class BestConstant(Enum):
    MEAN = auto()
    MEDIAN = auto()
    # With each actual weighted by the inverse of its size.
    RELATIVE_MEDIAN = auto()
    # Of ln(1 + actual).
    LOG_MEAN = auto()
    # The quantile at which the costs of too much and too little balance.
    CHEAPEST = auto()


def unchanged(values: Array) -> Array:
    return values


class OfMeans(Struct, frozen=True):
    """A function of the terms' weighted means. It must work on arrays; per-class terms have the class last."""

    terms: tuple[Term, ...]
    function: Callable[..., Array] = unchanged
    no_interval: Cause | None = None
    # True where a few rows decide the value, so that no interval would hold.
    unstable: "OfMeans | None" = None
    # Every class counts alike, so that even a few rare ones decide the value.
    equal_classes: bool = False
    # The function also takes the numbers of rows and of features, as `size` and `features`.
    takes_size: bool = False
    # It adds up the sizes of its term's entries, so it has bounds in place of an interval.
    sums_gaps: bool = False
    # It is a count of events over the count expected.
    counts_events: bool = False


class Share(Struct, frozen=True):
    """A proportion: the function gives (successes, trials) and is linear in its terms."""

    terms: tuple[Term, ...]
    function: Callable[..., tuple[Array, Array]] = lambda successes, trials: (successes, trials)
    # An increasing function that turns the proportion, and its interval, into the metric.
    rescale: Callable[[Array], Array] = unchanged


class Total(Struct, frozen=True):
    """The weighted sum of a term."""

    terms: tuple[Term]


class ErrorQuantile(Struct, frozen=True):
    """A quantile of the absolute error."""

    level: float


class OfRanking(Struct, frozen=True):
    """A statistic of a ranking, averaged over the classes that have scores."""

    statistic: RankStatistic
    # The metric is `factor` times the statistic, plus `offset`.
    factor: float = 1
    offset: float = 0

    def rescaled(self, value: float) -> float:
        return self.factor * value + self.offset


class Metric(Struct, frozen=True):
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
    guards: dict[Cause, Term] = {}
    # or when the function divides by zero.
    degenerate: Cause | None = None
    # Given for each class against the rest.
    per_class: bool = False
    # Given for the whole model only where there is a positive class.
    one_sided: bool = False
    # Also given for slices and the baseline.
    in_slices: bool = False
    # The single prediction that does best on it, where that is known.
    best_constant: BestConstant | None = None
    # False where a useless model can be perfect on it, or no simple alternative has it.
    shows_skill: bool = True
    # The same metric, where a task makes it of other terms.
    variants: dict[Task, "Metric"] = {}

    @property
    def terms(self) -> tuple[Term, ...]:
        match self.compute:
            case OfMeans(terms, unstable=unstable):
                return terms + (unstable.terms if unstable else ())
            case Share(terms) | Total(terms):
                return terms
        return ()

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
