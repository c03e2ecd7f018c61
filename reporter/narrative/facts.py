"""What rules and texts can name: the record's fields, shorthands for them, and a few facts derived from them."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from reporter.errors import suggest
from reporter.metrics.catalogue.registry import declared
from reporter.metrics.tasks import TASKS
from reporter.narrative import contests, curve_shape, leaderboard, run_metadata
from reporter.narrative.disparities import disparities
from reporter.narrative.targets import tally
from reporter.record import Record
from reporter.record.measure import ROWS_FOR_DECILES, Measures

# A measure on which groups are compared, though it is no metric of the catalogue.
ERROR_RATE = "error_rate"


class ByMetric(dict[str, Any]):
    """Something looked up by a metric's key, such as `value.mae`. A misspelt key is an error."""

    def __init__(self, record: Record, look_up: Callable[[str], Any], /, **known: Any) -> None:
        super().__init__(known)
        self._glossary, self._look_up = record.glossary, look_up

    def __missing__(self, key: str) -> Any:
        if key not in self._glossary and key != ERROR_RATE and key not in declared():
            raise ValueError(f"there is no metric '{key}'.{suggest(key, declared())}")
        return self._look_up(key)


def gather(record: Record, margins: Mapping[str, float]) -> dict[str, Any]:
    """`margins` are the thresholds by which two models count as different."""

    def each(measures: Measures, part: str) -> ByMetric:
        return ByMetric(record, lambda key: getattr(measures.get(key), part, None))

    diagnostics, data = record.diagnostics, record.data
    return {
        **msgspec.structs.asdict(record),
        "metrics": ByMetric(record, record.metrics.get, **record.metrics),
        "value": each(record.metrics, "value"),
        "low": each(record.metrics, "low"),
        "high": each(record.metrics, "high"),
        "baseline_value": each(record.baseline.metrics if record.baseline else {}, "value"),
        "rows": data.rows,
        "classifies": TASKS[record.task].classifies,
        "enough_for_p90": data.rows >= ROWS_FOR_DECILES,
        "unit": record.settings.unit,
        "errors": diagnostics.errors,
        "class_facts": diagnostics.classes,
        "weighted": "weight" in data.columns,
        "own_decisions": own_decisions(record),
        # Forecasts from one origin share their surprises, so only other series are further evidence.
        "forecasts": (data.series or 1) if _may_share_an_origin(record) else None,
        "weak_groups": diagnostics.groups.weak if diagnostics.groups else None,
        "disparities": disparities(record),
        "own_bands": record.bands and record.bands.own,
        "all_bands": record.bands and record.bands.every,
        "drift": diagnostics.drift,
        "training_gap": diagnostics.training.gap if diagnostics.training else None,
        "loss": run_metadata.training_loss(record),
        "leans_to_save": _leans_to_save(record),
        "training_rows": run_metadata.training_rows(record),
        "validation_curve": curve_shape.validation_shape(record),
        "tied_trials": record.sweep.tied(margins["max_p"]) if record.sweep else None,
        "logged": run_metadata.logged_metrics(record),
        "hardest": contests.find_hardest(record),
        "tally": tally(record),
        "standing": leaderboard.stand(record, margins["max_p"], margins["min_gain"]),
    }


def _may_share_an_origin(record: Record) -> bool:
    unknown = record.task == "forecast" and record.data.horizon is None and record.data.scale_from == "history"
    return (unknown or bool(record.horizons)) and record.diagnostics.drift is None


def _leans_to_save(record: Record) -> bool:
    """Whether amounts are judged by their cost and err towards the cheaper side. In columns, either side may be."""
    under, over = record.settings.cost_under, record.settings.cost_over
    if record.primary != "cost" or under is None or over is None:
        return False
    return isinstance(under, str) or isinstance(over, str) or (record.metrics["me"].value or 0) * (under - over) > 0


def own_decisions(record: Record) -> bool:
    """False where the report itself made the decisions, by cutting probabilities at its default threshold."""
    return record.data.threshold is None or record.settings.threshold is not None
