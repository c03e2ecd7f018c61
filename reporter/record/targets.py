"""The results for each of several outputs or labels."""

from reporter.record.measure import Difference, Measure, Measures, Part
from reporter.record.skill import Contest


class Target(Part, kw_only=True):
    # Of a label, those that have it.
    rows: int
    # The evaluated rows that lack its actual, and so count only for the other targets.
    gaps: int = 0
    metrics: Measures
    # Against the output's mean, or guessing. Its p-value allows for the number of targets, and "ties" says that any
    # gain is shown to be small.
    skill: Contest
    # Where models are compared: the rival's value on ByTarget.metric, and this model's minus it.
    rival: Measure | None = None
    difference: Difference | None = None


class ByTarget(Part, kw_only=True):
    """What `targets` is about."""

    # The targets are ordered by it, and each one's skill is judged by it.
    metric: str
    # Where models are compared: the challenger or else the first, and the one that it is set beside.
    model: str | None = None
    rival: str | None = None
