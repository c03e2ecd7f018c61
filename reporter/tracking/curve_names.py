"""Which of a run's metrics are curves of training and of validation, and which way is better."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from reporter.record.tracked import is_score
from reporter.tracking import tags

# In order of preference.
_HELD_OUT = ("val", "valid", "validation", "dev", "eval", "holdout", "test", "testing")
_TRAINING = ("train", "training", "trn", "learn")
_SPLIT = re.compile(rf"(?<![a-z])({'|'.join((*_HELD_OUT, *_TRAINING))})(?:_?(\d+))?(?![a-z\d])")
_EPOCH_LOSS = re.compile(r"((train|val)[a-z]*[_/ -])?loss")
_LOWER = re.compile(
    r"\w*loss|m?error|err|r?ms[el]e?|r?mse|ma[ep]e?|smape|l[12]|nll|nloglik|deviance|\w*entropy|perplexity|ppl"
    r"|huber|fair|poisson|gamma|tweedie|quantile|mphe|brier|[cw]er"
)
_HIGHER = re.compile(r"acc|accuracy|auc|aucpr|auroc|f1|r2|precision|recall|ndcg|map|m?iou|dice|mcc|kappa|bleu")
# The first steps of a run say nothing yet.
_FEWEST_STEPS = 4
MOST_CURVES = 2


class Latest(NamedTuple):
    step: int
    value: float


class CurveKeys(NamedTuple):
    metric: str
    direction: Literal["lower", "higher"] | None
    training: str | None
    validation: str | None


class _Key(NamedTuple):
    key: str
    split: str
    # As in XGBoost's validation_0, which does not say what its rows are for.
    is_numbered: bool


def find_curves(metrics: Mapping[str, Latest], learnt_from: Collection[str] = ()) -> list[CurveKeys]:
    """The most telling: those with validation, and of these a loss first. `learnt_from` names sets of training rows."""
    by_metric = defaultdict(list)
    has_steps = any(latest.step >= _FEWEST_STEPS for key, latest in metrics.items() if not key.startswith("system/"))
    for key, latest in sorted(metrics.items()):
        # A loop of epochs often leaves out `step`. Any other metric that is logged so is more likely that of each fold.
        may_be_curve = latest.step >= _FEWEST_STEPS or (not has_steps and _EPOCH_LOSS.fullmatch(key.lower()))
        if may_be_curve and not key.startswith((tags.METRICS, "system/")):
            split = _SPLIT.search(key.lower())
            words = re.findall(r"[a-z\d]+", _SPLIT.sub(" ", key.lower(), count=1))
            # Lightning adds the last two.
            metric = "_".join(word for word in words if word not in ("metrics", "epoch", "step"))
            use = "train" if key.partition("-")[0] in learnt_from else split[1] if split else ""
            by_metric[metric].append(_Key(key, use, bool(split and split[2])))
    curves = [curve for metric, keys in by_metric.items() if (curve := _paired(metric, keys, metrics))]
    return sorted(curves, key=_preference)[:MOST_CURVES]


def _preference(curve: CurveKeys) -> tuple[int, ...]:
    return not curve.validation, not curve.direction, is_score(curve.metric, curve.direction), len(curve.metric)


def direction_of(metric: str) -> Literal["lower", "higher"] | None:
    words = metric.split("_")
    lower, higher = (any(map(names.fullmatch, words)) for names in (_LOWER, _HIGHER))
    if "loss" in words and "neg" not in words:  # a dice loss is a loss
        return "lower"
    return None if lower == higher else "lower" if lower != ("neg" in words) else "higher"


def _paired(metric: str, keys: list[_Key], metrics: Mapping[str, Latest]) -> CurveKeys | None:
    direction, sign = direction_of(metric), -1 if direction_of(metric) == "higher" else 1
    held_out = [each for each in keys if each.split in _HELD_OUT]
    training = [each for each in keys if each.split not in _HELD_OUT]
    # Of numbered sets, the model does best on the one that it learnt from.
    held_out.sort(key=lambda each: (_HELD_OUT.index(each.split), -sign * metrics[each.key].value * each.is_numbered))
    if not held_out:
        # A bare "rmse" by step could as well be that of each fold or trial.
        named = [each.key for each in training if each.split or metric == "loss"]
        return CurveKeys(metric, direction, named[0], None) if named and direction else None
    training = training or [each for each in held_out[1:] if each.is_numbered][-1:]
    if not direction and not training:
        return None  # such as eval_runtime
    last = metrics[held_out[0].key].step
    # One logged by batch cannot be drawn beside one logged by epoch.
    beside = [each.key for each in training if last / 2 <= metrics[each.key].step <= 2 * last]
    return CurveKeys(metric, direction, next(iter(beside), None), held_out[0].key)
