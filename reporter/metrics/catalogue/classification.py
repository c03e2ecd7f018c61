"""The metrics of classifiers. tp, fp, fn and tn have one entry for each class against the rest."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from reporter.dataset import Array
from reporter.metrics.catalogue.classification_terms import ClassRows as Rows
from reporter.metrics.catalogue.metric import CLASSES, Metric, OfMeans, OfRanking, Share, Total
from reporter.metrics.core.ranking import RankStatistic
from reporter.metrics.core.terms import Term

_decided = partial(
    Metric, tasks=CLASSES, unit="fraction", direction="higher", bounds=(0, 1), needs=("no-threshold",), in_slices=True
)
_count = partial(
    _decided, layer="counts", unit="count", bounds=(0, None), per_class=True, one_sided=True, shows_skill=False
)
_rate = partial(_decided, layer="decisions", per_class=True, one_sided=True)
_overall = partial(_decided, layer="overall")
_ranking = partial(
    Metric, tasks=CLASSES, layer="ranking", unit="number", direction="higher", bounds=(0, 1),
    needs=("no-scores",), degenerate="one-class",
)  # fmt: skip
_probability = partial(Metric, tasks=CLASSES, layer="probabilities", unit="number", needs=("no-probabilities",))

_OUTCOMES = (Rows.tp, Rows.fp, Rows.fn)
_macro = partial(OfMeans, equal_classes=True)
_ACCURACY = Share((Rows.tp, Rows.fn), lambda tp, fn: (tp.sum(-1), (tp + fn).sum(-1)))


def _share_of(counted: Term, other: Term) -> Share:
    """One outcome as a share of two."""
    return Share((counted, other), lambda counted, other: (counted, counted + other))


def _ratio_or_zero(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)


def _mean_recall(tp: Array, fn: Array) -> Array:
    return _ratio_or_zero(tp, tp + fn).sum(-1) / np.count_nonzero(tp + fn, axis=-1)


def _beyond_chance(tp: Array, fp: Array, fn: Array) -> Array:
    return tp.sum(-1) - ((tp + fn) * (tp + fp)).sum(-1)


def _diversity(shares: Array) -> Array:
    """1 − Σ share², in a form that is exactly zero for a single class."""
    return (shares * (shares.sum(-1, keepdims=True) - shares)).sum(-1)


def _mcc(tp: Array, fp: Array, fn: Array) -> Array:
    return _beyond_chance(tp, fp, fn) / np.sqrt(_diversity(tp + fn) * _diversity(tp + fp))


def _kappa(tp: Array, fp: Array, fn: Array) -> Array:
    predicted = tp + fp
    return _beyond_chance(tp, fp, fn) / ((tp + fn) * (predicted.sum(-1, keepdims=True) - predicted)).sum(-1)


def _averages(key: str, name: str, of_class: Callable[..., Array], undefined: str) -> Iterator[Metric]:
    average = partial(_decided, layer="averages", unit="number" if key == "f1" else "fraction")
    yield average(
        f"{key}_macro", f"Macro {name}", f"Unweighted mean of the classes' {name}",
        f"Every class that occurs or is predicted counts alike, however rare.{undefined}",
        f"mean of the classes' {name}",
        _macro(_OUTCOMES, lambda tp, fp, fn: of_class(tp, fp, fn).sum(-1) / np.count_nonzero(tp + fp + fn, axis=-1)),
    )  # fmt: skip
    yield average(
        f"{key}_weighted", f"Weighted {name}", f"Mean of the classes' {name}, weighted by their size",
        f"Large classes count most.{undefined}", f"Σ class's share of the actuals · its {name}",
        # Recall weighted by the classes' size is accuracy, and should have its interval.
        _ACCURACY if key == "recall"
        else OfMeans(_OUTCOMES, lambda tp, fp, fn: (of_class(tp, fp, fn) * (tp + fn)).sum(-1)),
    )  # fmt: skip
    yield average(
        f"{key}_micro", f"Micro {name}", f"{name[0].upper()}{name[1:]} of all classes pooled",
        "With one label for each row, this equals accuracy.", "ΣTP / rows", _ACCURACY, in_slices=False,
    )  # fmt: skip


PROBABILITY_TOTAL = _probability(
    "oe_ratio", "O/E ratio", "Observed over expected",
    "The actual total divided by the predicted one: above 1 the model expects too little.",
    "Σ actual / Σ predicted", OfMeans((Rows.actual, Rows.score), np.divide, counts_events=True),
    direction="none", degenerate="zero-predicted-sum", one_sided=True, in_slices=True,
)  # fmt: skip

METRICS = [
    _count("tp", "TP", "True positives", "Positives that were predicted positive.", "count", Total((Rows.tp,))),
    _count(
        "fp", "FP", "False positives", "False alarms (type I errors): negatives that were predicted positive.",
        "count", Total((Rows.fp,)), direction="lower",
    ),
    _count(
        "fn", "FN", "False negatives", "Misses (type II errors): positives that were predicted negative.",
        "count", Total((Rows.fn,)), direction="lower",
    ),
    _count("tn", "TN", "True negatives", "Negatives that were predicted negative.", "count", Total((Rows.tn,))),
    _rate(
        "precision", "Precision", "Positive predictive value", "How often a positive prediction is right.",
        "TP / (TP + FP)", _share_of(Rows.tp, Rows.fp), degenerate="no-predicted-positives",
    ),
    _rate(
        "recall", "Recall", "Sensitivity, or true positive rate", "The share of the positives that the model finds.",
        "TP / (TP + FN)", _share_of(Rows.tp, Rows.fn), degenerate="no-positives",
    ),
    _rate(
        "f1", "F1", "Harmonic mean of precision and recall", "High only when precision and recall both are.",
        # F1 is an increasing function of the Jaccard index, which is a true proportion.
        "2TP / (2TP + FP + FN)",
        Share(_OUTCOMES, lambda tp, fp, fn: (tp, tp + fp + fn), lambda share: 2 * share / (1 + share)),
        unit="number", degenerate="no-positives",
    ),
    _rate(
        "specificity", "Specificity", "True negative rate", "The share of the negatives that the model leaves alone.",
        "TN / (TN + FP)", _share_of(Rows.tn, Rows.fp), degenerate="no-negatives",
    ),
    _rate(
        "fpr", "FPR", "False positive rate", "The share of the negatives that raise a false alarm.",
        "FP / (FP + TN)", _share_of(Rows.fp, Rows.tn), direction="lower", degenerate="no-negatives",
    ),
    _rate(
        "fnr", "FNR", "False negative rate", "The share of the positives that the model misses.",
        "FN / (FN + TP)", _share_of(Rows.fn, Rows.tp), direction="lower", degenerate="no-positives",
    ),
    _rate(
        "npv", "NPV", "Negative predictive value", "How often a negative prediction is right.",
        "TN / (TN + FN)", _share_of(Rows.tn, Rows.fn), degenerate="no-predicted-negatives",
    ),
    _overall(
        "accuracy", "Accuracy", "Share of correct predictions",
        "How often the model is right. Where one class dominates, it is high even for a useless model.",
        "correct rows / rows", _ACCURACY,
    ),
    _overall(
        "balanced_accuracy", "Balanced accuracy", "Mean recall of the classes",
        "Accuracy as if the classes that occur were equally common.", "mean of the classes' recall",
        _macro((Rows.tp, Rows.fn), _mean_recall),
    ),
    _overall(
        "mcc", "MCC", "Matthews correlation coefficient",
        "The correlation of prediction and actual: 0 is chance and 1 is perfect, whatever the class sizes.",
        "(accuracy − Σaₖpₖ) / √((1 − Σaₖ²)(1 − Σpₖ²)), with actual shares a and predicted shares p",
        OfMeans(_OUTCOMES, _mcc),
        unit="number", bounds=(-1, 1), degenerate="one-class",
    ),
    _overall(
        "kappa", "Kappa", "Cohen's kappa", "How much of the way from chance agreement to perfect the model goes.",
        "(accuracy − Σaₖpₖ) / (1 − Σaₖpₖ), with actual shares a and predicted shares p", OfMeans(_OUTCOMES, _kappa),
        unit="number", bounds=(-1, 1), degenerate="one-class",
    ),
    *_averages(
        "precision", "precision", lambda tp, fp, fn: _ratio_or_zero(tp, tp + fp),
        " A class that is never predicted counts as 0.",
    ),
    *_averages(
        "recall", "recall", lambda tp, fp, fn: _ratio_or_zero(tp, tp + fn), " A class that never occurs counts as 0."
    ),
    *_averages("f1", "F1", lambda tp, fp, fn: _ratio_or_zero(2 * tp, 2 * tp + fp + fn), ""),
    _ranking(
        "roc_auc", "ROC-AUC", "Area under the ROC curve",
        "The chance that a positive scores above a negative: 0.5 is guessing. With no single positive class, "
        "the mean over the classes that occur, each against the rest.",
        "P(positive's score > negative's), ties counting half",
        OfRanking(RankStatistic.AUC), per_class=True, in_slices=True,
    ),
    _ranking(
        "gini", "Gini", "Gini coefficient of the score",
        "ROC-AUC on the scale that credit scoring uses: 0 is guessing and 1 is perfect.", "2 · ROC-AUC − 1",
        OfRanking(RankStatistic.AUC, factor=2, offset=-1), bounds=(-1, 1), one_sided=True,
    ),
    _ranking(
        "average_precision", "Average precision", "Area under the precision-recall curve",
        "Precision averaged over every level of recall; guessing gives the share of positives. With no single "
        "positive class, the mean over the classes that occur.",
        "Σ (gain in recall · precision) over the thresholds",
        OfRanking(RankStatistic.AVERAGE_PRECISION), per_class=True,
    ),
    _ranking(
        "ks", "KS", "Kolmogorov–Smirnov statistic", "The widest gap between the scores of positives and negatives.",
        "max |recall − FPR| over the thresholds",
        OfRanking(RankStatistic.KS), one_sided=True, shows_skill=False,
    ),
    _ranking(
        "lift", "Lift at 10%", "Lift in the top tenth",
        "How many times more common positives are in the highest-scoring tenth of the rows than in all of them.",
        "share of positives in the top 10% / share of positives",
        OfRanking(RankStatistic.LIFT), bounds=(0, 10), one_sided=True,
    ),
    _probability(
        "log_loss", "Log loss", "Logarithmic loss", "The error of the probabilities. Confident mistakes cost most.",
        "mean of −ln(probability given to the actual class)", OfMeans((Rows.surprise,)),
        guards={"certain-and-wrong": Rows.is_certain_and_wrong}, in_slices=True,
    ),
    _probability(
        "brier", "Brier", "Brier score",
        "The squared error of the probabilities: at most 1 with two classes, and 2 with more.",
        "mean (probability − outcome)², summed over the classes where there are more than two",
        OfMeans((Rows.squared_probability_error,)), bounds=(0, 2), in_slices=True,
    ),
    _probability(
        "ece", "ECE", "Expected calibration error",
        "The average gap between stated probability and observed rate. With more than two classes, for the likeliest.",
        "Σ bin's share of rows · |observed − stated|, over ten equal bins",
        OfMeans((Rows.calibration_gap,), lambda gaps: np.abs(gaps).sum(-1), sums_gaps=True),
        unit="fraction", bounds=(0, 1), shows_skill=False,
    ),
]  # fmt: skip
