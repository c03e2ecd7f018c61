"""Weak groups, drift, overfitting and worse slices: a failure is a warning, and what is only harder is not."""

import tracemalloc
from functools import reduce
from operator import or_

import numpy as np
import pytest
from arrays import Arrays, binary, rmse
from narrative.test_wording import assert_well_formed
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import reporter
from reporter.dataset import Prediction
from reporter.metrics.analyses import slices
from reporter.record import encode

ROWS = 4000
_random = np.random.default_rng(0)
X, E, F = _random.normal(size=(3, ROWS))
U = _random.random(ROWS)
REGION = _random.choice(["north", "south", "east", "west", "isles"], ROWS)
ISLES = REGION == "isles"
TIME = np.arange(ROWS)
LATE, EARLY = TIME >= ROWS - ROWS // 3, TIME < ROWS // 3
MEAN = 100 + 20 * X
Y = MEAN + 8 * E
CHANCE = expit(2 * X)
LABEL = (U < CHANCE).astype(int)
THREE = np.exp(2 * np.array([X, F, -X])) / np.exp(2 * np.array([X, F, -X])).sum(axis=0)
ANIMAL = np.array(["cat", "dog", "fox"])
KIND = ANIMAL[(THREE.cumsum(axis=0)[:-1] < U).sum(axis=0)]


def found(code, table, **options):
    """The record, and the severity of that finding, if any."""
    record = reporter.evaluate(table, **options).record
    assert_well_formed(record)
    assert b"separately" not in encode(record)
    return record, next((each.severity for each in record.findings if each.code == code), None)


def amounts(actual, predicted):
    return {"y_true": actual, "y_pred": predicted}


def risks(chance, score):
    return {"y_true": (chance > U).astype(int), "y_score": score}


def animals(proba):
    return {"y_true": KIND} | {f"proba_{name}": each for name, each in zip(ANIMAL, proba, strict=True)}


def mixed_up(values, where=ISLES):
    return np.where(where, values[..., ::-1], values)


def by_region(ours, theirs):
    return np.where(ISLES, ours, theirs)


FAILED = {
    "a fifth too low": ("total", amounts(MEAN * np.exp(E / 2), MEAN * 1.13 * by_region(0.8, 1))),
    "shifted, around zero": ("total", amounts(Y - 100, MEAN - 100 + 8 * ISLES)),
    "in the wrong unit": ("total", amounts(Y, MEAN * by_region(100, 1))),
    "risks too low": ("total", risks(CHANCE, CHANCE * by_region(0.7, 1))),
    "amounts mixed up": ("skill", amounts(Y, mixed_up(MEAN))),
    "risks mixed up": ("skill", risks(CHANCE, mixed_up(CHANCE))),
    "plain scores mixed up": ("skill", risks(CHANCE, mixed_up(X))),
    "answers mixed up": ("skill", amounts(LABEL, mixed_up(X > 0).astype(int))),
    "three answers mixed up": ("skill", amounts(KIND, mixed_up(ANIMAL[THREE.argmax(axis=0)]))),
    "three probabilities mixed up": ("total", animals(mixed_up(THREE))),
    "a noisy input": ("errors", amounts(Y, MEAN + 12 * F * ISLES)),
    "a default in place of an input": ("errors", amounts(MEAN + 4 * E, by_region(100, MEAN))),
    "behind the benchmark": ("benchmark", amounts(Y, MEAN) | {"old": Y + F * by_region(4, 12)}),
}
HARDER = {
    "larger values": amounts(Y * by_region(10, 1), MEAN * by_region(10, 1)),
    "larger values, noisy everywhere": amounts(*(each * by_region(10, 1) for each in (MEAN, MEAN * np.exp(F / 4)))),
    "more noise": amounts(MEAN + 8 * E * by_region(3, 1), MEAN),
    "most of the defaults": risks(*[expit(X + by_region(0, -4))] * 2),
    "a narrow range of risks": risks(*[expit(X * by_region(0.1, 2))] * 2),
    "a narrow range of amounts": amounts(100 + X * by_region(1, 20) + 8 * E, 100 + X * by_region(1, 20)),
}


