"""Costs and the recommended threshold, against plain NumPy and against reports made at that threshold."""

import numpy as np
import pytest
from arrays import Arrays
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import reporter
from reporter.config import Config
from reporter.dataset import Prediction
from reporter.errors import InputError
from reporter.metrics.analyses.decision.choices import shortest_between
from reporter.metrics.analyses.decision.threshold import deal_folds
from reporter.metrics.core.blocks import Blocks, Stretches
from reporter.options import Options
from reporter.pipeline import make_record
from reporter.record.provenance import Origin
from reporter.source import Source

ROWS = 1500
RANDOM = np.random.default_rng(1)
CHANCE = RANDOM.beta(1, 4, ROWS).round(2)
LEFT = (RANDOM.random(ROWS) < CHANCE).astype(int)
AMOUNT, WEIGHT = RANDOM.gamma(2, 40, ROWS).round(), RANDOM.integers(1, 4, ROWS)
PLAN = RANDOM.choice(["basic", "plus"], ROWS)
CHURN = {"y_true": LEFT, "y_prob": CHANCE, "amount": AMOUNT, "w": WEIGHT, "plan": PLAN}
STOCK = {"y_true": AMOUNT + 0.5, "y_pred": AMOUNT + RANDOM.normal(0, 9, ROWS), "margin": WEIGHT + 0.5}
PRICES = {"cost_miss": 90, "cost_false_alarm": 20}
CUTS = np.unique(CHANCE)


def report(table=CHURN, gates=(), champion=None, **options):
    sources = [Source(each, Origin(name=name)) for name, each in (("old", champion), ("new", table)) if each]
    return make_record("report", sources, Options.of(options), Config(sections={"gate": list(gates)}))


def row_costs(flagged, miss=90, alarm=20):
    return np.where(LEFT == 1, miss * ~flagged, alarm * flagged)


def test_the_cost_of_decisions_with_a_column_weights_slices_and_a_champion():
    old = CHANCE[::-1]
    record = report(champion=CHURN | {"y_prob": old}, cost_miss="amount", cost_false_alarm=20, weight="w", slice="plan")
    costs = row_costs(CHANCE >= 0.5, AMOUNT)
    assert (record.primary, record.primary_from, record.skill.metric) == ("cost", "costs", "cost")
    assert record.metrics["cost"].value == pytest.approx(np.average(costs, weights=WEIGHT))
    plus = record.slices["plan"]["plus"].metrics["cost"]
    assert plus.low < plus.value == pytest.approx(np.average(costs, weights=WEIGHT * (PLAN == "plus")))
    others = {"flag-none": CHANCE > 1, "flag-all": CHANCE >= 0, "champion": old >= 0.5}
    for policy in (*record.costs.policies, record.costs.champion):
        theirs = row_costs(others.pop(policy.kind), AMOUNT)
        assert policy.cost.value == pytest.approx(np.average(theirs, weights=WEIGHT))
        assert policy.saving.value == pytest.approx(np.average(theirs - costs, weights=WEIGHT))
    assert not others
    best = record.best_threshold
    assert best.savings["champion"].value == pytest.approx(
        record.costs.champion.cost.value - best.metrics["cost"].value
    )


def test_amounts_are_held_against_the_cheapest_constant():
    record = report(STOCK, cost_under="margin", cost_over=1)

    def cost(predicted):
        error = predicted - STOCK["y_true"]
        return np.mean(np.where(error > 0, error, -error * STOCK["margin"]))

    (constant,) = record.costs.policies
    assert record.metrics["cost"].value == pytest.approx(cost(STOCK["y_pred"]))
    assert constant.cost.value == record.skill.baseline_value == pytest.approx(min(map(cost, set(STOCK["y_true"]))))
    assert (record.skill.outcome, record.best_threshold) == ("beats", None)


