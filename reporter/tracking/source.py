"""A source that came from MLflow. Importing this does not import MLflow."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from reporter.record.tracked import Importances
from reporter.source import Source

if TYPE_CHECKING:
    from reporter.tracking.uris import Target


class TrackedSource(Source, frozen=True, kw_only=True):
    # The run or model it came from.
    target: "Target"
    # Made by --predict-on, and to be logged as `file` along with the report.
    unlogged: bool = False
    # Runs the model for its permutation importance, where it is at hand.
    shuffle: Callable[[], Importances | None] | None = None
