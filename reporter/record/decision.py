"""What the mistakes cost, and which threshold to use. Costs and savings are means for one row."""

from decimal import Decimal
from typing import Literal

from reporter.record.charts import Curve
from reporter.record.measure import Difference, Measure, Measures, Part
from reporter.record.skill import BaselineKind

PolicyKind = Literal["flag-none", "flag-all", "flag-at-random", "champion"] | BaselineKind
Instead = Literal["flag-none", "flag-all", "flag-at-random", "gates-unmet"]
# "simple" is the first of Costs.policies.
Rival = Literal["in_use", "simple", "champion"]
# Its lowest and highest threshold.
ThresholdRange = tuple[float, float]


class Policy(Part, kw_only=True):
    """Something to do in place of using the model. Flagging at random fills the capacity."""

    kind: PolicyKind
    # The amount that it always predicts.
    constant: float | None = None
    # Those that it predicts, and that `saving` is over.
    rows: int
    cost: Measure
    # Its cost minus that of the model as it is used, on the same rows: above zero, the model is the cheaper.
    saving: Difference


class Costs(Part, kw_only=True):
    """The prices and the currency are in the settings. In a comparison, savings are of the model ranked first."""

    # With no model, and within the capacity; the one against which the model saves least is first.
    policies: list[Policy]
    champion: Policy | None = None


class Choice(Part, kw_only=True):
    """What flagging every score at or above a threshold does to these very rows. Counts are sums of weights."""

    # None for the model's own decisions, and for flagging all rows or none.
    threshold: float | None
    flagged: float
    found: float
    missed: float
    false_alarms: float
    flagged_share: float
    cost: float | None = None


class GateRanges(Part, kw_only=True):
    """The thresholds at which gates pass on these rows, among about 300 that were tried. Rising."""

    # Where all of `by_gate` pass, within the capacity. Empty where no threshold does.
    ranges: list[ThresholdRange]
    # By name, each gate that depends on the threshold, on its own.
    by_gate: dict[str, list[ThresholdRange]]
    # Gates that a threshold may change too, but that were not tried at each, such as those against the champion.
    untried: list[str] = []
    # Where no threshold passes: those at which every value is within its bounds, though not every interval.
    undecided: list[ThresholdRange] = []


class BestThreshold(Part, kw_only=True):
    # The cheapest within the capacity, and within the gates if any threshold meets them; else, of those that meet the
    # gates, the one in use or the one with the highest F1; else the one that fills the capacity.
    goal: Literal["cost", "gates", "capacity"]
    # Passed to --threshold as it stands, it gives `on_these_rows`.
    threshold: float | None
    # Why there is none: no threshold meets the gates, or is expected to cost less than this simple policy. In the
    # second case the other fields describe the best that was found.
    instead: Instead | None = None
    on_these_rows: Choice | None = None
    # What to expect on new rows: cost, recall, precision and selection_rate, the share flagged. They are cross-fitted:
    # each row is decided by the threshold that the same rule chooses without it.
    metrics: Measures = {}
    # The other's cost minus the cross-fitted one.
    savings: dict[Rival, Measure] = {}
    gates: GateRanges | None = None
    # The cheapest threshold within the capacity, where the gates rule it out.
    cheapest: Choice | None = None

    @property
    def typed(self) -> str:
        """The threshold as it is written on a command line, in any language."""
        return f"{Decimal(repr(self.threshold or 0)).normalize():f}"


class DecisionCurve(Part, kw_only=True):
    """Net benefit by threshold t: positives found, less t / (1 − t) for each false alarm, as a share of all rows."""

    model: Curve
    flag_all: Curve
    # The longest stretch in which the model is ahead of flagging all and none, if its ranking beats guessing.
    ahead: tuple[float, float] | None = None


class Thresholds(Part, kw_only=True):
    """For a binary model with a positive class. Nothing here is cross-fitted."""

    in_use: Choice | None = None
    # Up to three, that find at least 50%, 75% and 90% of the positives.
    choices: list[Choice] = []
    # The lowest threshold within the capacity.
    fills_capacity: float | None = None
    # x: threshold, y: cost.
    cost_curve: Curve | None = None
    decision_curve: DecisionCurve | None = None
