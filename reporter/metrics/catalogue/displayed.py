"""Which metrics each part of a document shows, for each task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Displayed:
    """The keys of the metrics that each view shows."""


REGRESSION = FORECAST = BINARY = MULTICLASS = Displayed()
