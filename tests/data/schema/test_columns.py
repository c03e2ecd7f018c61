import json

import numpy as np
import polars as pl
import pytest

import reporter
from reporter.cli import main
from reporter.options import Options
from reporter.record.provenance import Origin
from reporter.source import Source

REAL, GUESS = [1.5, 2.5, 4.0, 7.5], [1.25, 2.75, 4.5, 7.0]
RANDOM = np.random.default_rng(0)
CHANCE = RANDOM.random(200).round(3)
OUTCOME, DECISION = (RANDOM.random(200) < CHANCE).astype(int), (CHANCE >= 0.5).astype(int)


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        ("y_true", "y_pred"),
        ("Actual", "Predicted"),
        ("truth", "preds"),
        ("obs", "pred"),
        ("y", "yhat"),
        ("y_test", "y_hat"),
        ("price", "price_pred"),
        ("Actual Price", "Predicted Price"),
        ("trueValue", "predictedValue"),
        ("GROUND TRUTH", "PREDICTION"),
        ("target", "outputs"),
        ("Sales", "Sales Forecast"),
        ("truth", ".pred"),
        ("y_true", "y_pred_xgb"),
        ("actual_score", "predicted_score"),
        ("delivery_time", "delivery_time_pred"),
    ],
)
def test_usual_names(read, actual, predicted):
    rows = read({predicted: GUESS, "age": [3, 1, 2, 9], actual: REAL, "prediction_error": GUESS, "weight": GUESS})
    assert (rows.actual, rows.predicted, rows.weight) == (REAL, GUESS, None)
    assert rows.reading.columns == {"actual": [actual], "predicted": [predicted]}


def test_two_readings_are_listed_with_their_flags(read, refusal):
    table = {"y_true": REAL, "y_pred": GUESS, "y_true_log": np.log(REAL), "y_pred_log": np.log(GUESS)}
    message = refusal(table)
    assert "--actual y_true --predicted y_pred\n" in message
    assert "--actual y_true_log --predicted y_pred_log\n" in message
    assert read(table, actual="y_true_log").reading.columns["predicted"] == ["y_pred_log"]
    assert read(table, predicted="y_pred_log").reading.columns["actual"] == ["y_true_log"]


def test_a_feature_with_a_targets_name_is_not_taken_for_it(read, refusal):
    price = 1_000 * CHANCE
    table = {"x": RANDOM.random(200), "y": RANDOM.random(200), "price": price, "prediction": price + 5}
    assert "--actual price" in refusal(table)
    assert "--actual survived" in refusal({"class": np.arange(200) % 3 + 1, "survived": OUTCOME, "pred": DECISION})
    assert "--actual price" in refusal({"price": price, "prediction": price + 5})


def test_mlflows_evaluation_table(read, write):
    rows = [[age, 100 * age + 3, 100 * age, 9] for age in CHANCE.tolist()]
    content = json.dumps({"columns": ["age", "price", "outputs", "squared/score"], "data": rows})
    assert read(write(content, "eval_results_table.json")).reading.columns["actual"] == ["price"]


def test_a_softmax_may_be_called_the_prediction(read, tmp_path):
    shares = [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.3, 0.4, 0.3], [0.5, 0.3, 0.2]]
    np.savez(tmp_path / "t.npz", y_true=[0, 2, 1, 1], y_pred=shares, labels=["a", "b", "c"])
    rows = read(tmp_path / "t.npz")
    assert (rows.predicted, rows.proba) == ([0, 2, 1, 0], np.transpose(shares).tolist())


def test_missing_and_misspelt_columns(read, refusal):
    assert "--actual" in refusal({"id": [1, 2, 3, 4], "prediction": GUESS})
    assert "--predicted" in refusal({"y_true": REAL, "age": GUESS})
    assert "Did you mean 'price'?" in refusal({"price": REAL, "y_pred": GUESS}, actual="prise")
    assert read({"Sale Price": REAL, "y_pred": GUESS}, actual="sale_price").actual == REAL


@pytest.mark.parametrize(
    "table",
    [
        {"y_true": [[1, 0], [0, 1]], "y_pred": [[1, 1], [0, 1]]},
        {"y_true": ["['a', 'b']", "['a']"], "y_pred": ["['a']", "['a']"]},
        {"y_true": np.ones((3, 2)), "y_pred": np.ones((3, 2))},
        {"y_true_0": REAL, "y_true_1": GUESS, "y_pred_0": GUESS, "y_pred_1": REAL},
    ],
)
def test_multi_label_and_multi_output_tables_have_their_targets(table):
    assert len(reporter.evaluate(table, task="multilabel" if len(table) == 2 else None).record.targets) == 2