def test_a_cost_column_is_no_group_and_no_prediction():
    record = report(
        CHURN | {"predicted_value": AMOUNT * (1 + 9 * LEFT)}, cost_miss="predicted_value", cost_false_alarm=1
    )
    assert record.data.columns["cost_miss"] == ["predicted_value"]
    # "amount", "w" and "plan".
    assert (record.diagnostics.groups.columns, record.data.skipped_columns) == (3, {})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (CHURN, {"cost_miss": 9}, "needs --cost-false-alarm"),
        (CHURN, {"cost_miss": -1, "cost_false_alarm": 1}, "cannot be -1"),
        (CHURN, {"cost_miss": "nan", "cost_false_alarm": 1}, "cannot be nan"),
        (CHURN, {"cost_miss": 0, "cost_false_alarm": 0}, "both 0"),
        (CHURN, {"cost_miss": "amont", "cost_false_alarm": 1}, "'amount'"),
        (CHURN | {"c": np.r_[1, -2, AMOUNT[2:]]}, PRICES | {"cost_miss": "c"}, "row 2: the cost is -2"),
        (CHURN | {"c": np.r_[1, np.nan, AMOUNT[2:]]}, PRICES | {"cost_miss": "c"}, "row 2: the cost is missing"),
        (CHURN, {"cost_over": 1, "cost_under": 1}, "is for amounts"),
        (STOCK, PRICES, "is for a binary task"),
        (STOCK, {"capacity": 0.1}, "is for a binary task"),
        (CHURN, {"capacity": 5}, "--capacity cannot be 5"),
        (CHURN, {"currency": "euro"}, "ISO 4217"),
        (CHURN, {"primary": "cost"}, "needs --cost-miss"),
        ({"y_true": ["a", "b", "c"], "y_pred": ["a", "c", "c"]}, PRICES, "multiclass"),
        ({"y_true": ["a", "b"], "y_pred": ["a", "a"]}, PRICES, "positive=.a."),
    ],
)
def test_bad_costs_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        reporter.evaluate(table, **options)


def test_costs_may_come_with_the_actuals_and_training_rows_need_none():
    ids, tested = np.arange(ROWS), np.arange(ROWS) % 3 > 0
    predictions = {"id": ids, "y_prob": CHANCE, "split": np.where(tested, "test", "train")}
    actuals = {"id": ids, "y_true": LEFT, "amount": [f"{each:.0f}" for each in AMOUNT]}
    result = reporter.evaluate(predictions, actuals=actuals, cost_miss="amount", cost_false_alarm=20)
    assert result.metrics["cost"].value == pytest.approx(row_costs(CHANCE >= 0.5, AMOUNT)[tested].mean())


def test_a_row_that_is_left_out_needs_no_cost():
    table = CHURN | {"y_prob": np.r_[np.nan, CHANCE[1:]], "amount": np.r_[np.nan, AMOUNT[1:]]}
    cost = report(table, cost_miss="amount", cost_false_alarm=20).metrics["cost"].value
    assert cost == pytest.approx(row_costs(CHANCE >= 0.5, AMOUNT)[1:].mean())


@pytest.mark.parametrize("capacity", [None, 0.1])
def test_the_cheapest_threshold_reproduces(capacity):
    record = report(**PRICES, capacity=capacity, weight="w")
    allowed = [cut for cut in CUTS if np.average(cut <= CHANCE, weights=WEIGHT) <= (capacity or 1)]
    best = record.best_threshold
    cheapest = min(np.average(row_costs(cut <= CHANCE), weights=WEIGHT) for cut in allowed)
    again = report(**PRICES, threshold=best.typed, weight="w").metrics
    assert best.on_these_rows.cost == pytest.approx(cheapest) == again["cost"].value
    assert (best.on_these_rows.found, best.on_these_rows.false_alarms) == (again["tp"].value, again["fp"].value)
    assert best.savings["in_use"].low > 0
    if capacity:
        at_random = capacity * row_costs(CHANCE >= 0) + (1 - capacity) * row_costs(CHANCE > 1)
        costs = {policy.kind: policy.cost.value for policy in record.costs.policies}
        assert costs.keys() == {"flag-none", "flag-at-random"}
        assert costs["flag-at-random"] == pytest.approx(np.average(at_random, weights=WEIGHT))


def test_a_capacity_alone_is_filled_by_scores_of_any_scale():
    scores = np.random.default_rng(0).normal(LEFT - 300, 1) * 1e-7
    best = report({"y_true": LEFT, "score": scores}, capacity=0.07).best_threshold
    assert np.count_nonzero(scores >= float(best.typed)) == best.on_these_rows.flagged == 105
    assert best.metrics["selection_rate"].value == pytest.approx(0.07)


def test_a_useless_model_gets_no_threshold():
    best = report({"y_true": LEFT, "y_prob": 1 - CHANCE}, cost_miss=2, cost_false_alarm=1).best_threshold
    assert (best.threshold, best.instead) == (None, "flag-none")


@pytest.mark.parametrize(
    "gates",
    [
        [{"metric": "recall", "min": 0.5}, {"metric": "precision", "min": 0.25}],
        [{"metric": "recall", "min": 0.6, "slices": "plan"}, {"metric": "recall", "class": 0, "min": 0.3}],
        [{"metric": "mcc", "min": 0.2}, {"metric": "fp", "max": 900, "judge": "value"}],
    ],
)
def test_the_range_is_where_the_gates_pass(gates):
    best = report(gates=gates, weight="w").best_threshold
    low, high = next(each for each in best.gates.ranges if each[0] <= best.threshold <= each[1])
    at = np.searchsorted(CUTS, [low, high])
    tried = [CUTS[at[0] - 1], low, high, CUTS[at[1] + 1]]
    verdicts = [report(gates=gates, weight="w", threshold=each).verdict for each in tried]
    assert [each == "pass" for each in verdicts] == [False, True, True, False]


