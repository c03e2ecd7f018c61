"""One object for each task: everything that differs between them is found here."""

from dataclasses import dataclass

from reporter.metrics.catalogue import displayed
from reporter.options import Task


@dataclass(frozen=True)
class TaskFamily:
    # Whether the actuals are classes, and not amounts.
    classifies: bool
    displayed: displayed.Displayed


TASKS: dict[Task, TaskFamily] = {
    "regression": TaskFamily(False, displayed.REGRESSION),
    "forecast": TaskFamily(False, displayed.FORECAST),
    "binary": TaskFamily(True, displayed.BINARY),
    "multiclass": TaskFamily(True, displayed.MULTICLASS),
}
