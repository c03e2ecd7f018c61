"""What the model does for its user, in the counts that the summary tells."""

from typing import NamedTuple

from reporter.i18n.vocabulary import round_total
from reporter.metrics.tasks import TASKS
from reporter.narrative.leaderboard import value_of
from reporter.record import Record
from reporter.record.decision import BestThreshold, Choice
from reporter.record.measure import Measure, Measures


class Picks(NamedTuple):
    """Of a round number of rows: how many a model flags, and how many of those are positive."""

    picked: int
    reached: int


def kind_of_result(record: Record) -> str:
    """The table of sentences on the result: that of the best measure the rows allow for the task."""

    def has(key: str) -> bool:
        return value_of(record.metrics, key) is not None

    if not TASKS[record.task].classifies:
        if not has("mae"):
            return "nothing"
        return "errors" if record.metrics["mae"].value else "exact"
    if has("accuracy"):
        return "detection" if record.data.positive is not None and has("recall") else "classes"
    return "ranking" if has("roc_auc") else "nothing"


def gain_notes(record: Record) -> dict[str, object]:
    """What those sentences need beside the record."""
    mae, median = (value_of(record.metrics, key) for key in ("mae", "medae"))
    total, facts = round_total(record), record.diagnostics.classes
    prevalence = facts.prevalence or 0 if facts else 0
    policy = (record.costs.champion or next(iter(record.costs.policies), None)) if record.costs else None
    choices = record.thresholds.choices if record.thresholds else []
    champion = record.models[record.comparison.reference].metrics if record.comparison else {}
    return {
        # The mean error is no typical one where most errors are far smaller.
        "typical": mae is not None and median is not None and mae <= 1.5 * median,
        # The metric that the sentence on skill has given.
        "told": record.skill.metric if record.skill and record.skill.baseline else None,
        "total": total,
        "real": round(total * prevalence),
        "picks": _picks(record.metrics, total),
        "champion_picks": _picks(champion, total),
        "saving": _in_total(policy.saving if policy else None, total),
        "further": _in_total(record.best_threshold.savings.get("in_use") if record.best_threshold else None, total),
        "best_picks": _expected(record.best_threshold, total, prevalence),
        "choices": [(each.threshold, _of_choice(each, total)) for each in choices],
    }


def _picks(measures: Measures, total: int) -> Picks | None:
    tp, fp, fn, tn = (value_of(measures, key) or 0 for key in ("tp", "fp", "fn", "tn"))
    rows = tp + fp + fn + tn
    return Picks(round(total * (tp + fp) / rows), round(total * tp / rows)) if rows else None


def _expected(best: BestThreshold | None, total: int, prevalence: float) -> Picks | None:
    """At the recommended threshold, on new rows."""
    flagged, recall = (value_of(best.metrics if best else {}, key) for key in ("selection_rate", "recall"))
    if flagged is None or recall is None:
        return None
    return Picks(round(total * flagged), round(total * prevalence * recall))


def _of_choice(choice: Choice, total: int) -> Picks:
    picked = total * choice.flagged_share
    return Picks(round(picked), round(picked * choice.found / (choice.flagged or 1)))


def _in_total(saving: Measure | None, total: int) -> Measure | None:
    """A row's saving for so many rows, in round figures."""
    if saving is None or saving.value is None:
        return None
    value, low, high = (each and float(f"{each * total:.2g}") for each in (saving.value, saving.low, saving.high))
    return Measure(value=value, low=low, high=high)
