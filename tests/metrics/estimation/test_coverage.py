"""Intervals hold the true value where a plainer method would not."""

import numpy as np
import pytest
from arrays import Arrays
from scipy import stats

from reporter.dataset import Prediction
from reporter.metrics.core import intervals
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.tasks import TASKS
from reporter.options import Options


def measure(dataset, key):
    evaluator = Evaluator(dataset, Options(), TASKS[dataset.reading.task].terms)
    with np.errstate(all="ignore"):
        (result,) = evaluator.measure(evaluator.parts(0, [None], [key])).values()
        return result.measures[key]


@pytest.mark.parametrize("freedom", [1, 2, 7, 19.9, 20, 20.5, 31, 99, 999, 1e7, np.inf])
def test_students_t(freedom):
    far = np.geomspace(1e-6, 1e9, 500)
    statistics = np.r_[-np.inf, -far[::-1], 0, far, np.inf]
    ours, exact = intervals.upper_tail(statistics, freedom), stats.t.sf(statistics, freedom)
    for least, error in ((1e-3, 1e-8), (1e-8, 1e-6), (1e-20, 1e-3)):
        assert ours[exact > least] == pytest.approx(exact[exact > least], rel=error, abs=0)
    assert np.log(ours[exact > 1e-300]) == pytest.approx(np.log(exact[exact > 1e-300]), rel=0.03, abs=1e-8)
    assert (np.diff(ours) <= 1e-15).all() and ours[0] == 1 and ours[-1] < 1e-300
    assert intervals.critical_value(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@pytest.mark.parametrize("fewest", [3, 40])
def test_students_t_for_groups_of_which_one_has_no_test(fewest):
    freedom, statistics = np.array([[fewest], [99], [np.nan]]), np.array([2.5, np.nan])
    assert intervals.upper_tail(statistics, freedom) == pytest.approx(stats.t.sf(statistics, freedom), nan_ok=True)
    assert intervals.critical_value(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), nan_ok=True)


def test_heavy_tails_stretch_the_long_side():
    too_low = 0
    for seed in range(300):
        errors = np.random.default_rng(seed).lognormal(0, 1, 300)
        rmse = measure(Arrays(np.zeros(300), Prediction(errors)), "rmse")
        too_low += rmse.high is not None and rmse.high < np.e
    assert too_low <= 24


def test_a_proportion_allows_for_rows_that_depend_on_each_other():
    series, missed = np.repeat(np.arange(40), 25), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        actual, wrong = rng.integers(2, size=1000), rng.random(1000) < rng.beta(1, 3, 40)[series]
        data = Arrays(actual, Prediction(actual ^ wrong), labels="01", positive="1", series=series)
        accuracy = measure(data, "accuracy")
        missed += not accuracy.low <= 0.75 <= accuracy.high
    assert missed <= 10


def decided(actual, predicted):
    return Arrays(actual, Prediction(predicted), labels="01", positive="1")


@pytest.mark.parametrize("key", ["kappa", "mcc", "balanced_accuracy", "f1_macro"])
def test_one_mistake_leaves_little_doubt(key):
    actual = np.arange(375) % 2
    found = measure(decided(actual, actual ^ (np.arange(375) == 0)), key)
    assert 0.95 < found.low < found.value < found.high <= 1


@pytest.mark.parametrize("key", ["kappa", "mcc", "balanced_accuracy"])
def test_a_rare_class_without_misses_may_still_have_them(key):
    def sample(rng, rows):
        actual = (rng.random(rows) < 0.06).astype(int)
        return decided(actual, actual ^ (rng.random(rows) < np.where(actual, 0.08, 0.005)))

    rng = np.random.default_rng(0)
    truth = measure(sample(rng, 300_000), key).value
    given = [each for each in (measure(sample(rng, 300), key) for _ in range(200)) if each.low is not None]
    assert len(given) > 170
    assert np.mean([each.low <= truth <= each.high for each in given]) >= 0.92


def scored(rng, rows, stated, true=lambda score: score):
    score = stated(rng, rows)
    actual = (rng.random(rows) < true(score)).astype(int)
    return Arrays(actual, Prediction((score >= 0.5).astype(int), score), labels="01", positive="1")


@pytest.mark.parametrize(
    ("key", "true", "truth"),
    [
        ("ece", lambda score: score, 0),
        ("ece", np.square, 1 / 6),
        ("ks", lambda score: score, 0.5),
        ("ks", lambda score: 0.3, 0),
    ],
)
def test_bounds_hold_metrics_that_chance_inflates(key, true, truth):
    rng = np.random.default_rng(0)
    found = [measure(scored(rng, 1000, np.random.Generator.random, true), key) for _ in range(100)]
    assert sum(each.low <= truth <= each.high for each in found) >= 92
    assert np.mean([each.high for each in found]) < truth + 0.14


@pytest.mark.parametrize("events", [2, 40])
def test_observed_over_expected_is_covered_with_few_events(events):
    rng = np.random.default_rng(0)
    datasets = (scored(rng, 500, lambda rng, rows: rng.random(rows) * events / 250) for _ in range(200))
    found = [measure(each, "oe_ratio") for each in datasets]
    assert sum(0 <= each.low <= 1 <= each.high < 12 for each in found) >= 184


def test_an_interval_that_rests_on_one_row_is_withheld():
    assert measure(Arrays(np.zeros(300), Prediction(1.0 * (np.arange(300) == 0))), "rmse").cause == "few-rows-dominate"


def test_a_difference_stays_in_range():
    actual = np.arange(12) % 2
    dataset = Arrays(actual, Prediction(actual), Prediction(actual ^ (np.arange(12) > 0)), labels="01", positive="1")
    found = dataset.evaluate(comparing=True).differences["m1"]["accuracy"]
    assert -1 <= found.low < found.value < found.high < 0


@pytest.mark.parametrize("blocks", [37, 1000])
def test_resampled_statistics_have_more_digits_than_signing_compares(blocks):
    values = np.random.default_rng(0).exponential(size=blocks)
    resamples = [np.repeat(values, counts.astype(int)) for counts in intervals._draws(blocks)]
    expected = np.sort(stats.ttest_1samp(resamples, values.mean(), axis=1).statistic)
    assert intervals.resampled_t(values) == pytest.approx(expected, rel=1e-10, abs=1e-12)
