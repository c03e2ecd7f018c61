"""Which findings are made, how they merge, and that their numbers are the table's."""

import numpy as np
import pytest
from arrays import rmse
from narrative.stories import AT, MEAN, SOUND, SPIKED, STORIES, E, F, Y, finding, labels, models, numbers, told, with_
from sklearn import metrics as sk

from reporter.config import Config
from reporter.narrative import load_rulebook
from reporter.narrative.engine import RANK
from reporter.record import decode, encode


def codes(record, *severities):
    return {each.code for each in record.findings if each.severity in severities}


@pytest.mark.parametrize("name", STORIES)
def test_story(name):
    record = told(name)
    made = {text for each in record.findings for text in (each.code, f"{each.code}:{each.severity}")}
    assert set(STORIES[name].finds.split()) <= made
    ranks = [RANK[each.severity] for each in record.findings]
    assert ranks == sorted(ranks, reverse=True)
    for each in record.findings:
        if each.merged_into:
            leader = finding(record, each.merged_into)
            assert leader.merged_into is None
            assert RANK[leader.severity] >= RANK[each.severity]
            assert set(each.metrics) <= set(leader.metrics)
    fired = {check.code for check in record.checks if check.outcome == "fired"}
    assert fired == {each.code for each in record.findings if each.layer is None}
    assert decode(encode(record), name).findings == record.findings


def test_every_rule_has_a_story():
    # These need a run or a second period, and are in tests/workflows.
    of_runs = {"trained-too-long", "stopped-too-early", "best-of-many"}
    of_runs |= {"worse-than-reference", "input-shift", "base-rate-shift", "partial-overlap"}
    found = {each.code for name in STORIES for each in told(name).findings}
    # Those about several targets are in test_target_stories.py.
    assert found | of_runs == {
        code for code, rule in load_rulebook(Config(), "en").rules.items() if rule.path.stem != "targets"
    }


@pytest.mark.parametrize(
    "name", ["sound", "forecast", "probabilities", "plain scores", "three classes", "clear winner"]
)
def test_sound_models_raise_no_concern(name):
    assert not codes(told(name), "warning", "critical")


@pytest.mark.parametrize("name", STORIES)
def test_each_layer_with_a_value_has_a_reading(name):
    record = told(name)
    layers = {record.glossary[key].layer for key, measure in record.metrics.items() if measure.value is not None}
    if record.data.positive is not None:  # the review shows no averages over two classes
        layers.discard("averages")
    # PSI is read in the reference period's own section.
    assert layers - {"stability"} <= {each.layer for each in record.findings}


def test_checks_tell_passed_from_not_applicable_and_keep_the_evidence():
    checks = {check.code: check for check in told("sound").checks}
    assert checks["heavy-tail"].outcome == "passed"
    ratio = rmse(Y, MEAN) / sk.mean_absolute_error(Y, MEAN)
    assert checks["heavy-tail"].evidence == {"ratio": pytest.approx(ratio)}
    assert checks["heavy-tail"].thresholds["min_ratio"] == 1.6
    assert checks["interval-miscovers"].outcome == "not-applicable"
    assert "accuracy-paradox" not in checks


def test_the_leader_tells_the_merged_story():
    record = told("doubled")
    assert [each.code for each in record.findings if not each.merged_into and not each.layer] == ["worse-than-mean"]
    text = finding(record, "worse-than-mean").text
    assert f"correlation {np.corrcoef(Y, MEAN)[0, 1]:.3f}" in text
    assert f"{np.mean(2 * MEAN - Y):.1f} kg too high" in text


def test_an_outlier_is_named_with_the_rmse_of_the_rest():
    text = finding(told("one spike"), "outlier-dominates").text
    assert f"to {rmse(SPIKED[AT != 7], MEAN[AT != 7]):.2f} kg" in text
    assert "in row 8" in text


def test_misses_are_counted():
    record = labels([1] * 300 + [0] * 830, [1] * 200 + [0] * 100 + [1] * 30 + [0] * 800).record()
    wording = finding(record, "misses-positives").wording["en"]
    assert wording.plain == "The model misses 1 in 3 of the positive cases."
    assert "misses 100 " in wording.text and "30 false alarms" in wording.text
    assert not finding(record, "accuracy-paradox")


