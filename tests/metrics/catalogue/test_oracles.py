"""Values against scikit-learn, SciPy and the definitions written out row by row."""

import numpy as np
import pytest
from arrays import Arrays, binary, multiclass, regression, rmse, values
from scipy import special, stats
from sklearn import metrics as sk

from reporter.dataset import Prediction

WEIGHTS = pytest.mark.parametrize("weighting", [None, "whole", "fractional"])


def weights(weighting, rows=300):
    rng = np.random.default_rng(5)
    return {None: None, "whole": rng.integers(1, 5, rows).astype(float), "fractional": rng.random(rows) + 0.1}[
        weighting
    ]


def evaluate(example, w, **options):
    actual, prediction, more = example
    return Arrays(actual, prediction, **more, **({} if w is None else {"weight": w})).evaluate(**options)


def assert_close(measures, expected):
    assert {key: measures[key].value for key in expected} == pytest.approx(expected, rel=1e-9, abs=1e-12)


@WEIGHTS
def test_regression(weighting):
    r, prediction, more = example = regression(1)
    p, b, w = prediction.predicted, more["benchmark"], weights(weighting)
    e, given = p - r, {"sample_weight": w}

    def mean(terms):
        return np.average(terms, weights=w)

    size = w.sum() if weighting == "whole" else len(r)
    covariance = np.cov(r, p, aweights=w)
    expected = {
        "me": mean(e),
        "mae": sk.mean_absolute_error(r, p, **given),
        "mse": sk.mean_squared_error(r, p, **given),
        "rmse": rmse(r, p, **given),
        "crmsd": np.sqrt(np.cov(e, aweights=w, ddof=0)),
        "medae": sk.median_absolute_error(r, p, **given),
        "max_error": sk.max_error(r, p),
        "huber": mean(special.huber(3, e)),
        "mape": 100 * sk.mean_absolute_percentage_error(r, p, **given),
        "smape": 200 * mean(abs(e) / (abs(r) + abs(p))),
        "mnb": mean(e / r),
        "mnge": mean(abs(e / r)),
        "nmb": mean(e) / mean(r),
        "nme": mean(abs(e)) / mean(abs(r)),
        "fb": mean(2 * e / (p + r)),
        "fge": mean(2 * abs(e) / (p + r)),
        "rmsle": sk.mean_squared_log_error(r, p, **given) ** 0.5,
        "rse": 1 - sk.r2_score(r, p, **given),
        "r2": sk.r2_score(r, p, **given),
        "vaf": sk.r2_score(r, p, **given),
        "explained_variance": sk.explained_variance_score(r, p, **given),
        "adjusted_r2": 1 - (1 - sk.r2_score(r, p, **given)) * (size - 1) / (size - 8),
        "pearson_r": covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]),
        "ioa": 1 - mean(e**2) / mean((abs(p - mean(r)) + abs(r - mean(r))) ** 2),
        "theil_u1": np.sqrt(mean(e**2)) / (np.sqrt(mean(r**2)) + np.sqrt(mean(p**2))),
        "mrae": mean(abs(e) / abs(r - b)),
        "gmrae": stats.gmean(abs(e) / abs(r - b), weights=w),
        "relmae": mean(abs(e)) / mean(abs(r - b)),
        "percent_better": 100 * mean(abs(e) < abs(r - b)),
        "oe_ratio": mean(r) / mean(p),
        "poisson_deviance": sk.mean_poisson_deviance(r, p, **given),
        "gamma_deviance": sk.mean_gamma_deviance(r, p, **given),
        "tweedie_deviance": sk.mean_tweedie_deviance(r, p, power=1.5, **given),
        "coverage": mean((prediction.quantiles[0.1] <= r) & (r <= prediction.quantiles[0.9])),
        "pinball": np.mean([sk.mean_pinball_loss(r, q, alpha=a, **given) for a, q in prediction.quantiles.items()]),
    }
    for key, level in (("p90_error", 0.9), ("p99_error", 0.99)):
        if weighting == "fractional":
            expected[key] = min(each for each in abs(e) if w[abs(e) <= each].sum() >= level * w.sum())
        else:
            expected[key] = np.quantile(np.repeat(abs(e), 1 if w is None else w.astype(int)), level)
    found = evaluate(example, w, features=7, huber_delta=3)
    assert_close(found.metrics, expected)
    assert found.metrics.keys() - expected.keys() == {"mase", "rmsse"}
    assert_close(found.baseline.metrics, {"mae": mean(abs(b - r)), "r2": sk.r2_score(r, b, **given)})