def test_gates_that_no_threshold_meets_and_a_threshold_that_can_stay():
    gates = [{"metric": "recall", "min": 0.9}, {"metric": "precision", "min": 0.3}]
    best = report(gates=gates).best_threshold
    assert (best.threshold, best.instead, best.gates.ranges) == (None, "gates-unmet", [])
    assert best.gates.by_gate["recall"][-1][1] < best.gates.by_gate["precision"][0][0]
    assert report(gates=gates[1:]).best_threshold.threshold == 0.5
    assert report(gates=[{"metric": "roc_auc", "min": 0.6}]).best_threshold is None


def test_the_cheapest_threshold_yields_to_the_gates():
    gates = [{"metric": "precision", "min": 0.4}]
    best = report(gates=gates, **PRICES).best_threshold
    assert best.cheapest.threshold == report(**PRICES).best_threshold.threshold < best.threshold
    assert report(gates=gates, **PRICES, threshold=best.threshold).verdict == "pass"


def test_choices_and_the_decision_curve():
    thresholds = report().thresholds
    for recall, choice in zip((0.5, 0.75, 0.9), thresholds.choices, strict=True):
        flagged = choice.threshold <= CHANCE
        assert (choice.found, choice.false_alarms) == (LEFT[flagged].sum(), (1 - LEFT)[flagged].sum())
        assert recall <= choice.found / LEFT.sum() < recall + 0.05
    curve = thresholds.decision_curve.model
    assert curve.y == pytest.approx([np.mean((t <= CHANCE) * (LEFT - (1 - LEFT) * t / (1 - t))) for t in curve.x])
    assert report({"y_true": LEFT, "y_prob": CHANCE[::-1]}).thresholds.decision_curve.ahead is None


def priced(actual, score, **more):
    costs = np.array([[9.0], [1.0]]) * np.ones(len(actual))
    data = Arrays(actual, Prediction(score >= 2, score), labels=["0", "1"], positive="1", costs=costs, **more)
    return data.evaluate(cost_miss=9, cost_false_alarm=1)


def test_batches_change_nothing():
    whole, parts = (priced(LEFT, 4 * CHANCE, batch=size).best_threshold for size in (None, 211))
    assert parts.threshold == whole.threshold
    assert parts.savings["in_use"].low == pytest.approx(whole.savings["in_use"].low)


def test_the_promised_saving_is_unbiased_and_the_naive_one_is_not():
    def true_cost(threshold):
        return 0.9 * norm.cdf(threshold - 1) + 0.9 * norm.sf(threshold)

    errors = []
    for seed in range(50):
        random = np.random.default_rng(seed)
        actual = (random.random(200) < 0.1).astype(int)
        score = random.normal(actual)
        result = priced(actual, score)
        best, chosen = result.best_threshold, result.best_threshold.on_these_rows
        threshold = chosen.threshold if chosen.threshold is not None else -np.inf if chosen.flagged else np.inf
        # The error of a saving at a fixed threshold has a mean of zero. Taking it out leaves the effect of choosing.
        fixed = np.mean(np.where(actual, 9 * (score < 0.5), score >= 0.5))
        truth = result.metrics["cost"].value - fixed + true_cost(0.5) - true_cost(threshold)
        errors.append([best.savings["in_use"].value - truth, result.metrics["cost"].value - chosen.cost - truth])
    cross_fitted, naive = np.mean(errors, axis=0) / np.std(errors, axis=0) * np.sqrt(len(errors))
    assert abs(cross_fitted) < 2.5
    assert naive > 6


def test_folds_keep_series_and_neighbouring_times_together():
    stretches = Stretches.of(np.arange(20.0), 20)
    (in_time,) = deal_folds(Blocks("time", 20, 20, stretches), np.ones(20, bool))
    assert in_time.tolist() == np.repeat(range(10), 2).tolist()
    panel = deal_folds(Blocks("panel", 1000, 5000, stretches), np.ones(1000, bool)).reshape(-1, 50, 20)
    assert (panel == panel[..., :1]).all()
    assert len(np.unique(panel)) == 10


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_short_threshold_parts_two_scores(scores):
    assert scores[0] < shortest_between(*scores) <= scores[1]
