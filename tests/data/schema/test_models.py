"""Several models in one table, and the parts of each."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import reporter
from reporter.errors import ChoiceError

N = 120
RANDOM = np.random.default_rng(0)
REAL = RANDOM.normal(100, 20, N).round(2)
GOOD, POOR, NOISE = REAL + RANDOM.normal(0, 3, N), REAL + RANDOM.normal(0, 9, N), RANDOM.normal(20, 5, N)
Y = RANDOM.binomial(1, 0.4, N)
P, Q = (1 / (1 + np.exp(-(size * (Y - 0.5) + RANDOM.normal(size=N)))) for size in (3, 2))
SHARES = RANDOM.dirichlet([1, 1, 1], N)
PETS = np.array(["cat", "dog", "fox"])
THREE = np.array([RANDOM.choice(3, p=each) for each in SHARES])
DAYS = [f"2024-{month:02}-{day:02}" for month in range(1, 6) for day in range(1, 25)]


def errors(report):
    return {name: model.metrics["mae"].value for name, model in report.record.models.items()}


def mae(guess):
    return pytest.approx(np.abs(REAL - guess).mean())


def stacked(column, models, **more):
    parts = [pl.DataFrame({"y_true": REAL, "y_pred": guess, **more}) for guess in (GOOD, POOR)]
    if column:
        parts = [part.with_columns(pl.lit(name).alias(column)) for part, name in zip(parts, models, strict=True)]
    return pl.concat(parts)


@pytest.mark.parametrize("names", [("ridge", "XGBoost"), ("pred_a", "pred_b"), ("price_pred_lr", "price_pred_rf")])
def test_models_side_by_side_make_a_comparison(names):
    actual = "price" if "price" in names[0] else "actual"
    report = reporter.evaluate({actual: REAL, "age": NOISE, names[0]: GOOD, names[1]: POOR})
    assert (report.record.kind, errors(report)) == ("comparison", {names[0]: mae(GOOD), names[1]: mae(POOR)})


def test_a_column_that_may_be_a_feature_is_not_compared_unasked(refusal):
    assert "--predicted xgb_pred\n" in refusal({"y": REAL, "xgb_pred": GOOD, "temp_forecast": NOISE})
    assert "--predicted ours\n" in refusal({"y": REAL, "ridge": POOR, "ours": GOOD})
    assert "--predicted last_month\n" in refusal({"y": REAL, "last_month": GOOD})


@pytest.mark.parametrize(("column", "models"), [("Model_Type", "AB"), ("modelo", "AB"), ("variant", ("lr", "xgb"))])
def test_stacked_models_make_a_comparison(column, models):
    table = stacked(column, models, id=np.arange(N))
    assert errors(reporter.evaluate(table)) == {models[0]: mae(GOOD), models[1]: mae(POOR)}
    assert errors(reporter.evaluate(table.sample(fraction=1, shuffle=True, seed=0)))[models[1]] == mae(POOR)
    assert reporter.evaluate(table, only_model=models[1]).metrics["mae"].value == mae(POOR)
    assert reporter.evaluate(table, model_column="").record.data.rows == 2 * N


def test_stacked_classifiers_keep_their_scores(read):
    table = {"model": ["old"] * N + ["new"] * N, "label": np.tile(Y, 2), "probability": np.r_[Q, P]}
    rows = read(table)
    assert (rows.of(0, "score"), rows.of(1, "score")) == (Q.tolist(), P.tolist())


def test_a_large_stacked_table_is_recognised(read, monkeypatch, little_memory):
    monkeypatch.setattr("reporter.data.schema.stacked._MATCHED_ROWS", 60)
    little_memory()
    assert read(stacked("model", "AB")).of(1) == POOR.tolist()


def test_a_cars_model_is_a_feature(read):
    models = RANDOM.choice(["Civic", "Golf", "Polo"], N)
    for table in ({"y": REAL, "y_pred": GOOD}, {"y": Y, "y_pred": P}):
        assert list(read(table | {"model": models}).groupings) == ["model"]


def test_stacked_models_are_never_pooled_unasked(read, refusal):
    assert "--model-column run\n" in refusal(stacked("run", "AB"))
    assert len(read(stacked("run", "AB"), model_column="run").models) == 2
    assert "--only-model lstm\n" in refusal(stacked("model", ("arima", "lstm")).head(-7))
    assert "Did you mean 'lstm'?" in refusal(stacked("model", ("arima", "lstm")), only_model="lsmt")


@pytest.mark.parametrize("table", [stacked("model", "AB"), {"y": REAL, "pred_a": GOOD, "pred_b": POOR}])
def test_gates_are_not_passed_over_for_a_comparison(table, write):
    config = write('[[gate]]\nmetric = "mae"\nmax = 0.1\n', "reporter.toml")
    with pytest.raises(ChoiceError) as caught:
        reporter.evaluate(table, config=config)
    assert reporter.evaluate(table, config=config, **caught.value.choices[0]).verdict == "fail"


def test_appended_tables_are_models(read):
    assert errors(reporter.evaluate(stacked(None, None))) == {"table 1": mae(GOOD), "table 2": mae(POOR)}
    assert read({"y": np.tile(Y, 2), "probability": np.r_[P, Q]}).of(1, "score") == Q.tolist()
    apart = [pl.DataFrame({"y": REAL, name: guess}) for name, guess in (("pred_a", GOOD), ("pred_b", POOR))]
    assert read(pl.concat(apart, how="diagonal")).of(1) == POOR.tolist()


@pytest.mark.parametrize("actual", [np.tile([0, 1], N // 2), np.tile(np.repeat([0, 1], 20), 3)])
def test_labels_in_a_pattern_are_no_appended_tables(read, actual):
    assert read({"y": actual, "probability": P}).reading.rows == N


@pytest.mark.parametrize("form", [("{}_pred", "{}_proba"), ("Pred_{}", "Prob_{}"), ("y_pred_{}", "y_score_{}")])
def test_each_class_keeps_its_probability(read, form):
    table = {"y_true": Y, form[1].format("rf"): Q, form[0].format("lr"): P > 0.3, form[0].format("rf"): Q > 0.6}
    table[form[1].format("lr")] = P
    rows = read(table)
    assert [rows.of(at, "score") for at in (0, 1)] == [P.tolist(), Q.tolist()]
    assert rows.of(1) == (Q > 0.6).tolist()
    assert read(table, predicted=form[0].format("rf")).score == Q.tolist()
    assert read(table, score=form[1].format("rf")).predicted == (Q > 0.6).tolist()


def test_models_with_scores_alone():
    models = reporter.evaluate({"y": Y, "lr_proba": P, "xgb_proba": Q}).record.models
    assert models["xgb_proba"].metrics["roc_auc"].value == pytest.approx(roc_auc_score(Y, Q))


def test_each_model_keeps_its_probabilities_of_classes(read):
    table = {"y": PETS[THREE]}
    for model, shares in (("lr", SHARES), ("rf", SHARES[::-1])):
        table |= {f"{model}_pred": PETS[shares.argmax(axis=1)]}
        table |= {f"{model}_prob_{pet}": each for pet, each in zip(PETS, shares.T, strict=True)}
    assert read(table).of(1, "proba") == SHARES[::-1].T.tolist()


@pytest.mark.parametrize(
    ("point", "low", "high", "levels"),
    [
        ("pred_mean", "pred_lo90", "pred_hi90", (0.05, 0.95)),
        ("forecast", "low_80", "high_80", (0.1, 0.9)),
        ("y_pred", "lower_05", "upper_95", (0.05, 0.95)),
        ("pred_q50", "pred_q10", "pred_q90", (0.1, 0.5, 0.9)),
        ("TFT-median", "TFT-lo-80", "TFT-hi-80", (0.1, 0.9)),
        ("TFT_ql0.5", "TFT_ql0.1", "TFT_ql0.9", (0.1, 0.5, 0.9)),
        ("yhat", "yhat_lower", "yhat_upper", (0.1, 0.9)),
    ],
)
def test_bounds_stay_with_their_point(read, point, low, high, levels):
    rows = read({"unique_id": ["a"] * N, "ds": DAYS, "y": REAL, low: GOOD - 4, point: GOOD, high: GOOD + 4})
    assert (rows.predicted, [model.quantiles for model in rows.models]) == (GOOD.tolist(), [levels])


def test_knime(read):
    table = {"Churn": np.where(Y, "yes", "no"), "P (Churn=no)": 1 - P, "P (Churn=yes)": P}
    assert read(table | {"Prediction (Churn)": np.where(P > 0.5, "yes", "no")}).score == P.tolist()


@pytest.mark.parametrize(
    "names",
    [
        ("true_class_idx", "true_class", "pred_class_idx", "pred_class"),
        ("y_true", "true_label", "y_pred", "predicted_label"),
        ("label", "label_name", "pred", "pred_name"),
    ],
)
def test_a_label_beside_its_index(read, names):
    guess = SHARES.argmax(axis=1)
    table = dict(zip(names, (THREE, PETS[THREE], guess, PETS[guess]), strict=True))
    rows = read(table)
    assert (rows.named("predicted"), rows.groupings, rows.reading.unused_outputs) == (PETS[guess].tolist(), {}, [])
    assert read(table, actual=names[0]).reading.labels == ["0", "1", "2"]
    assert read(table | {f"prob_{at}": each for at, each in enumerate(SHARES.T)}).proba == SHARES.T.tolist()


def test_nested_records(read, write):
    records = [{"truth": int(y), "prediction": {"label": int(p > 0.3), "score": p}} for y, p in zip(Y, P, strict=True)]
    for table in (write(json.dumps(records), "t.json"), pl.DataFrame(records)):
        rows = read(table)
        assert (rows.predicted, rows.score) == ((P > 0.3).tolist(), P.tolist())


def test_unused_outputs_are_named_and_never_searched(caplog, tmp_path):
    outputs = {"lower_bound": GOOD - NOISE, "upper_bound": GOOD + NOISE, "pred_std": NOISE, "naive": POOR}
    report = reporter.evaluate({"y": REAL, "y_pred": GOOD, "age": NOISE + 1, **outputs}, format="html")
    assert report.record.data.unused_outputs == list(outputs) == list(report.record.data.skipped_columns)
    assert "'lower_bound'" in caplog.text
    report.save(tmp_path)
    assert "were not evaluated: " in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_lone_forecast_of_something_else_is_not_the_prediction(read, refusal):
    assert "--predicted temp_forecast\n" in refusal({"y": REAL, "temp_forecast": NOISE})
    assert read({"y": REAL, "demand_forecast": GOOD}).predicted == GOOD.tolist()
    assert read({"y": REAL, "lstm_forecast": NOISE}).predicted == NOISE.tolist()


def test_a_confidence_in_percent(read):
    rows = read({"y": Y, "y_pred": P > 0.5, "confidence": 100 * np.maximum(P, 1 - P)})
    assert (rows.score, rows.models[0].probabilities) == (pytest.approx(P.tolist()), True)
    survey = read({"y": Y, "y_pred": P > 0.5, "confidence": RANDOM.integers(0, 101, N)})
    assert (survey.score, survey.reading.unused_outputs) == (None, ["confidence"])


def test_a_label_that_follows_from_the_score_is_the_decision(read):
    assert read({"label": P > 0.3, "probability": P, "groundtruth": Y}).predicted == (P > 0.3).tolist()


def test_one_probability_serves_each_of_its_thresholds(read):
    rows = read({"y": Y, "y_prob": P, "pred_default": P > 0.5, "pred_tuned": P > 0.3})
    assert rows.of(0, "score") == rows.of(1, "score") == P.tolist()


def test_what_divides_repeated_rows_is_asked_about(refusal):
    assert "--model-column seed\n" in refusal(stacked("seed", (1, 2)))
    assert "several outputs" in refusal({"target": PETS[THREE], "y_true": REAL, "y_pred": GOOD})


def test_a_model_named_for_an_algorithm_counts_however_poor():
    table = {"actual": REAL, "rf_pred": GOOD, "pred_Regresión Lineal": POOR, "ARIMA_Pred": NOISE}
    assert errors(reporter.evaluate(table))["ARIMA_Pred"] == mae(NOISE)


def test_models_of_unknown_names_are_not_left_behind(read, refusal):
    table = {"true_kg": REAL, "pred_kg_rf": POOR, "pred_kg_lr": POOR + 1, "pred_kg_ours": GOOD, "pred_cm_rf": NOISE}
    assert read(table).reading.columns["predicted"] == ["pred_kg_rf", "pred_kg_lr", "pred_kg_ours"]
    offer = "Choose one:\n  --predicted rf --predicted lr --predicted ours\n"
    assert offer in refusal({"y": REAL, "rf": POOR, "lr": POOR + 1, "ours": GOOD})


@pytest.mark.parametrize(("column", "options"), [("y_pred", {}), ("ours", {"predicted": "ours"})])
def test_stacked_models_are_found_under_any_name_of_the_actuals(column, options):
    table = stacked("model", "AB").rename({"y_true": "sales", "y_pred": column})
    assert errors(reporter.evaluate(table, **options)) == {"A": mae(GOOD), "B": mae(POOR)}


def test_a_table_logged_twice_counts_once(read, write, caplog):
    once = pl.DataFrame({"y": REAL, "y_pred": GOOD, "age": NOISE})
    assert read(write(pl.concat([once, once]).write_json(), "t.json")).predicted == GOOD.tolist()
    assert "counted once" in caplog.text
    others = pl.concat([once, once]).with_columns(age=np.arange(2 * N))
    assert read(write(others.write_json(), "u.json")).reading.rows == 2 * N


def test_probabilities_named_for_the_target_too(read):
    table = {f"{pet}_animal_pred_proba": each for pet, each in zip(PETS, SHARES.T, strict=True)}
    assert read({"real_animal": PETS[THREE], **table}).proba == SHARES.T.tolist()


@pytest.mark.parametrize("form", ["prediction_{}", "prob_{}"])
@pytest.mark.parametrize(("actual", "shares"), [(THREE, SHARES.T), (Y, [1 - P, P])])
def test_named_probabilities_beside_numbered_classes_are_no_models(refusal, form, actual, shares):
    table = dict(zip(map(form.format, PETS), shares, strict=False))
    offer = " ".join(f"--proba {at}={name}" for at, name in enumerate(table))
    said = refusal({"target": np.roll(actual, 1), **table})
    assert offer in said or "--score prob_dog\n" in said


def test_stacked_classifiers_are_not_pooled_for_one_lost_row(refusal):
    parts = [pl.DataFrame({"model": name, "y": Y, "probability": each}) for name, each in (("A", P), ("B", Q))]
    assert "--model-column model --only-model A\n" in refusal(pl.concat(parts).head(-1))