def test_a_claim_needs_both_evidence_and_size():
    many = np.random.default_rng(1).normal(size=(2, 40_000))
    slight = numbers(100 + 20 * many[0] + many[1], 100.05 + 20 * many[0]).record()
    assert slight.diagnostics.errors.bias_p_value < 1e-6
    assert not finding(slight, "bias")
    unproven = numbers(Y[:30], MEAN[:30] + 5 * E[:30].mean() + 1.5).record()
    assert unproven.metrics["me"].value > 0.25 * unproven.metrics["mae"].value
    assert not finding(unproven, "bias")


def test_opposite_biases_make_no_winner():
    record = models(Y, "", options={"primary": "me"}, high=MEAN + 3, low=MEAN - 3 + F).record()
    assert record.differences["low"]["me"].p_value < 0.001
    assert "cannot tell" in record.summary["en"].headline


def test_a_group_of_missing_values_is_called_so():
    story = STORIES["weak region"]
    regions = [None if each == "north" else each for each in story.table["region"].tolist()]
    assert (
        "Where region is missing (75 rows)"
        in finding(with_(story, table=story.table | {"region": regions}).record(), "weak-slice").text
    )


def test_a_group_with_larger_values_is_not_weak():
    size = np.where(AT % 4, 1, 10)
    assert not finding(numbers(Y * size, MEAN * size, columns={"store": AT % 4}, slice="store").record(), "weak-slice")


@pytest.mark.parametrize("scale", [1e-9, 1e12])
@pytest.mark.parametrize("name", ["biased", "one spike", "weak region", "near zero", "timid"])
def test_the_unit_changes_no_finding(name, scale):
    story = STORIES[name]
    scaled = with_(story, table=story.table | {key: story.table[key] * scale for key in ("y_true", "y_pred")}).record()
    assert [(f.code, f.severity) for f in scaled.findings] == [(f.code, f.severity) for f in told(name).findings]


RMSE, MAPE = float(rmse(Y, MEAN)), float(sk.mean_absolute_percentage_error(Y, MEAN))


@pytest.mark.parametrize(
    ("logged", "severity"),
    [
        ({"test_rmse": RMSE}, None),
        ({"test_rmse": round(RMSE, 1)}, None),
        ({"test_mape": MAPE, "holdout/MAPE": 100 * MAPE}, None),
        ({"test_neg_root_mean_squared_error": -RMSE}, None),
        ({"mean_squared_error_X_test": RMSE}, None),  # squared=False, in older scikit-learn
        ({"train_rmse": 1, "val_rmse": 1, "training_mean_absolute_error": 1, "cv_rmse_std": 1, "test_loss": 1}, None),
        ({"rmse": 1, "test_rmse": RMSE}, None),
        ({"mae": 1, "val_mae": 2}, None),
        ({"rmse": 1}, "caution"),
        ({"test_rmse": 0.95 * RMSE}, "warning"),
        ({"r2_score_X_test": 0.9}, "warning"),
        ({"Test/MAE": 0}, "warning"),
    ],
)
def test_logged_metrics(logged, severity):
    found = finding(with_(SOUND, origin={"logged_metrics": logged}).record(), "logged-metric-differs")
    assert (found and found.severity) == severity


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_a_logged_f1_may_be_any_average_or_a_percentage(average):
    story = STORIES["confused"]
    f1 = float(sk.f1_score(story.table["y_true"], story.table["y_pred"], average=average))
    record = with_(story, origin={"logged_metrics": {"test_f1": f1, "f1_score_test": round(100 * f1, 1)}}).record()
    assert next(check.outcome for check in record.checks if check.code == "logged-metric-differs") == "passed"


@pytest.mark.parametrize(
    ("parameters", "aims_at"),
    [
        ({"objective": "reg:absoluteerror"}, "median"),
        ({"model__loss": "absolute_error", "model__criterion": "friedman_mse"}, "median"),
        ({"loss_function": "RMSE"}, "mean"),
        ({"criterion": "MSELoss()"}, "mean"),
        ({"loss": "huber", "criterion": "friedman_mse"}, None),
        ({"objective": "reg:squaredlogerror"}, None),
        ({"a__loss": "l1", "b__loss": "l2"}, None),
    ],
)
def test_the_loss_is_read_from_the_parameters(parameters, aims_at):
    record = with_(SOUND, origin={"parameters": parameters}).record()
    assert (
        next(each for each in record.checks if each.code == "loss-metric-mismatch").evidence.get("aims_at") == aims_at
    )
