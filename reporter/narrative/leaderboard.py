"""Where the compared models stand: who leads, whom the data cannot tell from the leader, and at what price."""

from typing import Literal

import msgspec
import numpy as np

from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.record import Record
from reporter.record.evaluation import Comparison, WorseSlice
from reporter.record.measure import Difference, Measures, MetricInfo, shortfall

Outcome = Literal["clear", "split", "slight", "seasonal", "tied", "untested", "identical", "undefined"]
# One metric for each thing a user may care about; the others restate these.
_ASPECTS = ("roc_auc", "recall", "precision", "accuracy", "balanced_accuracy", "brier", "mae", "rmse", "mase")
# Each default metric of absolute errors with that of squared ones, and the reverse.
_COUNTERPARTS = {"rmse": "mae", "mase": "rmsse", "rmsse": "mase"}
# Thresholds differ where their false positive rates do by this factor. Recalls this close are alike.
_OTHER_THRESHOLD, _SAME_RECALL = 1.5, 0.01
_BETTER_RANKING = 0.05


class Crossing(msgspec.Struct):
    """Two models, of which `sharp` has the lower MAE and `steady` the lower RMSE."""

    sharp: str
    steady: str
    mae_gain: float
    rmse_gain: float


class Setback(msgspec.Struct):
    """A metric on which the leader is behind another model."""

    metric: str
    other: str
    value: float
    other_value: float
    gain: float
    # Bonferroni's correction for the metrics looked at.
    p_value: float
    # Whether the leader would match the other's decisions at another threshold.
    by_threshold: bool = False


class SliceLoss(msgspec.Struct):
    group: WorseSlice
    gain: float
    p_value: float


class Standing(msgspec.Struct, kw_only=True):
    outcome: Outcome
    best: str
    best_value: float | None = None
    # The nearest model that cannot be told from the best, else the runner-up; and the best minus it.
    rival: str | None = None
    rival_value: float | None = None
    difference: Difference | None = None
    # For biases of opposite sign the test is of this instead: the best one's size minus the rival's.
    size_difference: float | None = None
    p_value: float | None = None
    gain: float | None = None
    # Where the outcome is "split": the metric on which the rival is ahead.
    counterpart: str | None = None
    tied: list[str] = []
    beaten: list[str] = []
    # A model that is behind on decisions only because of its threshold, and whether it ranks the rows better.
    held_back: str | None = None
    outranked: bool = False
    crossings: list[Crossing] = []
    setbacks: list[Setback] = []
    # Of the challenger, or else the best model, against the reference.
    slice_losses: list[SliceLoss] = []


def stand(record: Record, max_p: float, min_gain: float) -> Standing | None:
    if (comparison := record.comparison) is None:
        return None
    best, *rest = comparison.ranking
    original = comparison.identical.get
    distinct = [name for name in rest if original(name, name) != original(best, best)]
    values = {name: value for name in (best, *distinct) if (value := _value(record, name, record.primary)) is not None}
    rivals = [name for name in distinct if name in values]
    if best not in values or not rivals:
        return Standing(outcome="undefined" if distinct else "identical", best=best, best_value=values.get(best))

    info = record.glossary[record.primary]
    p_values = {name: _adjusted(comparison.lead.get(name)) for name in rivals}
    tied = [name for name, p in p_values.items() if p is None or p >= max_p]
    contrary = [name for name in rivals if _disagreement(record, best, name) >= min_gain]
    seasonal = [name for name in rivals if name in comparison.may_overtake]
    rival = (tied or contrary or seasonal or rivals)[0]
    gain = _gain(values[best], values[rival], info)
    opposite = info.direction == "zero" and values[best] * values[rival] < 0
    if tied:
        outcome: Outcome = "untested" if p_values[rival] is None else "tied"
    elif contrary:
        outcome = "split"
    elif gain < min_gain:
        outcome = "slight"
    else:
        outcome = "seasonal" if seasonal else "clear"
    # A sweep's further trials were tested against the best too.
    further = record.sweep.tied(max_p) if tied and record.sweep and record.sweep.trials[0].name == best else []
    able = [name for name in rivals if _of_decisions(record.primary) and _can_match(record, name, best)]
    ranks_better = {name: _gain_between(record, "roc_auc", name, best) for name in able}
    held_back = max(able, key=ranks_better.__getitem__, default=None)
    return Standing(
        outcome=outcome,
        best=best,
        best_value=values[best],
        rival=rival,
        rival_value=values[rival],
        difference=comparison.lead.get(rival),
        size_difference=abs(values[best]) - abs(values[rival]) if opposite else None,
        p_value=p_values[rival],
        gain=gain,
        counterpart=_COUNTERPARTS.get(record.primary),
        tied=tied + [trial.name for trial in further if trial.name not in record.models],
        beaten=[name for name in rivals if name not in tied],
        held_back=held_back,
        outranked=held_back is not None and ranks_better[held_back] >= _BETTER_RANKING,
        crossings=[crossing for name in rivals if (crossing := _crossing(record, best, name))],
        setbacks=_setbacks(record, comparison, best, comparison.reference if comparison.reference in rivals else rival),
        slice_losses=[
            SliceLoss(group, _slice_gain(group), group.p_value)
            for group in comparison.worse_slices
            if group.model == (comparison.challenger or best)
        ],
    )


