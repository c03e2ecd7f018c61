"""A measured value and the description of its metric."""

from typing import Literal

import msgspec

# With fewer rows, "9 in 10 errors are at most this" would rest on the largest one or two.
ROWS_FOR_DECILES = 30


class Part(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Base of the record's parts. A field at its default is not stored."""


Cause = Literal[
    # Why there is no value. Measure.rows counts the rows that caused it, where rows did.
    "zero-actual",
    "negative-value",
    "not-positive",  # a deviance needs predictions above zero, and the gamma deviance actuals too
    "zero-predicted-sum",
    "zero-sum",  # the actuals add up to zero
    "constant-actual",
    "constant-prediction",
    "no-order",
    "no-scale",  # every series is flat, or too short for its season
    "no-benchmark",
    "zero-benchmark-error",
    "zero-error",  # a geometric mean cannot take a row with no error
    "no-features",  # --features was not given
    "too-few-rows-for-features",
    "no-delta",  # --huber-delta was not given
    "no-quantiles",
    "no-bounds",  # no two quantiles make a central interval
    "no-threshold",
    "no-scores",
    "no-probabilities",
    "no-positives",
    "no-negatives",
    "no-predicted-positives",
    "no-predicted-negatives",
    "one-class",  # the actuals or the predictions hold a single class
    "certain-and-wrong",  # the actual class was given probability 0
    "not-finite",
    "one-group",  # a gap needs two groups with a value
    "all-groups-zero",
    "many-classes",
    # Why a value has no interval.
    "too-few-rows",
    "too-few-blocks",  # too few series, or too short a time
    "level-wanders",  # the errors' size follows the actuals' level, which has no long-run value
    "few-rows-dominate",  # the tail is too heavy, or a class too rare, for an interval to keep its promise
    "no-variation",
    "extreme-value",  # a maximum has no sensible interval
    "biased-estimate",  # in earlier records, of KS and ECE
]
Method = Literal["wilson", "delong", "delong-logit", "bootstrap", "order-statistics", "cosine", "bounds", "unpaired"]
Test = Literal["delong", "mcnemar", "diebold-mariano", "bootstrap"]
Layer = Literal[
    "cost", "size", "percent", "normalised", "variance", "benchmark", "scaled", "amounts", "intervals",
    "counts", "decisions", "overall", "averages", "ranking", "probabilities", "stability", "fairness", "custom",
    "bands", "levels",  # sections with a reading, and no metrics of their own
]  # fmt: skip
Unit = Literal[
    "value",  # the unit of the actuals
    "squared",  # its square
    "percent",  # already multiplied by 100
    "fraction",  # shown as a percentage
    "money",  # in the currency of the costs, where one is given
    "number",
    "count",
]
Direction = Literal["lower", "higher", "zero", "none"]


def badness(value: float, direction: Direction) -> float:
    """Orders a metric's values from best to worst."""
    return {"higher": -value, "zero": abs(value)}.get(direction, value)


class Measure(Part, kw_only=True):
    """A value with its 95% interval. `cause` says why the value, or else the interval, is missing."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: Method | None = None
    cause: Cause | None = None
    rows: int | None = None
    # The cause in words, in the record's language.
    reason: str | None = None
    # Rank statistics of very large tables: the exact value is at most this far away.
    error_bound: float | None = None


class Difference(Measure, kw_only=True):
    """A model's value minus the reference's, on the same rows. The interval is for this pair alone."""

    p_value: float | None = None
    # Holm's correction over the models compared.
    p_adjusted: float | None = None
    test: Test | None = None


Measures = dict[str, Measure]


class MetricInfo(Part, kw_only=True):
    """A metric's declaration, in English. Other languages translate it by key."""

    name: str  # "MAE"
    title: str  # "Mean absolute error"
    meaning: str
    formula: str
    layer: Layer
    unit: Unit
    direction: Direction
    minimum: float | None = None
    maximum: float | None = None
    undefined: list[Cause] = []


def shortfall(value: float, info: MetricInfo) -> float:
    """How far a value is from perfect. Where a metric has no best value, only its order is kept."""
    return badness(value, info.direction) + ((info.maximum or 0) if info.direction == "higher" else 0)
