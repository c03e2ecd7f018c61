"""Whether a model does better than what can be had with no model."""

from math import inf
from typing import Literal

from reporter.record.data_summary import HorizonReading
from reporter.record.measure import Part

Outcome = Literal["beats", "ties", "loses", "unknown"]
BaselineKind = Literal[
    "mean",
    "median",
    "constant",  # another single value, which suits the metric
    "quantiles",  # the same for every row
    "benchmark",
    "naive",  # the value a season before
    "last-value",
    "past-mean",
    "most-common",
    "one-class",  # always a class that is not the most common
    "fixed-labels",  # the same set of labels for every row
    "guessing",  # at random, with no regard to the row
    "base-rate",  # each class's share, as every row's probability
]
Doubt = Literal[
    "too-few-rows",  # or too short a period, to tell the difference from luck
    "horizon",  # the outcome depends on how far ahead the rows were predicted
    "no-alternative",  # a forecast with no earlier actuals to make a naive one from
    "quantile-level",  # trained for a quantile that the table does not name
    "undefined",  # the metric has no value
]


class Contest(Part, kw_only=True):
    """The model beside one simple alternative, on the rows that both predict."""

    outcome: Outcome
    baseline: BaselineKind | None
    # What the alternative always predicts, if it is constant.
    constant: float | str | None = None
    assumes: HorizonReading | None = None
    rows: int = 0
    value: float | None = None
    baseline_value: float | None = None
    # The share of the alternative's distance from perfect that the model removes: -1 is twice as far.
    # None where the alternative is perfect.
    gain: float | None = None
    # Two-sided. None where the model's own interval decides, or nothing can.
    p_value: float | None = None

    @property
    def margin(self) -> float:
        """The gain, for sorting. It is rounded, so that of equal alternatives the first is named."""
        return -inf if self.gain is None else round(self.gain, 9)


class Skill(Contest, kw_only=True):
    """The contest that decides: with the hardest alternative. `outcome` holds under every reading of the horizon."""

    # The primary metric, or the task's default where a useless model can be perfect on that one.
    metric: str
    # Why the outcome is unknown.
    doubt: Doubt | None = None
    # Where the horizon is unknown: the hardest alternative under each reading that can be tried.
    readings: dict[HorizonReading, Contest] = {}
    # Every alternative that was tried.
    contests: list[Contest] = []
