"""The facts beside the metrics: planted faults are found, and sound models left alone."""

import numpy as np
import pytest
from arrays import Arrays, binary, regression, rmse
from sklearn import metrics as sk

import reporter
from reporter.dataset import Prediction

ROWS = 4000


def test_metrics_without_an_outlier_survive_its_size():
    actual, prediction, _ = regression(0)
    predicted = prediction.predicted.copy()
    actual[7], predicted[7] = 1e14, 0
    found = Arrays(actual, Prediction(predicted), batch=50).evaluate()
    others, facts = (np.delete(actual, 7), np.delete(predicted, 7)), found.diagnostics.errors
    assert (facts.largest_errors.rows, found.worst_rows[0].row) == (1, 8)
    assert facts.largest_errors.without["rmse"] == pytest.approx(rmse(*others))
    assert facts.extreme_actuals.without["r2"] == pytest.approx(sk.r2_score(*others))


@pytest.mark.parametrize(("power", "miscalibrated"), [(1, False), (2, True)])
def test_calibration(power, miscalibrated):
    actual, prediction, more = binary(6, ROWS)
    odds = (prediction.score / (1 - prediction.score)) ** power
    found = Arrays(actual, Prediction(prediction.predicted, odds / (1 + odds)), **more).evaluate()
    calibration = found.diagnostics.classes.calibration
    assert (calibration.p_value < 0.01) == (calibration.overconfidence > 0.05) == miscalibrated


def test_training_rows_and_folds():
    rng = np.random.default_rng(7)
    actual, is_test = rng.normal(100, 10, ROWS), np.arange(ROWS) % 4 == 0
    error, fold = rng.normal(size=ROWS) * np.where(is_test, 3, 1), rng.integers(5, size=ROWS)
    table = {"y_true": actual, "y_pred": actual + error, "part": np.where(is_test, "test", "train"), "k": fold}
    record = reporter.evaluate(table, split="part", fold="k").record
    gap = record.diagnostics.training.gap
    assert (gap.value, gap.others) == pytest.approx([np.sqrt(np.mean(error[is_test == side] ** 2)) for side in (1, 0)])
    assert gap.p_value < 1e-6
    by_fold = [abs(error[is_test & (fold == each)]).mean() for each in range(5)]
    assert record.diagnostics.folds.spread["mae"].sd == pytest.approx(np.std(by_fold, ddof=1))


def test_comparison_ranks_corrects_and_finds_worse_slices():
    rng = np.random.default_rng(8)
    actual, group, noise = rng.normal(100, 10, ROWS), rng.integers(4, size=ROWS), rng.normal(size=ROWS)
    errors = [noise, noise * np.where(group == 2, 1.4, 0.5), noise, rng.normal(size=ROWS)]
    found = Arrays(actual, *(Prediction(actual + each) for each in errors), groups={"g": group}).evaluate(
        comparing=True
    )
    assert found.comparison.ranking[0] == "m1"
    assert found.comparison.identical == {"m2": "m0"}
    assert [(each.model, each.value) for each in found.comparison.worse_slices] == [("m1", "2")]
    clearest = found.differences["m1"]["mae"]
    assert clearest.p_adjusted == pytest.approx(3 * clearest.p_value, abs=0)
    second = found.differences["m3"]["mae"]
    assert second.p_adjusted == pytest.approx(2 * second.p_value)


def test_intervals_of_a_sorted_file_are_as_wide_as_a_shuffled_ones():
    error = np.random.default_rng(9).normal(size=20_000)
    for rows in (error[:800], error):
        me = Arrays(np.zeros(len(rows)), Prediction(np.sort(rows))).evaluate().metrics["me"]
        assert me.high - me.low == pytest.approx(2 * 1.96 / np.sqrt(len(rows)), rel=0.15)


def test_errors_that_wander_get_no_interval():
    steps, time = np.random.default_rng(10).normal(size=500), np.arange(500.0)
    steady, wandering = (
        Arrays(np.zeros(500), Prediction(errors), time=time).evaluate().metrics["mae"]
        for errors in (steps, steps.cumsum())
    )
    assert steady.low < steady.value
    assert (wandering.low, wandering.cause) == (None, "too-few-blocks")


@pytest.mark.parametrize("scale", [1e-160, 1e300])
def test_values_whose_squares_do_not_fit_are_refused(scale):
    with pytest.raises(reporter.InputError, match="change the unit"):
        reporter.evaluate({"y_true": np.array([1, 2.5, 4]) * scale, "y_pred": np.array([1.5, 2, 4]) * scale})


@pytest.mark.parametrize(("bias", "differs"), [(-5, True), (-1, False)])
def test_opposite_biases_are_compared_by_size(bias, differs):
    noise = np.random.default_rng(11).normal(size=(2, ROWS))
    noise -= noise.mean(axis=1, keepdims=True)
    data = Arrays(np.zeros(ROWS), Prediction(noise[0] + bias), Prediction(noise[1] + 0.99))
    assert (data.evaluate(comparing=True, primary="me").comparison.lead["m0"].p_adjusted < 0.05) == differs


def test_two_models_that_wander_are_not_told_apart():
    walk = np.random.default_rng(12).normal(size=500).cumsum()
    data = Arrays(walk, Prediction(np.zeros(500)), Prediction(np.ones(500)), time=np.arange(500.0))
    difference = data.evaluate(comparing=True).differences["m1"]["mae"]
    assert difference.low < 0 < difference.high