@pytest.mark.parametrize(
    ("actual", "predicted", "task"),
    [
        ([0, 1, 1, 0], [0, 1, 0, 0], "binary"),
        ([0, 1, 1, 0], [0.1, 0.8, 0.4, 0.3], "binary"),
        (["a", "b", "c", "a"], ["a", "b", "b", "a"], "multiclass"),
        ([0, 1, 2, 2], [0, 2, 2, 1], "multiclass"),
        ([1, 2, 3], [1.2, 1.9, 3.1], "regression"),
        ([200, 300, 250, 500, 300], [210, 290, 260, 500, 300], "regression"),
        (np.arange(2_000) % 80, np.arange(2_000) % 80 + RANDOM.integers(-4, 5, 2_000), "regression"),
        (
            np.arange(5_000) % 1_000,
            np.where(RANDOM.random(5_000) < 0.7, np.arange(5_000) % 1_000, RANDOM.integers(0, 1_000, 5_000)),
            "multiclass",
        ),
    ],
)
def test_task_detection(read, actual, predicted, task):
    assert read({"y_true": actual, "y_pred": predicted}).reading.task == task


def test_whole_numbers_that_could_be_either_need_the_task(refusal):
    actual = np.arange(1_000) % 30
    assert "--task" in refusal({"y_true": actual, "y_pred": actual + (RANDOM.random(1_000) < 0.2)})


@pytest.mark.parametrize(
    "name", ["Probability", "y_prob", "y_score", "pred_proba", "prob_1", "p1", "churn_probability"]
)
def test_usual_scores(read, name):
    rows = read({"y_true": OUTCOME, "y_pred": DECISION, name: CHANCE})
    assert (rows.score, rows.models[0].probabilities) == (CHANCE.tolist(), True)


@pytest.mark.parametrize("features", [["score"], ["rain_probability"], ["0", "1"], ["p0", "p1"]])
def test_a_feature_is_not_taken_for_the_score(read, features):
    assert read({"y_true": OUTCOME, "y_pred": DECISION} | {name: RANDOM.random(200) for name in features}).score is None


def test_a_probability_and_its_class_are_one_model(read):
    rows = read({"y_true": OUTCOME, "y_pred": CHANCE, "y_pred_class": CHANCE > 0.3})
    assert (rows.score, rows.predicted) == (CHANCE.tolist(), (CHANCE > 0.3).tolist())


def test_a_probability_named_for_the_other_class_is_not_read_upside_down(read, refusal):
    assert read({"y_true": OUTCOME, "prob_left": CHANCE}).score == CHANCE.tolist()
    assert "--proba 0=prob_stayed" in refusal({"y_true": OUTCOME, "prob_stayed": 1 - CHANCE})


def test_another_models_score_is_not_taken(read):
    table = {"y_true": OUTCOME, "y_pred": DECISION, "y_prob": CHANCE, "rule": 1 - DECISION, "old": CHANCE**2}
    assert read(table, predicted="rule").score is None
    assert read(table, score="old").predicted == (CHANCE**2 >= 0.5).tolist()


@pytest.mark.parametrize(
    ("predicted", "score", "layout"),
    [("prediction_label", "prediction_score", "PyCaret"), ("Label", "Score", "PyCaret"), ("pred", "probability", None)],
)
def test_confidence_in_the_predicted_class_becomes_a_score(read, predicted, score, layout):
    actual = "Churn" if layout else "y"
    rows = read({"age": CHANCE, actual: OUTCOME, predicted: DECISION, score: np.maximum(CHANCE, 1 - CHANCE)})
    assert rows.score == pytest.approx(CHANCE.tolist())
    assert (rows.actual, rows.reading.layout, rows.reading.confidence) == (OUTCOME.tolist(), layout, True)


def test_pycaret_on_unlabelled_data_is_refused(refusal):
    assert "--actual" in refusal(
        {"is_new": np.arange(200) % 2, "prediction_label": DECISION, "prediction_score": 0 * CHANCE + 0.7}
    )


@pytest.mark.parametrize(
    "form", ["{}", "prob_{}", "{}_proba", ".pred_{}", "pred_{}", "P({})", "pet_probabilities_{}", "prediction_score_{}"]
)
def test_probabilities_bind_by_label(read, form):
    columns = {"fox": [0.1, 0.2, 0.7], "cat": [0.8, 0.3, 0.1], "dog": [0.1, 0.5, 0.2]}
    rows = read({"label": ["cat", "dog", "fox"]} | {form.format(label): each for label, each in columns.items()})
    assert rows.proba == [columns[label] for label in rows.reading.labels]
    assert rows.named("predicted") == ["cat", "dog", "fox"]


def test_probabilities_never_bind_by_position(refusal):
    shares = {"prob_0": [0.8, 0.1, 0.1], "prob_1": [0.1, 0.8, 0.1], "prob_2": [0.1, 0.1, 0.8]}
    assert "--proba LABEL=COLUMN" in refusal({"y": [1, 2, 3], **shares})
    assert "--proba LABEL=COLUMN" in refusal({"y": ["a", "b", "c"], **shares})


