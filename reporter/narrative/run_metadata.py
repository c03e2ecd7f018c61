"""What a run's own parameters and metrics say about the model."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Literal

import msgspec

from reporter.metrics.catalogue.losses import find_loss
from reporter.record import Record
from reporter.record.provenance import Origin, is_scored

# What may stand in a logged metric's name beside the metric. Any other word (train, val, cv) rules the name out.
_TEST_WORDS = {"test", "testing", "holdout"}
_TRAINING_WORDS = {"train", "training"}
_FILLER = {"score", "x", "set", "final", "metric", "metrics", "neg"}
_ALIASES = {
    "meanabsoluteerror": "mae",
    "meansquarederror": "mse",
    "rootmeansquarederror": "rmse",
    "medianabsoluteerror": "medae",
    "meanabsolutepercentageerror": "mape",
    "rsquared": "r2",
    "acc": "accuracy",
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "aucroc": "roc_auc",
    "matthewscorrcoef": "mcc",
    "cohenkappa": "kappa",
    **{
        f"{how}{key}": f"{key}_{how}" for key in ("precision", "recall", "f1") for how in ("macro", "weighted", "micro")
    },
}
# Metrics that every library defines alike. MASE and sMAPE, for two, are not among them.
_COMPARABLE = (
    *_ALIASES.values(), "max_error", "rmsle", "explained_variance", "balanced_accuracy",
    "precision", "recall", "f1", "average_precision", "log_loss", "brier",
)  # fmt: skip
_CONTINUOUS = ("mae", "mse", "rmse", "mape", "rmsle", "r2", "log_loss", "brier")
# Below this, a loss is only rounding or clipping.
_NEARLY_PERFECT = 1e-9
_KEYS = {key.replace("_", ""): key for key in _COMPARABLE} | _ALIASES


class Loss(msgspec.Struct):
    name: str
    # None where it is neither, as with a quantile or a logarithm.
    aims_at: Literal["mean", "median"] | None
    # The metric that it minimises.
    metric: str


class Logged(msgspec.Struct):
    """A metric the run logged, beside the value that these predictions give for it."""

    name: str
    metric: str
    value: float
    reproduced: float
    # How far it is from the nearest thing its name may mean, beyond its rounding, as a share of the larger.
    gap: float
    # Whether the name says that it is of the test rows.
    of_test: bool


def training_loss(record: Record) -> Loss | None:
    known = find_loss(record.loss) if record.loss else None
    return Loss(record.loss, known.aims_at, known.metrics[0]) if record.loss and known else None


def logged_metrics(record: Record) -> list[Logged] | None:
    """Those whose names credibly mean a metric of this report, the furthest off first."""
    logged = record.provenance.origins[0].logged_metrics if record.provenance.origins else {}
    found = []
    for name, value in logged.items():
        words = re.findall(r"[a-z0-9]+", name.lower())
        key = _KEYS.get("".join(word for word in words if word not in _TEST_WORDS | _FILLER))
        # Beside val_accuracy, Keras's accuracy is of the training rows.
        if key and f"val_{name}" not in logged and (readings := list(_readings(record, key))):
            signed = -value if "neg" in words else value
            gap = min(_gap(signed, each) for _, scalings in readings for each in scalings)
            metric, scalings = readings[0]
            reproduced = min(scalings, key=partial(_gap, signed))
            found.append(Logged(name, metric, signed, reproduced, gap, bool(_TEST_WORDS & set(words))))
    # Where the run names its test metrics, those with bare names are of other rows.
    found = [each for each in found if each.of_test] or found
    return sorted(found, key=lambda each: -each.gap) or None


class TrainingRows(msgspec.Struct):
    """Signs that the evaluated rows are those that the model was fitted on."""

    # Whether the run says anything of those rows that can be held against these.
    is_known: bool
    same_dataset: bool
    same_count: bool
    # The model itself predicted these rows, so they are not out-of-fold predictions.
    is_scored: bool
    # The run's training metrics that this report has too, and the largest gap to them beyond their rounding.
    names: list[str]
    gap: float
    # The least gap in a metric that two samples do not share by chance, as a share of its distance from perfect.
    fine_gap: float
    # False for a classifier that says the same of every row, and so scores alike on a stratified split.
    is_informative: bool


def training_rows(record: Record) -> TrainingRows:
    origin = record.provenance.origins[0] if record.provenance.origins else Origin(name="")
    gaps, fine_gaps = {}, [1.0]
    for name, value in origin.logged_metrics.items():
        words = re.findall(r"[a-z0-9]+", name.lower())
        key = _KEYS.get("".join(word for word in words if word not in _TRAINING_WORDS | _FILLER))
        if key and _TRAINING_WORDS & set(words):
            signed = -value if "neg" in words else value
            if ours := [each for _, scalings in _readings(record, key) for each in scalings]:
                gaps[name] = min(_gap(signed, each) for each in ours)
                if key in _CONTINUOUS and (distance := abs(signed - (key == "r2"))) > _NEARLY_PERFECT:
                    fine_gaps += [abs(signed - each) / distance for each in ours]
    counts = {each.rows for each in origin.training_sets}
    skill = [record.metrics[key].value for key in ("roc_auc", "kappa") if key in record.metrics]
    return TrainingRows(
        is_known=bool(gaps or counts),
        same_dataset=any(each.is_evaluated for each in origin.training_sets),
        same_count=record.data.rows + record.data.rows_left_out in counts,
        is_scored=is_scored(record.data.file),
        names=list(gaps),
        gap=max(gaps.values(), default=0.0),
        fine_gap=min(fine_gaps),
        is_informative=not skill or any(value not in (None, 0, 0.5) for value in skill),
    )


def _readings(record: Record, key: str) -> Iterator[tuple[str, list[float]]]:
    """Each thing the name may mean, the plainest first: a metric, and its value here as a fraction and in percent."""
    if record.task == "multiclass" and key in ("roc_auc", "average_precision", "brier"):
        return  # libraries average these over classes in ways that the record does not hold
    kin = [f"{key}_{how}" for how in ("macro", "weighted", "micro")] + (["rmse"] if key == "mse" else [])
    folds = record.diagnostics.folds
    for metric in (key, *kin):
        if metric not in record.metrics or (value := record.metrics[metric].value) is None:
            continue
        values = [value]
        values += [folds.spread[metric].mean] if folds and metric in folds.spread else []
        if record.task == "binary":  # the run may have taken the other class as positive
            values += [
                own.value for group in record.classes.values() if (own := group.metrics.get(metric)) and own.value
            ]
        info = record.glossary[metric]
        factors = (1, 0.01) if info.unit == "percent" else (1, 100) if info.maximum == 1 else (1,)
        yield from ((metric, [factor * each for factor in factors]) for each in values)


def _gap(logged: float, ours: float) -> float:
    places = -int(Decimal(repr(logged)).normalize().as_tuple().exponent)
    # 0.9 and 200 were hardly rounded to one digit.
    rounding = 0.5 * 10 ** -max(places, 2 if abs(logged) <= 1 else 1 if abs(logged) < 10 else 0)
    return max(0.0, abs(logged - ours) - rounding) / (max(abs(logged), abs(ours)) or 1)
