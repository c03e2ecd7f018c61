"""Plain names beside loose ones, columns that no name marks, counts, and refusals about forecasts."""

import shlex

import numpy as np
import polars as pl
import pytest

from reporter.cli import main

RANDOM = np.random.default_rng(0)
N = 200
REAL = RANDOM.normal(100, 20, N)
GUESS, NEAR = (REAL + RANDOM.normal(0, spread, N) for spread in (4, 8))
P, NOISE = RANDOM.random((2, N))
Y = RANDOM.binomial(1, P)
DECIDED = (P > 0.5) * 1
THREE = RANDOM.integers(0, 3, N)


@pytest.mark.parametrize("loose", ["oof", "ist", "forecasted_x", "model_score", "probabilidad"])
@pytest.mark.parametrize(
    ("table", "values"),
    [
        ({"y_true": REAL, "y_pred": GUESS}, NEAR),
        ({"y": REAL, "xgb_pred": GUESS}, NEAR),
        ({"y_true": Y, "y_pred": DECIDED}, NOISE),
        ({"label": Y, "score": P}, (P + NOISE) / 2),
    ],
)
def test_a_plain_name_wins_over_a_loose_one(read, table, values, loose):
    reading = read({loose: values, **table}).reading
    assert (reading.columns, reading.unused_outputs) == (read(table).reading.columns, [loose])


def test_a_loose_name_still_completes_a_model_or_is_chosen(read):
    assert read({"y_true": Y, "y_pred": DECIDED, "model_score": P}).score == P.tolist()
    assert read({"y_true": REAL, "y_pred": GUESS, "oof": NEAR}, predicted="oof").predicted == NEAR.tolist()
    assert read({"y_true": REAL, "temp_forecast": NOISE, "oof": GUESS}).predicted == GUESS.tolist()


@pytest.mark.parametrize(
    ("table", "actual", "predicted"),
    [
        ({"year": 2000 + THREE, "trips": REAL, "pred": GUESS}, "trips", "pred"),
        ({"rent": REAL, "was": NEAR, "pred": GUESS, "residual": (REAL - GUESS).round(2)}, "rent", "pred"),
        ({"y": REAL, "was": NEAR, "p": GUESS, "abs_err": abs(REAL - GUESS)}, "y", "p"),
        ({"sold": Y, "new": Y[::-1], "pred": DECIDED, "correct": Y == DECIDED}, "sold", "pred"),
    ],
)
def test_an_unnamed_column_with_no_other_reading(read, table, actual, predicted):
    reading = read(table).reading
    assert reading.columns == {"actual": [actual], "predicted": [predicted]}
    assert reading.deduced == (predicted if actual == "y" else actual)


def test_the_report_names_a_deduced_column(tmp_path):
    pl.DataFrame({"trips": REAL, "pred": GUESS}).write_csv(tmp_path / "t.csv")
    assert main(["report", str(tmp_path / "t.csv"), "--format", "html", "--out", str(tmp_path / "out")]) == 0
    assert "The name of “trips” does not say" in next((tmp_path / "out").rglob("*.html")).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "table",
    [
        {"trips": REAL, "age": NOISE, "pred": GUESS},
        {"trips": REAL, "pred": 0.9 * REAL + 10},
        {"trips": REAL[::-1], "pred": GUESS},
        {"lag_1": REAL, "pred": GUESS},
        {"sticker_price": REAL, "predicted_price": GUESS},
        {"close": REAL.cumsum()[:-1], "pred": REAL.cumsum()[1:] + 300 * (NOISE[1:] > 0.99) - 150 * (P[1:] > 0.98)},
        {"is_female": Y, "pred": DECIDED},
    ],
)
def test_what_may_be_a_feature_is_not_taken_for_the_actuals(refusal, table):
    assert "recognised as the actual values" in refusal(table)


def test_unnamed_models_of_classes(read):
    assert read({"label": Y, "age": REAL, "svm_raw": 4 * P - 2}).reading.columns["score"] == ["svm_raw"]
    models = {
        name: np.where(np.roll(NOISE, at) < 0.8, THREE, THREE[::-1]) for at, name in enumerate(["lr", "rf", "m3"])
    }
    assert read({"y_true": THREE, **models}).reading.columns["predicted"] == list(models)
    shares = 0.1 + 0.7 * np.eye(3)[models["lr"]].T
    table = {f"prediction_{name}": each for name, each in zip("cab", shares, strict=True)}
    assert read({"target": THREE, **table}).proba == shares.tolist()


def test_counts_are_asked_about(read, refusal):
    rare = np.repeat([0, 1, 2], [150, 43, 7])
    assert "--task regression\n" in refusal({"y_true": rare, "y_pred": np.roll(rare, 9)})
    for sizes in ([70, 70, 60], [150, 25, 25]):
        classes = np.repeat([0, 1, 2], sizes)
        assert read({"y_true": classes, "y_pred": np.roll(classes, 9)}).reading.task == "multiclass"
    counts, ids = np.repeat(range(5), [80, 65, 35, 15, 5]), {"id": np.arange(N)}
    assert "--task regression\n" in refusal(ids | {"y_pred": counts[::-1]}, actuals=ids | {"y_true": counts})


FORECAST = {"ds": [3, 4, 5], "y": [1.0, 2.5, 3.0], "yhat": [1.5] * 3}


@pytest.mark.parametrize(
    ("table", "past", "flags", "first"),
    [
        (FORECAST, None, "--horizon all", "t.csv"),
        (FORECAST | {"cutoff": [2, 2, 4]}, None, "--horizon 1", "t.csv"),
        (FORECAST | {"cutoff": [3, 3, 3]}, None, "", "--cutoff ''"),
        ({"made": [2, 2, 2], "y": [1.0, 2.5, 3.0], "yhat": [1.5] * 3}, None, "--cutoff made", "--cutoff ''"),
        (FORECAST, {"ds": [7, 8], "y": [1.0, 2.0]}, "--history h.csv", "t.csv"),
        (FORECAST | {"cutoff": [2, 2, 2]}, {"y": [1.0, 2.0]}, "--history h.csv", "t.csv"),
        ({"y": list("aba"), "pred": list("abb")}, {"y": [1.0, 2.0]}, "--history h.csv", "t.csv"),
        (
            FORECAST | {"shop": ["a"] * 3},
            {"series": list("aabb"), "ds": [1, 2] * 2, "y": [1.0, 2.0] * 2},
            "--history h.csv",
            "--series shop",
        ),
    ],
)
def test_refusals_about_forecasts_print_commands_that_work(tmp_path, monkeypatch, capsys, table, past, flags, first):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(table).write_csv("t.csv")
    pl.DataFrame(past).write_csv("h.csv")
    assert main(["inspect", "t.csv", *flags.split()]) == 2
    commands = [line.strip() for line in capsys.readouterr().err.splitlines() if line.startswith("  reporter")]
    assert commands[0].endswith(first)
    assert [main(shlex.split(each)[1:]) for each in commands] == [0] * len(commands)