@pytest.mark.parametrize("name", FAILED)
def test_a_group_that_the_model_fails_is_a_warning(name):
    kind, table = FAILED[name]
    options = {"benchmark": "old"} if "old" in table else {}
    record, severity = found("weak-slice", table | {"region": REGION, "other": TIME % 7}, **options)
    assert severity == "warning"
    assert [(each.where, each.kind) for each in record.diagnostics.groups.weak] == [({"region": "isles"}, kind)]


@pytest.mark.parametrize("name", ["a fifth too low", "risks mixed up", "three answers mixed up", "a noisy input"])
def test_a_group_is_described_alike_among_many_columns(name):
    table = FAILED[name][1]
    others = [{f"x{at}": np.random.default_rng(at).integers(2 + at % 9, size=ROWS)} for at in range(50)]
    wide = reduce(or_, [table, *others[:31], {"region": REGION}, *others[31:]])
    (alone,), (among,) = (found("", each)[0].diagnostics.groups.weak for each in (table | {"region": REGION}, wide))
    assert among.p_value >= alone.p_value
    assert among.where == alone.where == {"region": "isles"}
    fields = [each for each in alone.__struct_fields__ if each not in ("where", "p_value")]
    assert [getattr(among, each) for each in fields] == pytest.approx([getattr(alone, each) for each in fields])


def test_rows_that_several_columns_mark_are_named_once_by_the_first():
    marks = {"by_boat": ISLES, "region": REGION, "postage": np.where(ISLES, None, "flat").tolist()}
    record, _ = found("weak-slice", FAILED["amounts mixed up"][1] | marks)
    assert [each.where for each in record.diagnostics.groups.weak] == [{"by_boat": "True"}]


@pytest.mark.parametrize("declared", [{}, {"slice": "region"}])
@pytest.mark.parametrize("name", HARDER)
def test_a_group_that_is_only_harder_is_no_concern(name, declared):
    assert found("weak-slice", HARDER[name] | {"region": REGION}, **declared)[1] != "warning"


@pytest.mark.parametrize(("declared", "expected"), [({}, "caution"), ({"slice": "region"}, "warning")])
def test_lost_skill_that_costs_little_is_a_caution_unless_the_group_was_declared(declared, expected):
    actual, predicted = 100 + X * by_region(0, 20) + 8 * E, 100 + X * by_region(1.8, 20)
    record, severity = found("weak-slice", amounts(actual, predicted) | {"region": REGION}, **declared)
    (group,) = record.diagnostics.groups.weak
    assert (severity, group.kind) == (expected, "skill")
    mended = np.where(ISLES, actual[ISLES].mean(), predicted)
    avoidable = 1 - sk.mean_squared_error(actual, mended) / sk.mean_squared_error(actual, predicted)
    assert group.avoidable == (None if declared else pytest.approx(avoidable))


def test_a_total_is_told_with_its_own_numbers():
    table, weight = FAILED["a fifth too low"][1], 0.5 + U
    record, _ = found("weak-slice", table | {"region": REGION, "w": weight}, weight="w")
    (group,) = record.diagnostics.groups.weak
    means = [np.average(each[ISLES], weights=weight[ISLES]) for each in table.values()]
    assert [group.actual, group.predicted] == pytest.approx(means)
    assert f"{1 - means[1] / means[0]:.0%} too low" in next(
        each.text for each in record.findings if each.code == "weak-slice"
    )


def test_a_model_of_the_median_may_miss_the_total_of_a_skewed_group():
    table = amounts(MEAN * np.exp(E * by_region(1, 0.1)), MEAN) | {"region": REGION}
    kinds = {
        loss: [each.kind for each in reporter.evaluate(table, loss=loss).record.diagnostics.groups.weak]
        for loss in ("mse", "mae")
    }
    assert kinds == {"mse": ["total"], "mae": ["errors"]}


