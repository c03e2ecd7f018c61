"""A name alone does not decide a role where the values contradict it or allow a second reading."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from reporter.data.schema.choices import drop_stale_options
from reporter.options import Options
from reporter.record.provenance import Origin
from reporter.source import Source

N = 600
RANDOM = np.random.default_rng(0)
Y = RANDOM.binomial(1, 0.3, N)
P = 1 / (1 + np.exp(-(2 * Y - 1.5 + RANDOM.normal(size=N))))
C, SURE = (P >= 0.5).astype(int), np.maximum(P, 1 - P)
OTHER = 1 / (1 + np.exp(-(np.log(P / (1 - P)) + RANDOM.normal(0, 0.3, N))))
REAL = RANDOM.normal(100, 20, N)
GUESS = REAL + RANDOM.normal(0, 5, N)
NOISE, COIN = RANDOM.normal(20, 5, N), RANDOM.binomial(1, 0.5, N)
SHARES = RANDOM.dirichlet([1, 1, 1], N)
THREE = np.array([RANDOM.choice(3, p=each) for each in SHARES])


def stored(table, **options):
    return Source(table, Origin(name="run"), stored=Options.of(options))


@pytest.mark.parametrize("name", ["win_probability", "score"])
def test_a_feature_above_a_half_is_no_confidence(read, name):
    assert read({"target": Y, name: RANDOM.uniform(0.5, 1, N), "prediction": C}).score is None


@pytest.mark.parametrize("name", ["probability", "confidence", "score", "prediction_score", "churn_probability"])
@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.7])
def test_a_confidence_under_any_threshold(read, name, threshold):
    decided = (threshold < P).astype(int)
    rows = read({"churn": Y, "churn_pred": decided, name: np.where(decided, P, 1 - P)})
    assert rows.score == pytest.approx(P.tolist())


@pytest.mark.parametrize("actual", ["true_label", "Actual"])
@pytest.mark.parametrize("spell", [str.lower, str.title])
def test_a_label_and_its_confidence(read, actual, spell):
    rows = read({"id": np.arange(N), actual: Y, spell("label"): C, spell("score"): SURE})
    assert (rows.actual, rows.predicted, rows.score) == (Y.tolist(), C.tolist(), pytest.approx(P.tolist()))


def test_a_confidence_is_not_read_without_its_class(read, refusal):
    assert "--predicted sentiment --score score" in refusal({"y_true": Y, "sentiment": C, "score": SURE})
    assert "the same labels" in refusal({"y_true": Y, "label": np.where(C, "POS", "NEG"), "score": SURE})
    assert "confidence" in refusal({"age": NOISE, "Label": C, "Score": SURE})
    table = {"true_label": THREE, "label": SHARES.argmax(axis=1), "score": SHARES.max(axis=1)}
    assert read(table).predicted == SHARES.argmax(axis=1).tolist()


@pytest.mark.parametrize("before", [{"Prediction": C}, {"flag": np.where(RANDOM.random(N) < 0.8, Y, 1 - Y)}])
def test_label_and_score_need_not_be_pycarets(read, before):
    rows = read(before | {"Label": Y, "Score": P})
    assert (rows.actual, rows.predicted, rows.score) == (Y.tolist(), C.tolist(), P.tolist())


@pytest.mark.parametrize(
    ("columns", "rival"),
    [
        ({"temp_forecast": NOISE, "output": GUESS}, "output"),
        ({"temp_forecast": NOISE, "lgbm": GUESS}, "lgbm"),
        ({"baseline_pred": GUESS + NOISE - 20, "model": GUESS}, "model"),
        ({"output": NOISE, "lgbm": GUESS}, "lgbm"),
    ],
)
def test_a_prediction_of_something_else_has_rivals(refusal, columns, rival):
    assert f"Choose one:\n  --predicted {rival}\n" in refusal({"y": REAL} | columns)


def test_features_are_no_rivals_of_a_model(read):
    features = {"last_year": GUESS + 1, "output": NOISE, "model": ["a", "b"] * (N // 2)}
    assert read({"y": REAL, "xgb_pred": GUESS} | features).predicted == GUESS.tolist()
    assert read({"y": REAL, "y_pred": NOISE} | features).predicted == NOISE.tolist()


@pytest.mark.parametrize("name", ["weather_forecast", "previous_prediction", "hat_size", "output"])
@pytest.mark.parametrize("values", [COIN, NOISE, np.where(COIN, "sun", "rain")])
@pytest.mark.parametrize("scores", [{"y_prob": P}, {"prob_0": 1 - P, "prob_1": P}])
def test_a_feature_is_not_the_decision(read, name, values, scores):
    rows = read({name: values, "y_true": Y} | scores)
    assert (rows.predicted, rows.score) == (C.tolist(), P.tolist())


def test_a_class_that_ignores_the_scores_needs_a_flag(read, refusal):
    table = {"y_true": Y, "y_pred": COIN, "y_prob": P}
    assert "--predicted '' --score y_prob" in refusal(table)
    assert read(table, predicted="", score="y_prob").predicted == C.tolist()
    assert read(table, predicted="y_pred", score="").score is None
    assert read(table, predicted="y_pred", score="y_prob").predicted == COIN.tolist()
    shares = {f"prob_{at}": each for at, each in enumerate(SHARES.T)}
    assert "one model" in refusal({"y_true": THREE, "y_pred": RANDOM.integers(0, 3, N)} | shares)


@pytest.mark.parametrize(
    ("table", "score"),
    [
        ({"rf_pred": C, "rf_prob": P}, "xgb_prob"),
        ({"rf_pred": C}, "xgb_prob"),
        ({"y_pred": C, "score": P}, "score_old"),
    ],
)
def test_a_chosen_score_takes_no_other_models_class(read, table, score):
    assert read({"y_true": Y, score: OTHER} | table, score=score).predicted == (OTHER >= 0.5).tolist()


def test_a_chosen_score_keeps_its_own_class(read):
    table = {"y_true": Y, "rf_pred": P > 0.3, "rf_prob": P, "xgb_prob": OTHER}
    assert read(table, score="rf_prob").predicted == (P > 0.3).tolist()


@pytest.mark.parametrize(
    ("table", "actual"),
    [
        ({"y": REAL, "y_pred": GUESS, "observed": COIN == 1}, "y"),
        ({"y": REAL, "y_pred": GUESS, "observed": GUESS + NOISE - 20}, "y"),
        ({"target": REAL, "y_pred": GUESS, "gold": NOISE}, "target"),
        ({"label": Y, "y_pred": C, "real": COIN}, "label"),
        ({"y": Y, "y_pred": C, "actual_category": COIN}, "y"),
        ({"class": COIN, "survived": Y, "probability": P}, "survived"),
        ({"real_estate": COIN, "default": Y, "prediction": C}, "default"),
    ],
)
def test_actuals_that_the_model_ignores_have_rivals(refusal, table, actual):
    assert f"Choose one:\n  --actual {actual}" in refusal(table)


@pytest.mark.parametrize("columns", [["q1", "q5", "q10", "q90"], ["p5", "p50", "p95"], ["lower_95", "upper_95"]])
def test_features_are_not_quantiles(read, columns):
    table = {"y_true": REAL, "y_pred": GUESS}
    assert not read(table | {name: NOISE + at for at, name in enumerate(columns)}).models[0].quantiles
    assert read(table | {"q10": GUESS - 6, "q90": GUESS + 6}).models[0].quantiles == (0.1, 0.9)


def test_nixtlas_doubtful_columns_are_neither_taken_nor_dropped(read, refusal):
    table = {"unique_id": ["a"] * N, "ds": np.arange(N), "y": REAL, "ETS": GUESS}
    for name, values in {"Price": NOISE, "ours": 2 * REAL}.items():
        assert f"--predicted {name}" in refusal(table | {"Naive": GUESS + 1, name: values}, comparing=True)
    assert read(table | {"price": NOISE, "promo": COIN}).predicted == GUESS.tolist()
    assert len(read(table | {"Naive": REAL[::-1]}, comparing=True).models) == 2


@pytest.mark.parametrize("form", [".pred_{}", "prob_{}", "{}_prob"])
@pytest.mark.parametrize("label", ["Class{}", "Class_{}", "class_{}"])
def test_classes_called_class(read, form, label):
    labels = np.array([label.format(at) for at in (1, 2, 3)])
    table = {"truth": labels[THREE]} | {form.format(name): each for name, each in zip(labels, SHARES.T, strict=True)}
    assert read(table).proba == SHARES.T.tolist()


def test_lists_of_labelled_probabilities(read):
    entries = [sorted([{"label": 1, "prob": p}, {"label": 0, "prob": 1 - p}], key=lambda e: e["prob"]) for p in P]
    table = {"label": Y, "predicted_label": C, "predicted_label_probs": entries}
    assert read(pl.DataFrame(table)).score == read(pd.DataFrame(table)).score == P.tolist()


@pytest.mark.parametrize("positive", [None, 1])
@pytest.mark.parametrize(
    ("roles", "scores", "cut"),
    [
        ({"score": "p", "threshold": 0.3}, P, 0.3),
        ({"score": "p"}, P.round(1), 0.5),
        ({"predicted": "p", "threshold": 0.7}, P.round(1), 0.7),
        ({"score": "p", "threshold": 0}, np.log(P / (1 - P)).round(), 0),
        ({"proba": {0: "q", 1: "p"}, "threshold": 0.3}, P.round(1), 0.3),
    ],
)
def test_the_other_positive_class_changes_no_decision(read, positive, roles, scores, cut):
    rows = read(stored({"y": Y, "p": scores, "q": 1 - scores}, actual="y", positive=positive, **roles), positive=0)
    assert rows.named("predicted") == np.where(scores >= cut, "1", "0").tolist()
    assert rows.score == pytest.approx((1 - scores if cut else -scores).tolist())
    assert rows.predicted == [score >= rows.reading.threshold for score in rows.score]


def test_a_stored_score_that_may_be_either_class(read, refusal):
    source = stored({"y": Y, "p": 1 - P}, actual="y", score="p")
    assert "--proba 0=p" in refusal(source, positive=0)
    assert read(source, positive=0, proba={0: "p"}).score == (1 - P).tolist()
    assert "--proba 0=y_pred" in refusal({"y": Y, "y_pred": P}, positive=0)


def test_what_describes_the_stored_actuals_goes_with_them(read):
    table = {"price": REAL, "pred": GUESS, "naive": GUESS + 1, "ln": np.log(REAL), "ln_pred": np.log(GUESS)}
    source = stored(table, actual="price", predicted="pred", benchmark="naive", unit="USD")
    assert read(source, actual="Price").reading.benchmark == "column"
    assert read(source, actual="ln", predicted="ln_pred").reading.benchmark is None
    assert drop_stale_options(Options(actual="ln"), source.stored).unit is None


def test_the_table_of_actuals_may_hold_the_split_weights_and_benchmark(read):
    predictions = {"id": [1, 2, 3, 4, 5], "y_pred": GUESS[:5]}
    actuals = {"id": [4, 3, 2, 1], "y_true": REAL[:4], "split": ["test", "train"] * 2, "w": [4, 3, 2, 1]}
    rows = read(predictions, actuals=actuals | {"b": NOISE[:4]}, weight="w", benchmark="b")
    assert (rows.row, rows.weight, rows.benchmark) == ([2, 4], [2, 4], [NOISE[2], NOISE[0]])
    assert (rows.reading.training_rows, rows.reading.left_out) == (2, {"unmatched": 1})
    assert read(predictions, predictions, actuals=actuals, comparing=True).row == [2, 4]
    assert read(predictions, actuals=actuals, split="").row == [1, 2, 3, 4]


MONTHS, WEEKS = pd.date_range("2019-01", periods=60, freq="MS"), pd.date_range("2019-01-07", periods=60, freq="7D")
QUARTERS = pd.date_range("2009-01", periods=60, freq="QS")


@pytest.mark.parametrize(
    ("name", "dates", "written"),
    [
        ("month", MONTHS, MONTHS.strftime("%Y%m").astype(int)),
        ("period", MONTHS, MONTHS.strftime("%Y%m")),
        ("month", MONTHS, MONTHS.strftime("%b-%y")),
        ("month", MONTHS, MONTHS.strftime("%YM%m")),
        ("week", WEEKS, WEEKS.strftime("%G-W%V")),
        ("week", WEEKS, WEEKS.strftime("%G%V").astype(int)),
        ("day", WEEKS, WEEKS.strftime("%Y%m%d").astype(int)),
        ("quarter", QUARTERS, QUARTERS.year * 10 + QUARTERS.quarter),
    ],
)
def test_periods_as_people_write_them(read, name, dates, written):
    table = {name: written.tolist(), "y": REAL[:60], "yhat": GUESS[:60]}
    assert read(table, task="forecast").time == [each.timestamp() for each in dates]


def test_periods_with_two_readings(refusal):
    table, days = {"y": REAL[:60], "yhat": GUESS[:60]}, pd.date_range("2019-01-01", periods=60)
    assert "a day or a year" in refusal(table | {"when": days.strftime("%b-%d").tolist()}, time="when")
    assert "years and weeks" in refusal(table | {"when": WEEKS.strftime("%G%V").tolist()}, time="when")


def test_calendar_numbers_that_contradict_the_order_of_rows(read, refusal):
    table = {"y": REAL[:60], "yhat": GUESS[:60]}
    panel = table | {"store": ["a", "b", "c"] * 20, "week": np.repeat(range(20), 3)}
    assert "--time week\n" in refusal(panel, task="forecast")
    assert read(panel, task="forecast", time="week").reading.series == 3
    assert read(panel, task="forecast", series="store").reading.series == 3
    assert read(table | {"year": RANDOM.permutation(60) + 1960}, task="forecast").reading.columns["time"] == ["year"]
    in_order = table | {"year": MONTHS.year.tolist(), "month": MONTHS.month.tolist()}
    assert read(in_order, task="forecast").reading.time_kind == "position"


@pytest.mark.parametrize("write", [lambda times: times, lambda times: times.astype(str)])
def test_slices_follow_local_days(read, write):
    times = pd.date_range("2020-01-01", periods=72, freq="h", tz="Asia/Tokyo")
    table = pd.DataFrame({"y": REAL[:72], "yhat": GUESS[:72], "d": write(times)})
    assert read(table, slice="d").groups("d") == times.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize("form", ["%.18e", "%.17g"])
def test_numpys_commented_header(read, tmp_path, form):
    np.savetxt(tmp_path / "t.csv", np.c_[REAL, GUESS], form, ",", header="y_true,y_pred")
    assert read(tmp_path / "t.csv").actual == REAL.tolist()


def test_months_may_go_round_in_one_series(read, refusal):
    table = {"y": REAL[:36], "yhat": GUESS[:36], "month_no": np.arange(36) % 12 + 1}
    assert read(table, season=12).reading.time_kind == "position"
    assert "--time month_no" in refusal(table | {"store": np.repeat(["a", "b", "c"], 12)}, season=12)


def test_a_threshold_for_each_group_needs_no_flag(read):
    decided = np.where(COIN, 0.2, 0.8) < P
    rows = read({"y_true": Y, "y_pred": decided, "y_prob": P})
    assert (rows.predicted, rows.score) == (decided.tolist(), P.tolist())


def test_the_values_outrank_the_names_of_scores(read, refusal):
    feature = RANDOM.random(N)
    assert read({"y_true": Y, "y_pred": C, "score": feature, "churn_probability": P}).score == P.tolist()
    assert read({"y_true": Y, "y_pred": C, "probability": feature, "y_score": P}).score == P.tolist()
    assert "--score churn_probability" in refusal({"y_true": Y, "score": feature, "churn_probability": P})
    assert "--predicted y_prob" in refusal({"y_true": Y, "y_pred": feature, "y_prob": P})
    assert "--predicted xgb_pred" in refusal({"y": REAL, "forecast": NOISE, "xgb_pred": GUESS})


def test_a_lone_confidence_is_not_a_score(read, refusal):
    assert "--score score" in refusal({"true_label": Y, "score": SURE})
    assert read({"true_label": Y, "probability": 0.5 + P / 2}).score == (0.5 + P / 2).tolist()
    table = {"true_label": Y, "label": P > 0.3, "score": np.where(P > 0.3, P, 1 - P)}
    assert read(table).score == read(table, score="score").score == pytest.approx(P.tolist())
    assert "--actual sentiment --predicted label" in refusal({"sentiment": Y, "label": C, "score": SURE})


def test_series_without_times_are_not_run_together(read, refusal):
    levels = np.tile([0, 1_000, 5_000], N // 3)
    table = {"y": REAL + levels, "yhat": GUESS + levels, "store": ["a", "b", "c"] * (N // 3)}
    assert "--series store" in refusal(table, task="forecast")
    assert read(table, task="forecast", series="store").reading.series == 3
    assert read(table, task="forecast", series="").reading.series is None
