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


@pytest.mark.parametrize("freedom", [1, 2, 7, 999, np.inf])
def test_students_t(freedom):
    assert intervals.upper_tail(9, freedom) == pytest.approx(stats.t.sf(9, freedom), rel=1e-9, abs=0)
    assert intervals.critical_value(freedom) == pytest.approx(stats.t.ppf(0.975, freedom))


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