@pytest.mark.parametrize("power", [1.1, 1.9])
def test_deviances_of_counts_that_are_mostly_zero(power):
    rng = np.random.default_rng(0)
    rate, exposure = rng.gamma(2, 0.1, 500), rng.uniform(0.1, 1, 500)
    actual = rng.poisson(rate * exposure) / exposure
    found = Arrays(actual, Prediction(rate), weight=exposure).evaluate(tweedie_power=power).metrics
    expected = {
        "poisson_deviance": sk.mean_poisson_deviance(actual, rate, sample_weight=exposure),
        "tweedie_deviance": sk.mean_tweedie_deviance(actual, rate, sample_weight=exposure, power=power),
    }
    assert_close(found, expected)
    assert (found["gamma_deviance"].cause, found["gamma_deviance"].rows) == ("not-positive", (actual == 0).sum())


def decision_oracles(actual, predicted, w):
    given = {"sample_weight": w}
    expected = {
        "accuracy": sk.accuracy_score(actual, predicted, **given),
        "balanced_accuracy": sk.balanced_accuracy_score(actual, predicted, **given),
        "mcc": sk.matthews_corrcoef(actual, predicted, **given),
        "kappa": sk.cohen_kappa_score(actual, predicted, **given),
    }
    for average in ("macro", "weighted", "micro"):
        found = sk.precision_recall_fscore_support(actual, predicted, average=average, zero_division=0, **given)
        expected |= {
            f"{key}_{average}": value for key, value in zip(("precision", "recall", "f1"), found, strict=False)
        }
    return expected


def class_oracles(is_actual, is_predicted, score, w):
    tn, fp, fn, tp = sk.confusion_matrix(is_actual, is_predicted, sample_weight=w).ravel()
    return {
        "tp": tp, "fp": fp, "fn": fn, "tn": tn,
        "precision": sk.precision_score(is_actual, is_predicted, sample_weight=w),
        "recall": sk.recall_score(is_actual, is_predicted, sample_weight=w),
        "f1": sk.f1_score(is_actual, is_predicted, sample_weight=w),
        "specificity": tn / (tn + fp), "fpr": fp / (tn + fp), "fnr": fn / (fn + tp), "npv": tn / (tn + fn),
        "roc_auc": sk.roc_auc_score(is_actual, score, sample_weight=w),
        "average_precision": sk.average_precision_score(is_actual, score, sample_weight=w),
    }  # fmt: skip


def calibration_error(stated, came_true, w):
    w = np.ones(len(stated)) if w is None else w
    bins = np.minimum((stated * 10).astype(int), 9)
    return sum(abs((w * (came_true - stated))[bins == each].sum()) for each in range(10)) / w.sum()


@WEIGHTS
@pytest.mark.parametrize("decimals", [1, 12])
def test_binary(weighting, decimals):
    actual, prediction, _ = example = binary(2, decimals=decimals)
    w, score = weights(weighting), prediction.score
    fpr, tpr, _ = sk.roc_curve(actual, score, sample_weight=w, drop_intermediate=False)
    prevalence = np.average(actual, weights=w)
    expected = decision_oracles(actual, prediction.predicted, w) | class_oracles(actual, prediction.predicted, score, w)
    expected |= {
        "gini": 2 * sk.roc_auc_score(actual, score, sample_weight=w) - 1,
        "ks": abs(tpr - fpr).max(),
        "lift": np.interp(0.1, prevalence * tpr + (1 - prevalence) * fpr, tpr) / 0.1,
        "log_loss": sk.log_loss(actual, score, sample_weight=w),
        "oe_ratio": np.average(actual, weights=w) / np.average(prediction.score, weights=w),
        "brier": sk.brier_score_loss(actual, score, sample_weight=w),
        "ece": calibration_error(score, actual, w),
    }
    found = evaluate(example, w)
    assert_close(found.metrics, expected)
    assert found.metrics.keys() == expected.keys()
    assert_close(found.baseline.metrics, {"accuracy": 1 - prevalence, "roc_auc": 0.5, "average_precision": prevalence})
    for row in found.charts.thresholds[::5]:
        assert row.precision == pytest.approx(sk.precision_score(actual, score >= row.threshold, sample_weight=w))
        assert row.recall == pytest.approx(sk.recall_score(actual, score >= row.threshold, sample_weight=w))
    curve = found.charts.roc["yes"]
    assert sk.auc(curve.x, curve.y) == pytest.approx(expected["roc_auc"], abs=2e-3)


@WEIGHTS
def test_multiclass(weighting):
    actual, prediction, _ = example = multiclass(3)
    w, proba = weights(weighting), prediction.proba.T
    expected = decision_oracles(actual, prediction.predicted, w) | {
        "roc_auc": sk.roc_auc_score(actual, proba, multi_class="ovr", sample_weight=w),
        "average_precision": sk.average_precision_score(np.eye(4)[actual], proba, sample_weight=w),
        "log_loss": sk.log_loss(actual, proba, sample_weight=w),
        "brier": np.average(((proba - np.eye(4)[actual]) ** 2).sum(axis=1), weights=w),
        "ece": calibration_error(proba.max(axis=1), proba.argmax(axis=1) == actual, w),
    }
    found = evaluate(example, w)
    assert_close(found.metrics, expected)
    assert found.metrics.keys() == expected.keys()
    assert np.allclose(found.confusion.counts, sk.confusion_matrix(actual, prediction.predicted, sample_weight=w))
    for label in range(4):
        oracles = class_oracles(actual == label, prediction.predicted == label, proba[:, label], w)
        assert_close(found.classes[f"c{label}"].metrics, oracles)