@pytest.mark.parametrize(("primary", "oracle"), [("rmse", rmse), ("mae", sk.mean_absolute_error)])
def test_larger_errors_are_told_by_the_primary_metric(primary, oracle):
    table = HARDER["more noise"]
    record, severity = found("weak-slice", table | {"region": REGION}, primary=primary)
    (group,) = record.diagnostics.groups.weak
    assert (severity, group.metric) == ("caution", primary)
    assert [group.value, group.others] == pytest.approx(
        [oracle(table["y_true"][at], MEAN[at]) for at in (ISLES, ~ISLES)]
    )


def test_nearly_all_rows_are_no_group():
    rare = U < 0.02
    record, _ = found("weak-slice", amounts(MEAN + 8 * E * ~rare, MEAN) | {"rare": rare}, slice="rare")
    assert not record.diagnostics.groups.weak


@pytest.mark.parametrize("given", [False, True])
def test_a_declared_group_counts_in_one_kind_of_error_wherever_the_cut_was_made(given):
    chance = expit(X + by_region(1, -1))
    cut = {"y_pred": (chance >= 0.5).astype(int)} if given else {}
    record, severity = found("weak-slice", risks(chance, chance) | cut | {"region": REGION}, slice="region")
    assert (severity, record.diagnostics.groups.weak[0].metric) == ("caution", "fpr")
    # Nothing says that deciles have foreseen it.
    deciles = risks(chance, np.ceil(10 * chance)) | {"region": REGION}
    assert found("weak-slice", deciles, slice="region", threshold=6)[1] == "warning"


def test_a_weak_pair_leads():
    rng = np.random.default_rng(1)
    groups = {f"x{each}": rng.integers(4, size=ROWS) for each in range(20)}
    planted = (groups["x3"] == 0) & (groups["x17"] == 2)
    result = Arrays(Y, Prediction(MEAN - 25 * planted), groups=groups, kind="candidate", batch=900).evaluate()
    assert result.diagnostics.groups.weak[0].where == {"x3": "0", "x17": "2"}
    assert [group.rows for name, table in result.slices.items() if " & " in name for group in table.values()] == [
        planted.sum()
    ]


@pytest.mark.parametrize("skewed", [False, True])
def test_chance_rarely_makes_a_weak_group(skewed):
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        groups = {f"x{count}": rng.integers(count, size=ROWS) for count in (2, 4, 10, 60)}
        actual, prediction, more = binary(seed + 100, ROWS)
        if skewed:
            actual, prediction, more = MEAN * rng.lognormal(-1.125, 1.5, ROWS), Prediction(MEAN), {}
        alarms += bool(
            Arrays(actual, prediction, groups=groups, kind="candidate", **more).evaluate().diagnostics.groups.weak
        )
    assert alarms <= 1


def test_the_record_names_no_other_value_of_a_searched_column():
    shop = np.array([f"shop-{each:02}" for each in TIME % 40])
    record, _ = found("weak-slice", amounts(Y, MEAN - 30 * (shop == "shop-07")) | {"shop": shop})
    assert {name for name in set(shop) if name.encode() in encode(record)} == {"shop-07"}