def recommend(record: Record, standing: Standing) -> str | None:
    """The model that is shown to be best, unless a simple alternative is shown to be better still."""
    skill = record.models[standing.best].skill
    clear = standing.outcome == "clear" and not standing.outranked
    return standing.best if clear and not (skill and skill.outcome == "loses") else None


def _of_decisions(metric: str) -> bool:
    return metric in CATALOGUE and "no-threshold" in CATALOGUE[metric].needs


def _can_match(record: Record, model: str, other: str) -> bool:
    """Whether a clearly different threshold would let the model find as much as the other, with as few false alarms."""
    roc, recall = record.models[model].roc, _value(record, other, "recall")
    own, fpr = (_value(record, each, "fpr") for each in (model, other))
    if roc is None or recall is None or own is None or fpr is None or max(own, fpr) <= _OTHER_THRESHOLD * min(own, fpr):
        return False
    return bool(np.interp(fpr, roc.x, roc.y) >= recall - _SAME_RECALL)


def _disagreement(record: Record, best: str, other: str) -> float:
    """By how much the other model leads in the other kind of error, where nobody has said which kind counts."""
    if record.primary_from != "default" or record.primary not in _COUNTERPARTS or record.mostly_zero:
        return 0
    return _gain_between(record, _COUNTERPARTS[record.primary], other, best)


def value_of(measures: Measures, metric: str) -> float | None:
    return measures[metric].value if metric in measures else None


def _value(record: Record, model: str, metric: str) -> float | None:
    return value_of(record.models[model].metrics, metric)


def _adjusted(difference: Difference | None) -> float | None:
    if difference is None:
        return None
    return difference.p_value if difference.p_adjusted is None else difference.p_adjusted


def _gain(value: float, other: float, info: MetricInfo) -> float:
    """The share of the other's distance from perfection that `value` removes; negative where it is behind."""
    ours, theirs = shortfall(value, info), shortfall(other, info)
    return (theirs - ours) / (max(abs(ours), abs(theirs)) or 1)


def _slice_gain(group: WorseSlice) -> float:
    return abs(group.model_value - group.reference_value) / (max(group.model_value, group.reference_value) or 1)


def _gain_between(record: Record, metric: str, model: str, other: str) -> float:
    value, other_value = _value(record, model, metric), _value(record, other, metric)
    return 0.0 if value is None or other_value is None else _gain(value, other_value, record.glossary[metric])


def _crossing(record: Record, one: str, other: str) -> Crossing | None:
    mae, rmse = (_gain_between(record, metric, one, other) for metric in ("mae", "rmse"))
    sharp, steady = (one, other) if mae > 0 else (other, one)
    return Crossing(sharp, steady, abs(mae), abs(rmse)) if mae * rmse < 0 else None


def _setbacks(record: Record, comparison: Comparison, best: str, other: str) -> list[Setback]:
    """Only differences from the reference are tested on every metric, so one of the two must be the reference."""
    reference = comparison.reference
    tested = record.differences.get(best if other == reference else other, {}) if reference in (best, other) else {}
    # Costs have already weighed one kind of mistake against the other.
    priced = record.primary == "cost"
    aspects = [key for key in _ASPECTS if key != record.primary and not (priced and _of_decisions(key))]
    p_values = {key: p for key in aspects if (p := _adjusted(tested.get(key))) is not None}
    found = []
    for key, p in p_values.items():
        value, other_value = _value(record, best, key), _value(record, other, key)
        if value is not None and other_value is not None and (gain := _gain_between(record, key, other, best)) > 0:
            by_threshold = _of_decisions(key) and _can_match(record, best, other)
            found.append(Setback(key, other, value, other_value, gain, min(1.0, p * len(p_values)), by_threshold))
    return sorted(found, key=lambda each: each.by_threshold)