def test_a_class_may_lack_rows_or_a_column(read):
    shares = {"prob_a": [0.8, 0.1, 0.5], "prob_b": [0.1, 0.8, 0.2], "prob_c": [0.1, 0.1, 0.3]}
    assert read({"y": ["a", "b", "a"], **shares}).reading.labels == ["a", "b", "c"]
    assert (
        read({"y": ["a", "b", "c", "d"]} | {name: [*each, each[0]] for name, each in shares.items()}).proba[3]
        == [0] * 4
    )


@pytest.mark.parametrize("pack", [list, str, lambda values: {"type": 1, "values": values}])
def test_sparks_vector_of_probabilities(read, pack):
    vectors = pl.Series([pack([1 - each, each]) for each in CHANCE.tolist()])
    rows = read(
        pl.DataFrame(
            {"label": OUTCOME * 1.0, "rawPrediction": vectors, "probability": vectors, "prediction": DECISION * 1.0}
        )
    )
    assert (rows.reading.layout, rows.score) == ("Spark", CHANCE.tolist())


def test_ludwig(read):
    table = {
        "churn": OUTCOME == 1,
        "churn_predictions": DECISION == 1,
        "churn_probability": np.maximum(CHANCE, 1 - CHANCE),
    }
    table |= {"churn_probabilities": np.c_[1 - CHANCE, CHANCE], "churn_probabilities_False": 1 - CHANCE}
    rows = read(table | {"churn_probabilities_True": CHANCE})
    assert (rows.reading.layout, rows.reading.positive, rows.score) == ("Ludwig", "True", CHANCE.tolist())


def test_nixtla(read):
    table = {"unique_id": ["a"] * 4, "ds": [1, 2, 3, 4], "y": REAL, "ETS": GUESS, "ETS-lo-80": REAL, "ETS-hi-80": GUESS}
    rows = read(table)
    assert (rows.reading.task, rows.predicted, rows.models[0].quantiles) == ("forecast", GUESS, (0.1, 0.9))
    both = read(table | {"Naive": REAL}).models
    assert [(model.name, model.quantiles) for model in both] == [("ETS", (0.1, 0.9)), ("Naive", ())]


def test_prophet_says_that_its_interval_is_assumed(read):
    table = {"ds": [f"2024-01-0{day}" for day in range(2, 6)], "y": REAL, "yhat": GUESS, "cutoff": ["2024-01-01"] * 4}
    table |= {"yhat_lower": GUESS, "yhat_upper": REAL}
    rows = read(table)
    assert (rows.horizon, rows.models[0].quantiles, rows.reading.interval_assumed) == ([1, 2, 3, 4], (0.1, 0.9), True)
    assert not read(table, quantile={0.025: "yhat_lower", 0.975: "yhat_upper"}).reading.interval_assumed


def test_autogluon(read):
    keys = {"item_id": ["a", "a", "b", "b"], "timestamp": ["2024-01-01", "2024-01-02"] * 2}
    rows = read({**keys, "mean": GUESS, "0.1": GUESS, "0.5": GUESS, "0.9": GUESS}, actuals={**keys, "target": REAL})
    assert (rows.actual, rows.reading.series, rows.models[0].quantiles) == (REAL, 2, (0.1, 0.5, 0.9))


def test_the_users_choice_overrides_what_was_stored(read):
    table = {"a": OUTCOME, "b": DECISION, "c": CHANCE, "d": 1 - DECISION}
    stored = Source(
        table, Origin(name="run"), stored=Options.of({"actual": "a", "predicted": "b", "score": "c", "positive": 1})
    )
    assert read(stored).score == CHANCE.tolist()
    assert read(stored, predicted="d").score is None
    assert read(stored, positive=0).score == pytest.approx((1 - CHANCE).tolist())
    assert read(stored, threshold=0.8).predicted == (CHANCE >= 0.8).tolist()


def test_a_split_column_sets_training_rows_apart(read, refusal):
    table = {"y_true": REAL, "y_pred": GUESS, "split": ["Train", "test", "val", "test"]}
    rows = read(table)
    assert (rows.row, rows.reading.training_rows, rows.reading.left_out) == ([2, 4], 1, {"other-split": 1})
    assert rows.dataset.training.map_reduce(lambda batch: batch.actual.tolist(), list.__add__) == [1.5]
    assert read(table, split="").reading.rows == 4
    assert read(table | {"split": ["train", "val", "val", "train"]}).row == [2, 3]
    assert "no row as a test row" in refusal(table | {"split": ["train"] * 4})


def test_inspect_prints_the_reading(write, capsys):
    assert main(["inspect", str(write("Actual,Probability\nyes,0.9\nno,0.2\nno,\n"))]) == 0
    facts = {line[:16].strip(): line[16:] for line in capsys.readouterr().out.splitlines()}
    assert (facts["File"], facts["Task"], facts["Positive class"]) == ("t.csv", "binary (detected)", "'yes'")
    assert (facts["--score"], facts["Left out"]) == ("'Probability'", "1 missing prediction")