def test_many_classes_in_many_slices_are_measured_in_turns(monkeypatch):
    actual, groups = TIME % 100, {"g": TIME // 100}
    data = Arrays(
        actual, Prediction(np.where(U < 0.8, actual, 0)), labels=[f"c{each}" for each in range(100)], groups=groups
    )
    results, peaks = [], []
    for most in (10**9, 40_000):
        monkeypatch.setattr(slices, "_MOST_SUMS", most)
        tracemalloc.start()
        results.append(data.evaluate().slices)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert results[0] == results[1]
    assert peaks[1] < 0.8 * peaks[0]


def test_a_ranking_that_decays_is_found_though_the_errors_at_the_cut_do_not_change():
    chance = expit(1.5 * X - 3.5)
    table = risks(chance, mixed_up(chance, np.abs(F) < 3 * TIME / ROWS - 1))
    record, severity = found("error-drifts", table | {"t": TIME}, time="t")
    drift = record.diagnostics.drift
    assert (severity, drift.metric) == ("warning", "roc_auc")
    expected = [sk.roc_auc_score(table["y_true"][at], table["y_score"][at]) for at in (LATE, EARLY)]
    assert [drift.value, drift.others] == pytest.approx(expected)


_GROWTH = 1 + 2 * TIME / ROWS
_WEAK = 100 + 3 * X
OVER_TIME = {
    "steady": (None, "regression", amounts(Y, MEAN)),
    "growing errors": ("warning", "regression", amounts(Y, MEAN + 8 * F * (_GROWTH - 1))),
    "a weak model's skill lost": ("warning", "regression", amounts(_WEAK + 8 * E, mixed_up(_WEAK, LATE))),
    "rising levels": (None, "forecast", amounts(Y * _GROWTH, MEAN * _GROWTH)),
    "a stormy season": ("caution", "forecast", amounts(100 + 8 * E * _GROWTH, 100 + 0.1 * F)),
    "a rising base rate": (None, "binary", risks(*[expit(X - 5 + _GROWTH)] * 2)),
}


@pytest.mark.parametrize("name", OVER_TIME)
def test_drift(name):
    severity, task, table = OVER_TIME[name]
    assert found("error-drifts", table | {"t": TIME}, time="t", task=task)[1] == severity


def test_a_few_monthly_cohorts_are_still_tested():
    table = risks(CHANCE, mixed_up(CHANCE, LATE) * by_region(0.6, 1)) | {"month": TIME * 6 // ROWS, "region": REGION}
    record, severity = found("error-drifts", table, time="month")
    assert (severity, record.uncertainty.period_only) == ("warning", True)
    assert record.diagnostics.groups.weak[0].where == {"region": "isles"}


def test_growth_with_the_horizon_is_not_drift():
    cutoff, horizon = np.divmod(TIME, 20)
    kept = (cutoff > 100) | (horizon < 5)
    cutoff, horizon = cutoff[kept].astype(float), horizon[kept] + 1
    data = Arrays(
        MEAN[kept], Prediction(MEAN[kept] + E[kept] * horizon), time=cutoff + horizon, cutoff=cutoff, horizon=horizon
    )
    assert data.evaluate().diagnostics.drift.p_value > 0.05


@pytest.mark.parametrize(
    ("learner", "severity"),
    [(RandomForestRegressor(40, max_features=2, random_state=0), "caution"), (DecisionTreeRegressor(), "warning")],
)
def test_a_close_fit_is_a_warning_only_where_it_does_harm(learner, severity):
    inputs, train = np.column_stack([X, F, U]), TIME % 4 == 0
    predicted = learner.fit(inputs[train], Y[train]).predict(inputs)
    record, said = found("overfit", amounts(Y, predicted) | {"s": np.where(train, "train", "test")}, split="s")
    assert said == severity
    offset, actual = (each[~train] - Y[~train].mean() for each in (predicted, Y))
    slope, overreach = offset @ actual / (offset @ offset), record.diagnostics.training.overreach
    assert overreach.slope == pytest.approx(slope)
    shrunk = np.square(actual - min(slope, 1) * offset).sum() / np.square(actual - offset).sum()
    assert overreach.share == pytest.approx(1 - shrunk)


def test_probabilities_that_learnt_noise_are_overfit():
    train = TIME % 2 == 0
    sharp = THREE * np.exp(
        np.random.default_rng(2).normal(size=THREE.shape) * 2 + 6 * train * (ANIMAL[:, None] == KIND)
    )
    table = animals(sharp / sharp.sum(axis=0)) | {"s": np.where(train, "train", "test")}
    assert found("overfit", table, split="s")[1] == "warning"


def test_a_worse_slice_is_judged_by_the_primary_metric():
    chance = expit(1.5 * X - 5)
    chance, label = np.minimum(4 * chance, 0.49), (4 * chance > U).astype(int)
    table = {"y_true": label, "old": chance, "new": mixed_up(chance), "region": REGION}
    (worse,) = reporter.compare(table, score=["old", "new"]).record.comparison.worse_slices
    assert (worse.value, worse.metric) == ("isles", "roc_auc")
    expected = [sk.roc_auc_score(label[ISLES], table[name][ISLES]) for name in ("old", "new")]
    assert [worse.reference_value, worse.model_value] == pytest.approx(expected)
