"""Advice follows what the user has stated, and no conclusion rests on a threshold or a few huge values alone."""

import numpy as np
import pandas as pd
import pytest
from narrative.stories import MEAN, E, Y, finding, labels, models, numbers, scores
from narrative.test_fixable import concerns, record
from scipy import special, stats
from sklearn import metrics as sk

import reporter

_random = np.random.default_rng(1)
N = 6000
Z, NOISE = _random.normal(size=(2, N))
RISK = special.expit(3 * Z - 6)
EVENT = (_random.random(N) < RISK).astype(int)
BALANCED = special.expit(3 * Z - 3)
MEDIAN = np.exp(4 + 0.4 * Z)
AMOUNT = MEDIAN * np.exp(1.6 * NOISE)
AVERAGE = MEDIAN * np.exp(1.6**2 / 2)
COSTS = {"cost_miss": 20, "cost_false_alarm": 1}


def advice(made, code):
    return finding(made, code).wording["en"].advice


def test_a_gain_that_huge_values_hide_is_shown_by_the_deviance():
    actual, fitted = np.exp(2.72 + 0.8 * Z + 1.6 * NOISE), np.exp(4 + 0.8 * Z + 0.3 * Z[::-1])
    constant = np.full(N, actual.mean())
    assert stats.ttest_rel((actual - fitted) ** 2, (actual - constant) ** 2).pvalue > 0.05
    made = record(numbers(actual, fitted))
    assert (made.primary, made.skill.metric, made.skill.outcome) == ("rmse", "poisson_deviance", "beats")
    assert made.skill.baseline_value == pytest.approx(sk.mean_poisson_deviance(actual, constant))
    assert record(numbers(actual, fitted, primary="rmse")).skill.outcome == "ties"
    assert record(numbers(actual, np.roll(fitted, 1))).skill.outcome != "beats"


def test_an_unproven_gain_asks_for_more_rows():
    made = record(numbers(Y[:40], Y[:40].mean() + 0.5 * (Y[:40] - 100) + 12 * E[40:80]))
    assert made.skill.outcome == "ties"
    assert advice(made, "barely-beats-mean").startswith("Test on more")
    assert {each.severity for each in made.findings if each.code == "barely-beats-mean"} == {"caution"}


def test_a_log_model_is_told_of_its_level_and_not_of_outliers():
    assert sk.r2_score(AMOUNT, MEDIAN) < 0 < sk.explained_variance_score(AMOUNT, MEDIAN)
    assert "the predictions run low" in advice(record(numbers(AMOUNT, MEDIAN)), "worse-than-mean")


def test_a_model_that_is_too_low_is_not_offered_for_its_mae():
    made = record(models(AMOUNT, "", options={"task": "regression"}, mean=AVERAGE, log=MEDIAN))
    leader = finding(made, "trade-off").merged_into or "trade-off"
    assert f"{1 - MEDIAN.sum() / AMOUNT.sum():.0%} too low" in advice(made, leader)


def test_no_group_is_blamed_for_a_wrong_scale():
    size = np.where(Z > 1, "large", "small")
    made = record(numbers(MEDIAN * np.exp(0.2 * NOISE), np.log(MEDIAN), columns={"size": size}, slice="size"))
    assert "total" not in {group.kind for group in made.diagnostics.groups.weak}


@pytest.mark.parametrize(("under", "over"), [(1, 9), (9, 1)])
def test_amounts_are_to_lean_as_their_costs_ask(under, over):
    level, costs = under / (under + over), {"cost_under": under, "cost_over": over}
    cheapest = MEAN + 5 * stats.norm.ppf(level)
    assert sk.mean_pinball_loss(Y, cheapest, alpha=level) < 0.6 * sk.mean_pinball_loss(Y, MEAN, alpha=level)
    assert not concerns(numbers(Y, cheapest, **costs))
    assert concerns(numbers(Y, MEAN, **costs)) == {"ignores-costs"}
    assert {"bias", "ignores-costs"} <= concerns(numbers(Y, 2 * MEAN - cheapest, **costs))


