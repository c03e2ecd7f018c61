"""The primary metric, and the model beside the best simple alternative for it."""

import numpy as np
import pytest
from arrays import Arrays, binary, multiclass
from sklearn import metrics as sk

import reporter
from reporter.dataset import Prediction
from reporter.metrics.catalogue.losses import loss_of_runs, tweedie_power
from reporter.metrics.catalogue.registry import metrics_of

TWO = {"labels": ["no", "yes"], "positive": "yes"}


def costs(seed=0, rows=4000):
    """Skewed actuals, their true mean and their true median."""
    rng = np.random.default_rng(seed)
    median = rng.lognormal(4, 0.4, rows)
    return median * rng.lognormal(0, 1.2, rows), median * np.exp(1.2**2 / 2), median


@pytest.mark.parametrize(
    ("loss", "primary"),
    [
        (None, "rmse"),
        ("reg:squarederror", "rmse"),
        ("L1Loss()", "mae"),
        ("regression_l1", "mae"),
        ("count:poisson", "poisson_deviance"),
        ("Gamma", "gamma_deviance"),
        ("Tweedie:variance_power=1.3", "tweedie_deviance"),
        ("mean_squared_logarithmic_error", "rmsle"),
        ("huber", "rmse"),
        ("my own", "rmse"),
    ],
)
def test_the_primary_metric_follows_the_loss(loss, primary):
    actual, mean, _ = costs(rows=200)
    found = Arrays(actual, Prediction(mean)).evaluate(loss=loss)
    assert found.primary == found.skill.metric == primary
    assert found.baseline.metrics[primary].value == pytest.approx(found.skill.baseline_value)


def test_a_deviance_that_is_undefined_gives_way_to_squared_error():
    actual, mean, _ = costs(rows=200)
    found = Arrays(actual, Prediction(np.append(mean[1:], 0))).evaluate(loss="poisson")
    assert (found.primary, found.skill.metric) == ("rmse", "rmse")


def test_the_runs_must_agree_on_a_loss():
    boosting = {"model__loss": "poisson", "model__criterion": "friedman_mse"}
    assert loss_of_runs([boosting, {"objective": "count:poisson"}, {}]) == "count:poisson"
    assert loss_of_runs([boosting, {"loss": "mae"}]) is None
    assert loss_of_runs([{"objective": "binary:logistic"}]) is None
    assert tweedie_power("tweedie", [{"tweedie_variance_power": "1.2"}]) == 1.2


def test_absolute_errors_are_held_against_the_median():
    actual, mean, median = costs()
    by_mean, by_median = (Arrays(actual, Prediction(each)).evaluate(primary="mae").skill for each in (mean, median))
    assert (by_mean.outcome, by_median.outcome, by_mean.baseline) == ("loses", "beats", "median")
    assert by_mean.baseline_value == pytest.approx(np.abs(actual - np.median(actual)).mean())
    assert Arrays(actual, Prediction(mean)).evaluate().skill.outcome == "beats"


@pytest.mark.parametrize("key", ["mae", "rmse", "mape", "rmsle", "nme", "r2", "gamma_deviance", "tweedie_deviance"])
def test_no_constant_beats_the_baseline(key):
    actual = costs(rows=500)[0]
    for constant in np.quantile(actual, [0.02, 0.1, 0.45, 0.55, 0.75]):
        assert Arrays(actual, Prediction(np.full(500, constant))).evaluate(primary=key).skill.gain <= 1e-9


def test_a_model_must_beat_both_its_benchmark_and_a_constant():
    actual, mean, _ = costs()
    skill = Arrays(actual, Prediction(3 * mean), benchmark=9 * mean).evaluate().skill
    assert (skill.outcome, skill.baseline) == ("loses", "mean")
    assert [each.outcome for each in skill.contests] == ["beats", "loses"]


@pytest.mark.parametrize(("example", "task"), [(binary, "binary"), (multiclass, "multiclass")])
def test_on_every_metric_a_good_classifier_beats_and_a_shuffled_one_does_not(example, task):
    actual, good, more = example(0, 1500)
    shuffled = np.random.default_rng(0).permutation(actual)
    for metric in metrics_of(task):
        if metric.direction != "none" and metric.key != "cost" and (task == "binary" or not metric.one_sided):
            outcomes = [Arrays(each, good, **more).evaluate(primary=metric.key).skill for each in (actual, shuffled)]
            # At 0.5 this model flags few rows, so flagging them all has the better F1.
            assert outcomes[0].outcome == "beats" or metric.key == "f1", metric.key
            assert outcomes[1].outcome != "beats", metric.key


def test_f1_is_held_against_flagging_every_row():
    rng = np.random.default_rng(0)
    actual = (rng.random(2000) < 0.85).astype(int)
    data = Arrays(actual, Prediction(actual ^ (rng.random(2000) < 0.25)), **TWO)
    skill = data.evaluate(primary="f1").skill
    assert (skill.outcome, skill.baseline_value) == ("loses", pytest.approx(sk.f1_score(actual, np.ones(2000))))
    assert (data.evaluate().primary, data.evaluate().skill.outcome) == ("balanced_accuracy", "beats")


def test_a_perfect_model_and_many_small_classes_need_no_interval():
    actual = np.arange(60) % 2
    assert Arrays(actual, Prediction(actual, actual * 0.8 + 0.1), **TWO).evaluate().skill.outcome == "beats"
    actual = np.arange(300) % 100
    decided = np.where(np.arange(300) % 7, actual, 0)
    assert Arrays(actual, Prediction(decided), labels=list(map(str, range(100)))).evaluate().skill.outcome == "beats"


def test_few_rows_are_no_tie():
    table = {"y_true": [1.5, 2.5, 4.0, 8.5], "y_pred": [1.0, 3.0, 4.5, 7.0]}
    skill = reporter.evaluate(table, task="regression").record.skill
    assert (skill.outcome, skill.doubt) == ("unknown", "too-few-rows")


def test_noise_is_rarely_said_to_beat_guessing():
    wins = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        score = rng.random(200)
        wins += Arrays(rng.integers(2, size=200), Prediction(None, score), **TWO).evaluate().skill.outcome == "beats"
    assert wins <= 5
