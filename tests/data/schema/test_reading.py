"""Names in several languages, keys of several columns, and tables that are not what they seem."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import reporter
from reporter.config import load_config
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import FileMetadata, read_metadata, write_table

RANDOM = np.random.default_rng(0)
N = 120
REAL = RANDOM.normal(100, 20, N)
GUESS = REAL + RANDOM.normal(0, 3, N)
P = RANDOM.random(N)
Y = RANDOM.binomial(1, P)
KEYS = list(product([f"2024-01-{day:02}" for day in range(1, 21)], ["north", "south"], [7, 8, 9]))
PANEL = pl.DataFrame(KEYS, ["date", "shop", "sku"], orient="row").with_columns(actual=REAL, predicted=GUESS)


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        ("Giá trị thực tế", "Giá trị dự đoán"),
        ("gia_thuc_te", "gia_du_bao"),
        ("Valor_Real", "Predicción"),
        ("valor real", "previsão"),
        ("Valeur réelle", "Valeur prédite"),
        ("Istwert", "Vorhersage"),
        ("实际销量", "预测销量"),
        ("Nilai Aktual", "Hasil Prediksi"),
        ("sales", "forecasted_sales"),
        ("target", "oof"),
        ("experimental", "predicted"),
    ],
)
def test_names_of_quantities(read, actual, predicted):
    columns = read({predicted: GUESS, "age": P, actual: REAL}).reading.columns
    assert columns == {"actual": [actual], "predicted": [predicted]}


@pytest.mark.parametrize(
    ("actual", "score"),
    [
        ("label", "model_score"),
        ("churn", "churn_proba"),
        ("is_fraud", "fraud_probability"),
        ("真实标签", "预测概率"),
        ("Nhãn", "Xác suất"),
    ],
)
def test_names_of_scores(read, actual, score):
    assert read({"age": REAL, actual: Y, score: P}).reading.columns == {"actual": [actual], "score": [score]}


@pytest.mark.parametrize("options", [{}, {"series": ["shop", "sku"]}])
def test_a_key_of_several_columns(options):
    record = reporter.evaluate(PANEL, season=1, **options).record
    scales = np.abs(np.diff(REAL.reshape(20, 6), axis=0)).mean(axis=0)
    assert record.metrics["mase"].value == pytest.approx((np.abs(REAL - GUESS).reshape(20, 6) / scales).mean())
    assert (record.data.series, record.data.columns["series"]) == (6, ["shop", "sku"])


def test_the_key_joins_actuals_and_history(read):
    past, now = PANEL.head(60), PANEL.tail(60)
    rows = read(now.drop("actual"), actuals=now.drop("predicted").reverse(), history=past.drop("predicted"))
    assert (rows.actual, rows.reading.series, rows.reading.scale_from) == (REAL[60:].tolist(), 6, "history")


def test_a_known_series_is_completed_and_parts_are_not_confused(read):
    assert read(PANEL.rename({"sku": "item_id"})).reading.columns["series"] == ["item_id", "shop"]
    table = {"a": ["x | y", "x"] * 60, "b": ["z", "y | z"] * 60, "y": REAL, "y_pred": GUESS}
    assert read(table, series=["a", "b"]).reading.series == 2


def test_dates_that_merely_repeat_make_no_panel(read):
    sales = PANEL.with_columns(shop=RANDOM.choice(list("abcdefgh"), N), sku=RANDOM.integers(0, 60, N))
    hourly = PANEL.drop("shop", "sku").with_columns(hour=np.arange(N) % 6)
    assert read(sales).reading.series is read(hourly).reading.series is None


def test_one_series_column_is_the_same_however_it_is_given(write, tmp_path):
    assert load_config(write('series = "shop"', "a.toml")).options == Options.of({"series": ["shop"]})
    for series in ("shop", ("shop", "sku")):
        write_table(PANEL, tmp_path / "t.parquet", FileMetadata(options=Options(series=series)))
        assert read_metadata(tmp_path / "t.parquet").options.series == series


@pytest.mark.parametrize(
    "stores", [np.repeat(list("abc"), 40), np.tile([1, 2, 3], 40), np.repeat(["a", "b"], [90, 30])]
)
def test_an_undated_panel_at_one_level_is_not_one_series(read, refusal, stores):
    table = {"store": stores, "y": REAL, "yhat": GUESS}
    assert "--series store\n" in refusal(table, task="forecast")
    assert read({"weekday": stores, "y": REAL, "yhat": GUESS}, task="forecast").reading.series is None


@pytest.mark.parametrize("spread", [0.1, 0.6])
def test_small_counts_are_not_taken_for_classes(read, refusal, spread):
    rates = 1.5 * np.exp(RANDOM.normal(0, spread, 600))
    table = {"y_true": RANDOM.poisson(rates).clip(0, 9), "y_pred": rates.round().clip(0, 9)}
    assert "Choose one:\n  --task regression\n  --task multiclass" in refusal(table)
    assert "--task regression" in refusal({"claims": [0, 1, 2, 0], "claims_pred": [0, 1, 1, 0]})
    digits = RANDOM.choice(6, 600, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
    guess = np.where(RANDOM.random(600) < 0.7, digits, RANDOM.permutation(digits))
    assert read({"y_true": digits, "y_pred": guess}).reading.task == "multiclass"


def test_sets_of_labels_are_not_classes(read):
    table = {"y_true": ["a|b", "a", "b|c", "c"], "y_pred": ["a", "a", "b", "a|c"]}
    assert reporter.evaluate(table).record.data.targets == ["a", "b", "c"]
    assert len(read(table, task="multiclass").reading.labels) == 6
    places = ["Paris, France", "Lyon, France", "Rome, Italy"]
    assert len(read({"y_true": places, "y_pred": places[::-1]}).reading.labels) == 3


def test_a_ranking_is_refused_as_such(read, refusal):
    table = {"query_id": np.arange(N) // 10, "label": Y, "score": P}
    assert "ranking" in refusal(table)
    assert read(table, task="binary").score == read(table | {"query_id": np.arange(N)}).score == P.tolist()


def test_a_first_row_of_words_may_be_data(read, write):
    assert read(write("y_true,y_pred\nK,K\n1,1\n2,K\n"), task="multiclass").reading.rows == 3


def test_dotted_dates_follow_the_date_order(read):
    table = {"date": ["01.02.2024", "02.02.2024", "03.02.2024"], "y": REAL[:3], "yhat": GUESS[:3]}
    assert (np.diff(read(table).time) / 86_400).tolist() == [1, 1]
    assert (np.diff(read(table, date_order="month-first").time) / 86_400).tolist() == [31, 29]


@pytest.mark.parametrize("threshold", [0.7, 0.3, 0.9])
@pytest.mark.parametrize("label", [1, 0])
def test_single_precision_is_decided_as_its_text_is(read, write, threshold, label):
    frame = pl.DataFrame({"y": Y, f"prob_{label}": P.round(1).astype(np.float32)})
    decisions = [read(table, threshold=threshold).predicted for table in (frame, write(frame.write_csv()))]
    assert decisions[0] == decisions[1] == ((P if label else 1 - P).round(1) >= threshold).tolist()


def test_a_label_cannot_be_given_two_columns():
    with pytest.raises(InputError, match="two columns"):
        Options.of({"proba": ["a=x", "a=y"]})


@pytest.mark.parametrize("actual", ["Sales", "cnt", "target_value", "vendas"])
def test_a_usual_target_is_the_actual_only_if_the_model_follows_it(read, refusal, actual):
    assert read({actual: REAL, "forecast": GUESS}).actual == REAL.tolist()
    assert "actual values" in refusal({actual: REAL[::-1], "forecast": GUESS})
    assert read({actual: GUESS.round(), "y": REAL, "forecast": GUESS}).actual == REAL.tolist()


def test_the_median_between_bounds_is_the_prediction(read, refusal):
    bounds = {"lower": GUESS - 4, "upper": GUESS + 4}
    assert read({"y": REAL, "median": GUESS, **bounds}).predicted == GUESS.tolist()
    assert "--predicted median\n" in refusal({"y": REAL, "median": GUESS})
    assert "--predicted lower" not in refusal({"rides": REAL, "ours": GUESS, **bounds})


def test_a_poor_model_needs_no_flag(read, refusal):
    assert read({"actual": REAL, "predicted_demand": GUESS[::-1]}).predicted == GUESS[::-1].tolist()
    assert "may predict something else" in refusal({"actual": REAL, "temp_forecast": GUESS[::-1]})


def test_a_score_of_zeros_and_ones_is_a_decision(read):
    decisions = (P > 0.5) * 1.0
    rows = read({"label_value": Y, "score": decisions})
    assert (rows.predicted, rows.score) == (decisions.tolist(), None)
    assert read({"y": Y, "score": decisions}, score="score").score == decisions.tolist()


@pytest.mark.parametrize("score", [P, 1 - P])
def test_the_predicted_class_shows_whose_probability_it_is(read, score):
    pets = np.array(["cat", "dog"])
    rows = read({"actual": pets[Y], "predicted": pets[(P > 0.4) * 1], "probability": score})
    assert (rows.reading.labels, rows.reading.positive, rows.score) == (["cat", "dog"], None, pytest.approx(P))


def test_a_two_class_actual_is_offered_first_to_a_two_class_model(refusal):
    decisions = (P > 0.5) * 1
    table = {"deposit": np.where(P < 0.05, 2, decisions), "cancelled": Y, "y_pred": decisions}
    assert "Choose one:\n  --actual cancelled\n" in refusal(table)


def test_ratings_and_classes_with_like_neighbours_stay_classes(read):
    stars = RANDOM.choice([1, 2, 3, 4, 5], 600, p=[0.1, 0.4, 0.3, 0.15, 0.05])
    for actual in (stars, RANDOM.integers(0, 10, 600)):
        guess = (actual + RANDOM.choice([-1, 0, 0, 1], 600)).clip(actual.min(), actual.max())
        assert read({"y_true": actual, "y_pred": guess}).reading.task == "multiclass"


def test_joined_actuals_that_are_named_as_a_count(refusal):
    truth = {"id": range(N), "actual_claims": np.arange(N) % 3}
    assert "--task regression" in refusal({"id": range(N), "y_pred": np.arange(N) // 2 % 3}, actuals=truth)


def test_a_choice_that_leads_nowhere_is_not_offered(refusal):
    assert "recognised as the predictions" in refusal({"actual_price": REAL, "actual_return": P})


def test_a_feature_does_not_divide_an_undated_series(read):
    table = {"promotion": RANDOM.permutation(["yes", "no"] * 60), "y": REAL, "yhat": GUESS}
    assert read(table, task="forecast").reading.series is None


def test_levels_of_a_count_are_classes(read):
    assert read({"demand_level": [0, 1, 2, 0], "demand_level_pred": [0, 1, 1, 0]}).reading.task == "multiclass"


def test_repeated_times_are_refused_with_what_tells_them_apart(refusal):
    days = [f"2024-02-{day:02}" for day in range(1, 21)]
    table = {"date": days * 6, "made": np.repeat([f"2024-01-0{day}" for day in range(1, 7)], 20)}
    assert "  --cutoff made\n" in refusal({**table, "y": REAL, "yhat": GUESS}, task="forecast", series="")
    assert "  --series shop --series sku\n" in refusal(PANEL, task="forecast", series="shop")


def test_costs_are_refused_with_a_command_for_each_class(refusal):
    table = {"y_true": ["cat", "dog"] * 5, "y_pred": ["cat"] * 10}
    assert "  --positive cat\n  --positive dog" in refusal(table, cost_miss=5, cost_false_alarm=1)