@pytest.mark.parametrize("threshold", [0.05, 0.2, 0.5])
def test_stated_costs_are_not_asked_for_again(threshold):
    made = record(scores(EVENT, RISK, threshold=threshold, **COSTS))
    assert not [each.code for each in made.findings if "a miss" in each.wording["en"].advice]
    assert not finding(made, "false-alarms")


def test_no_other_threshold_is_advised_where_none_helps():
    made = record(scores(EVENT, special.expit(Z + 3 * NOISE), cost_miss=1, cost_false_alarm=100))
    assert made.best_threshold.instead == "flag-none"
    assert "no threshold is expected" in advice(made, "worse-than-constant")


def test_a_full_capacity_is_not_told_to_flag_more():
    made = record(scores(EVENT, RISK, capacity=0.01, threshold=float(np.quantile(RISK, 0.99))))
    assert "more capacity" in advice(made, "misses-positives")


def test_class_weighted_labels_are_neither_flattered_nor_failing_their_risky_group():
    flagged = (BALANCED > 0.5).astype(int)
    assert sk.balanced_accuracy_score(EVENT, flagged) > sk.accuracy_score(EVENT, flagged) - 0.05
    story = labels(EVENT, flagged, columns={"band": np.where(Z > 0.8, "high", "low")})
    assert not concerns(story)
    assert finding(record(story), "weak-slice").severity == "caution"
    assert not finding(record(story), "accuracy-paradox")


@pytest.mark.parametrize(("noise", "severity", "recommended"), [(2, "warning", None), (0, "caution", "weighted")])
def test_a_lead_in_cost_can_be_the_threshold_s(noise, severity, recommended):
    weighted = special.expit(3 * Z - 3 + noise * NOISE)
    made = record(models(EVENT, "", "score", options=COSTS, plain=RISK, weighted=weighted))
    assert made.comparison.ranking[0] == "weighted"
    assert (finding(made, "lead-from-threshold").severity, made.recommended) == (severity, recommended)


def test_a_better_model_keeps_its_lead_whatever_the_thresholds():
    made = record(models(EVENT, "", "score", options=COSTS, noisy=special.expit(3 * Z - 6 + 2 * NOISE), sound=BALANCED))
    assert (finding(made, "lead-from-threshold"), made.recommended) == (None, "sound")


def test_a_chosen_metric_without_a_value_is_a_warning():
    certain = np.where(np.arange(N) == EVENT.argmax(), 0, RISK)
    assert "primary-undefined" in concerns(scores(EVENT, certain, primary="log_loss"))
    assert "primary-undefined" not in concerns(scores(EVENT, certain))


def test_decay_is_not_taken_for_too_few_rows():
    day = np.arange(N) // 20
    actual = (np.where(day < 150, 3 * Z, 3 * Z[::-1]) + NOISE > 0).astype(int)
    story = scores(actual, Z, columns={"day": day}, time="day")
    assert concerns(story) == {"error-drifts"}


@pytest.mark.parametrize(
    ("kept", "severity"), [((EVENT == 0) | (RISK > 0.2), "warning"), (NOISE < 1, "caution"), (NOISE > 1, None)]
)
def test_actuals_that_no_prediction_joins_are_missed(kept, severity):
    table = pd.DataFrame({"id": np.arange(N), "y_true": EVENT, "y_score": RISK})
    made = reporter.evaluate(table[kept][["id", "y_score"]], actuals=table[["id", "y_true"]], id="id").record
    found = finding(made, "actuals-unpredicted")
    assert (found and found.severity) == severity
    if severity == "warning":
        assert made.data.unmatched_actuals.stakes[0].share == pytest.approx(1 - kept[EVENT == 1].mean())
        assert "may flatter" in made.summary["en"].headline