def test_a_class_that_is_never_predicted_counts_as_zero():
    actual, predicted = np.array([0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 0])
    found = Arrays(actual, Prediction(predicted), labels="abc").evaluate()
    assert_close(found.metrics, decision_oracles(actual, predicted, None))
    assert found.classes["c"].metrics["precision"].cause == "no-predicted-positives"
    assert found.diagnostics.classes.never_predicted == ["c"]


def test_slices_equal_the_same_rows_alone():
    for actual, prediction, more in (regression(4), binary(4), multiclass(4)):
        codes = np.random.default_rng(0).integers(3, size=len(actual))
        found = Arrays(actual, prediction, groups={"g": codes}, batch=64, **more).evaluate()
        for code in range(3):
            weight = (codes == code) + 1e-30
            alone = values(Arrays(actual, prediction, weight=weight, **more).evaluate().metrics)
            group = found.slices["g"][str(code)]
            assert group.rows == (codes == code).sum()
            assert_close(group.metrics, {key: alone[key] for key in group.metrics})


def test_wilson_interval():
    actual, prediction, _ = example = binary(6)
    recall = evaluate(example, None).metrics["recall"]
    oracle = stats.binomtest(int((actual & prediction.predicted).sum()), int(actual.sum())).proportion_ci(
        method="wilson"
    )
    assert (recall.low, recall.high) == pytest.approx(tuple(oracle), rel=1e-9)


def placements(actual, score):
    wins = np.sign(score[actual == 1, None] - score[None, actual == 0]) / 2 + 0.5
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_error(of_positives, of_negatives):
    return np.sqrt(sum(np.var(side, ddof=1) / len(side) for side in (of_positives, of_negatives)))


@pytest.mark.parametrize(("rows", "decimals", "tolerance"), [(600, 1, 1e-9), (600, 12, 1e-9), (21_000, 12, 1e-3)])
def test_delong_interval(rows, decimals, tolerance):
    actual, prediction, _ = example = binary(7, rows, decimals)
    ranks = stats.rankdata(prediction.score)
    sides = [
        (ranks[actual == side] - stats.rankdata(prediction.score[actual == side])) / (actual != side).sum()
        for side in (1, 0)
    ]
    auc = evaluate(example, None).metrics["roc_auc"]
    assert auc.method == "delong"
    assert auc.high - auc.value == pytest.approx(stats.norm.ppf(0.975) * delong_error(*sides), rel=tolerance)


def test_paired_tests_of_classifiers():
    actual, first, more = binary(8)
    score = np.clip(first.score + np.random.default_rng(1).normal(0, 0.2, len(actual)), 0, 1)
    second = Prediction((score >= 0.5).astype(int), score)
    found = Arrays(actual, first, second, **more).evaluate(comparing=True).differences["m1"]

    gaps = [b - a for a, b in zip(placements(actual, first.score), placements(actual, score), strict=True)]
    assert found["roc_auc"].test == "delong"
    assert found["roc_auc"].p_value == pytest.approx(2 * stats.norm.sf(abs(gaps[0].mean()) / delong_error(*gaps)), 1e-6)
    right = [each.predicted == actual for each in (first, second)]
    only_first, only_second = (right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum()
    assert found["accuracy"].test == "mcnemar"
    assert found["accuracy"].p_value == pytest.approx(stats.binomtest(only_first, only_first + only_second).pvalue)


def test_paired_test_of_regressions_is_no_bolder_than_students():
    actual, first, _ = regression(9)
    second = Prediction(actual * np.random.default_rng(2).lognormal(0, 0.23, len(actual)))
    found = Arrays(actual, first, second).evaluate(comparing=True).differences["m1"]["mae"]
    student = stats.ttest_rel(abs(second.predicted - actual), abs(first.predicted - actual))
    assert student.pvalue * (1 - 1e-6) <= found.p_value < 2 * student.pvalue
    assert (found.low, found.high) == pytest.approx(tuple(student.confidence_interval()), abs=0.1)


def test_bootstrap_interval_is_near_scipys():
    actual, prediction, _ = example = regression(10, rows=3000)
    found = evaluate(example, None).metrics
    oracle = stats.bootstrap(
        (abs(prediction.predicted - actual),), np.mean, n_resamples=2000, random_state=1
    ).confidence_interval
    assert (found["mae"].low, found["mae"].high) == pytest.approx(tuple(oracle), abs=0.1 * (oracle.high - oracle.low))
    assert (found["rmse"].low ** 2, found["rmse"].high ** 2) == pytest.approx(
        (found["mse"].low, found["mse"].high), rel=1e-5
    )
