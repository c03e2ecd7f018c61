"""What a report opens with, and which model a comparison recommends."""

import numpy as np
import pytest
from narrative.stories import CHANCE, LABEL, MEAN, RARE, RARE_CHANCE, Story, Y, finding, models, numbers, scores, told
from sklearn.metrics import mean_pinball_loss

random = np.random.default_rng(12)
LEVEL = np.exp(0.3 * random.normal(size=6000))
COSTS = 100 * LEVEL * random.lognormal(0, 1.2, 6000)
MEANS, MEDIANS = 100 * LEVEL * np.exp(1.2**2 / 2), 100 * LEVEL
RATES = 0.1 * np.exp(0.7 * random.normal(size=20_000))
CLAIMS = random.poisson(RATES)


def concerns(record):
    return {each.code for each in record.findings if each.severity in ("warning", "critical")}


def test_a_good_ranking_is_not_headlined_by_its_misses():
    record = scores(RARE, RARE_CHANCE, columns={"y_pred": (RARE_CHANCE >= 0.5).astype(int)}).record()
    assert record.summary["en"].headline.startswith("The model beats guessing: it ranks the positive cases")
    assert finding(record, "accuracy-paradox").severity == "caution"


def test_a_model_of_the_mean_loses_to_the_median_by_absolute_errors():
    record = numbers(COSTS, MEANS, primary="mae").record()
    loss = np.abs(COSTS - MEANS).mean() / np.abs(COSTS - np.median(COSTS)).mean() - 1
    assert f"loses to always predicting the median: its error is {loss:.0%} larger" in record.summary["en"].headline
    assert "worse-than-constant" in concerns(record)
    assert "--primary rmse" in record.summary["en"].next_step


def test_a_model_of_the_median_is_not_faulted_for_its_r2():
    record = numbers(COSTS, MEDIANS, loss="mae").record()
    assert (record.skill.outcome, finding(record, "worse-than-mean").severity) == ("beats", "caution")


def test_the_true_rates_of_rare_events_raise_no_concern():
    record = numbers(CLAIMS, RATES, loss="poisson").record()
    assert record.metrics["r2"].value < 0.1
    assert (record.skill.outcome, concerns(record)) == ("beats", set())


def test_probabilities_that_lose_to_the_base_rate_are_told_to_be_recalibrated():
    record = scores(LABEL, 0.9 + CHANCE / 20, primary="brier").record()
    assert (record.skill.outcome, record.skill.baseline) == ("loses", "base-rate")
    assert "recalibrate" in finding(record, "worse-than-constant").text


@pytest.mark.parametrize("name", ["one row", "flat actuals", "no positives"])
def test_equal_actuals_show_no_skill_and_no_lack_of_it(name):
    assert (told(name).skill.outcome, told(name).skill.doubt) == ("unknown", "undefined")


@pytest.mark.parametrize(
    ("options", "recommended"), [({}, None), ({"loss": "mse"}, "mean"), ({"primary": "mae"}, "median")]
)
def test_no_model_is_recommended_where_the_kinds_of_error_disagree(options, recommended):
    assert models(COSTS, "", options=options, mean=MEANS, median=MEDIANS).record().recommended == recommended


def test_absolute_errors_have_no_say_where_most_actuals_are_zero():
    record = models(CLAIMS, "", options={"task": "regression"}, zero=0 * RATES, rate=RATES).record()
    assert record.models["zero"].metrics["mae"].value < record.models["rate"].metrics["mae"].value
    assert record.recommended == "rate"


@pytest.mark.parametrize(
    ("name", "recommended"),
    [("clear winner", "b"), ("two equal", None), ("both useless", None), ("loses to the champion", "old")],
)
def test_recommended(name, recommended):
    assert told(name).recommended == recommended


def test_the_first_page_shows_the_metric_of_its_headline():
    rmse = np.sqrt(np.square(Y - MEAN).mean())
    for record in (numbers(Y, MEAN).record(), numbers(Y, MEAN, primary="me").record()):
        assert f"large misses counting most comes to {rmse:.2f} kg (likely" in record.summary["en"].plain
        assert f"against {Y.std():.1f} kg" in record.summary["en"].plain


def test_a_model_of_a_high_quantile_is_judged_as_one():
    high = MEAN + 5 * 1.2816
    assert numbers(Y, MEAN + 40, loss="quantile").record().skill.doubt == "quantile-level"
    record = Story(
        {"y_true": Y, "p": high}, "", {"loss": "quantile", "predicted": "p", "quantile": {"0.9": "p"}}
    ).record()
    assert (record.skill.outcome, record.skill.metric) == ("beats", "pinball")
    fixed = np.full(len(Y), np.quantile(Y, 0.9))
    assert record.skill.baseline_value == pytest.approx(mean_pinball_loss(Y, fixed, alpha=0.9), rel=1e-3)
    assert not concerns(record)


def test_one_huge_value_that_the_model_foresaw_does_not_hide_its_skill():
    assert told("one giant").skill.outcome == "beats"


@pytest.mark.parametrize(("errors", "outcome"), [(2.2, "ties"), (3, "beats")])
def test_a_slight_gain_needs_stronger_evidence(errors, outcome):
    # Evenly spread scores, of which the positives' are shifted to put the AUC so many standard errors above 0.5.
    ranks, shift = np.linspace(0, 1, 1000), errors * np.sqrt(2 / 12 / 1000)
    record = scores(np.repeat([0, 1], 1000), 5 * np.concatenate([ranks, ranks + shift])).record()
    assert record.metrics["roc_auc"].low > 0.5
    assert record.skill.outcome == outcome


def test_zero_does_not_beat_a_simple_forecast_when_demand_dies_out():
    series, time = np.repeat(np.arange(40), 60), np.tile(np.arange(60), 40)
    actual = np.random.default_rng(1).poisson(np.where(time < 40, 1, 0.02))
    table, late = {"unique_id": series, "ds": time, "y_true": actual}, time >= 40
    tested = {key: values[late] for key, values in table.items()} | {"y_pred": np.zeros(late.sum())}
    history = {key: values[~late] for key, values in table.items()}
    record = Story(tested, "", {"task": "forecast", "horizon": "all"}, history).record()
    assert (record.skill.outcome, record.skill.constant) == ("ties", 0)
