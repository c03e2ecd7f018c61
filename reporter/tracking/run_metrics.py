"""A report's numbers as metrics of the run."""

import hashlib
import math
import re
import time
from collections.abc import Iterator

from mlflow.entities import Metric, Run

from reporter.record import Record
from reporter.record.measure import Measures
from reporter.tracking import tags

MOST_CLASSES = 50
_PER_CLASS = ("precision", "recall", "f1")
_LONGEST_NAME = 80


def values_of(record: Record) -> dict[str, float]:
    values = dict(_defined("", record.metrics))
    if record.kind == "comparison":
        for name, model in record.models.items():
            values.update(_defined(f"model/{key_part(name)}/", model.metrics))
    if record.task == "multiclass":
        for label, group in sorted(record.classes.items(), key=lambda item: -item[1].rows)[:MOST_CLASSES]:
            chosen = {key: group.metrics[key] for key in _PER_CLASS if key in group.metrics}
            values.update(_defined(f"class/{key_part(label)}/", chosen))
    for name, target in list(record.targets.items())[:MOST_CLASSES]:
        chosen = {key: target.metrics[key] for key in (*_PER_CLASS, "r2", "mae", "rmse") if key in target.metrics}
        values.update(_defined(f"target/{key_part(name)}/", chosen))
    return values


def changed_metrics(run: Run, record: Record) -> list[Metric]:
    """Those that differ from the run's. MLflow cannot delete one that an earlier report left, so it becomes NaN."""
    logged = run.data.metrics
    stale = {key: math.nan for key, value in logged.items() if key.startswith(tags.METRICS) and not math.isnan(value)}
    now = round(time.time() * 1000)
    # A first value takes the run's own time, so that two writers make the same entry and the store keeps one.
    first = min(run.info.start_time or 0, now)
    return [
        Metric(key, value, now if key in logged else first, 0)
        for key, value in (stale | values_of(record)).items()
        if logged.get(key) != value
    ]


def key_part(name: str) -> str:
    """The name if every store takes it; otherwise what is left of it, with a hash that tells it from others."""
    plain = re.sub(r"[^\w -]+|[\U00010000-\U0010ffff]", "_", name).strip()[:_LONGEST_NAME]
    return name if name and plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _defined(group: str, measures: Measures) -> Iterator[tuple[str, float]]:
    for key, measure in measures.items():
        if measure.value is not None:
            yield f"{tags.METRICS}{group}{key_part(key)}", measure.value
