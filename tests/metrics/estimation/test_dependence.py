"""Rows that depend on each other: over time, within a panel, and by id."""

import numpy as np
import polars as pl
import pytest
from arrays import Arrays
from scipy.fft import dct
from scipy.signal import lfilter

import reporter
from reporter.dataset import Prediction
from reporter.metrics.core import variance
from reporter.metrics.core.blocks import Blocks, Stretches
from reporter.metrics.core.intervals import critical_value
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.tasks import TASKS
from reporter.options import Options


def difference(one, other, key="mae"):
    """Of two tables of errors, series by time."""
    series, time = (each.ravel() for each in np.indices(one.shape))
    predictions = Prediction(one.ravel()), Prediction(other.ravel())
    dataset = Arrays(np.zeros(one.size), *predictions, series=series, time=time.astype(float))
    evaluator = Evaluator(dataset, Options(), TASKS["regression"].terms)
    with np.errstate(all="ignore"):
        results = evaluator.measure([evaluator.parts(model, [None], [key])[0] for model in (0, 1)])
        return paired_difference(*results.values(), key)


def told_apart(pairs, key="mae"):
    p_values = [difference(*pair, key).p_value for pair in pairs]
    return np.mean([each is not None and each < 0.05 for each in p_values])


def test_the_cosines_are_those_of_the_discrete_cosine_transform():
    influence = np.random.default_rng(0).normal(size=6)
    found, freedom = variance.of_stretches(influence, np.ones(6, bool))
    assert (found, freedom) == pytest.approx((6 * np.mean(dct(influence, norm="ortho")[1:] ** 2), 5))


def test_stretches_without_rows_do_not_count():
    influence = np.random.default_rng(0).normal(size=(32, 2)).cumsum(axis=0)
    occupied = np.arange(32)[:, None] >= [0, 20]
    found = np.transpose(variance.of_stretches(influence * occupied, occupied))
    assert found[0] == pytest.approx(variance.of_stretches(influence[:, 0], np.ones(32, bool)))
    assert found[1] == pytest.approx(variance.of_stretches(influence[20:, 1], np.ones(12, bool)))


@pytest.mark.parametrize("persistence", [0, 0.8, 0.95])
def test_a_mean_over_time_is_covered(persistence):
    noise = lfilter([1], [1, -persistence], np.random.default_rng(0).normal(size=(712, 2000)), axis=0)[200:]
    blocks = Blocks("time", 32, 512, Stretches.of(np.arange(512.0), 32))
    error, freedom = blocks.spread((noise - noise.mean(axis=0)).reshape(32, 16, -1).sum(axis=1) / 512)
    assert 0.925 < np.mean(np.abs(noise.mean(axis=0)) < critical_value(freedom) * error) < 0.975


def shocked(rng, steps=40):
    return rng.normal(size=steps) + rng.normal(size=(30, steps))


def test_shocks_common_to_all_series_make_no_winner():
    rng = np.random.default_rng(0)
    assert told_apart((shocked(rng), shocked(rng)) for _ in range(300)) <= 0.08
    assert told_apart((shocked(rng), 1.5 * shocked(rng)) for _ in range(40)) >= 0.9


def test_series_that_favour_one_model_by_chance_make_no_winner():
    rng = np.random.default_rng(0)
    pairs = (rng.lognormal(0, 0.4, (2, 30, 1)) * rng.normal(size=(2, 30, 40)) for _ in range(150))
    assert told_apart(pairs) <= 0.08


def test_one_large_series_does_not_hide_a_gain_in_all():
    errors = np.random.default_rng(0).normal(size=(2, 10, 60)) * np.array([100, *[1] * 9])[:, None]
    found = difference(errors[0], 3 * errors[1], "rmse")
    assert found.p_value < 0.01
    assert found.low < found.value < found.high <= 0


def test_one_wild_day_makes_no_winner():
    one, other = np.random.default_rng(0).normal(size=(2, 1, 32))
    one[0, 7] = 15
    assert difference(one, other, "rmse").p_value > 0.05


def test_wandering_errors_make_few_winners_but_a_frozen_forecast_loses():
    walks = np.random.default_rng(0).normal(size=(100, 2, 1, 250)).cumsum(axis=-1)
    assert told_apart(walks) <= 0.08
    assert told_apart((walk, np.diff(walk, prepend=0)) for walk in walks[:, 0]) >= 0.7


def test_a_winner_is_found_however_long_the_losers_errors_last():
    rng = np.random.default_rng(0)
    noise, slow = rng.normal(size=(2, 60, 1, 48)), lfilter([0.45], [1, -0.9], rng.normal(size=(60, 1, 148)))[..., 100:]
    assert told_apart(zip(noise[0], noise[1] + 1.5 * slow, strict=True)) >= 0.8


def test_shrinking_errors_that_persist_is_a_gain():
    errors = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(30, 1, 250)))
    assert told_apart((each, 1.5 * each) for each in errors) >= 0.9


def panel(steps, **more):
    series, time = (each.ravel() for each in np.indices((12, steps)))
    actual, error = np.random.default_rng(0).normal(size=(2, len(time)))
    return {"unique_id": series, "ds": time + 1, "y": actual, "yhat": actual + error} | {
        name: np.full(len(time), value) for name, value in more.items()
    }


@pytest.mark.parametrize(
    ("table", "resampled", "period_only"),
    [
        (panel(40), "panel", False),
        (panel(8), "panel", True),
        (panel(2), "series", True),
        (panel(40, cutoff=0), "series", True),
    ],
)
def test_a_short_window_speaks_for_itself_only(table, resampled, period_only):
    record = reporter.evaluate(table, format="json").to_dict()
    assert record["uncertainty"]["resampled"] == resampled
    assert record["uncertainty"].get("period_only", False) == period_only


def test_a_calm_period_allows_for_a_wilder_history():
    steps = np.random.default_rng(0).normal(size=600) * np.repeat([3, 1], [400, 200])
    table = pl.DataFrame({"ds": np.arange(600), "y": steps.cumsum(), "yhat": steps.cumsum() - steps})
    report = reporter.evaluate(table[400:], history=table[:400].drop("yhat"), horizon=1, format="json")
    assert report.record.uncertainty.change_to_history == pytest.approx(1 / 3, rel=0.15)
    assert 0.7 < report.metrics["rmse"].low < 1 and 3 < report.metrics["rmse"].high < 4


def forecast_of(actual, predicted, **options):
    table = pl.DataFrame({"ds": np.arange(len(actual)), "y": actual, "yhat": predicted})
    options = {"horizon": 1, "format": "json"} | options
    return reporter.evaluate(table[-240:], history=table[:-240].drop("yhat"), **options)


def test_the_errors_of_a_price_have_no_lasting_size_but_a_gain_is_still_found():
    returns = np.random.default_rng(0).normal(0.001, 0.01, 720)
    price = 100 * np.exp(returns.cumsum())
    report = forecast_of(price, price * np.exp(-returns / 2))
    for key in ("mae", "rmse", "mase", "medae"):
        assert (report.metrics[key].low, report.metrics[key].cause) == (None, "level-wanders")
    assert "No interval for MASE: the actual values drift" in str(report)
    assert report.metrics["mape"].low < report.metrics["mape"].value
    assert report.record.skill.outcome == "beats"


@pytest.mark.parametrize(("growth", "least", "most"), [(0, 1, 1.3), (0.001, 1.6, 2.8)])
def test_a_level_that_moves_widens_the_interval_but_a_season_does_not(growth, least, most):
    time = np.arange(720)
    expected = (100 + 80 * np.sin(time * np.pi / 6)) * np.exp(growth * time)
    actual = expected + 8 * np.random.default_rng(0).normal(size=720)
    mae = forecast_of(actual, expected, season=12).metrics["mae"]
    assert least < mae.high / mae.value < most and least < mae.value / mae.low < most


def test_growing_sales_keep_a_mase_that_a_gate_can_use():
    time = np.arange(480)
    expected = (100 + 30 * np.sin(time * np.pi / 6)) * np.exp(0.003 * time)
    report = forecast_of(expected * np.random.default_rng(0).normal(1, 0.02, 480), expected, season=12)
    mase, mae = report.metrics["mase"], report.metrics["mae"]
    assert mase.high / mase.value < 1.75 < mae.high / mae.value < 3
    assert report.record.uncertainty.level_moved


def test_a_lucky_trend_from_one_origin_gives_relmae_no_more_certainty_than_skill():
    actual = 500 + 0.2 * np.arange(480) + 4 * np.random.default_rng(0).normal(size=480)
    report = forecast_of(actual, actual[239] + 0.1 * (np.arange(480) - 239), horizon="all")
    assert report.record.skill.outcome == "unknown"
    assert report.metrics["relmae"].value < 0.6 and report.metrics["relmae"].high > 1


@pytest.mark.parametrize(("growth", "expected"), [(0, set()), (1.5, {"error-drifts"})])
def test_decay_is_judged_beside_the_best_simple_forecast(growth, expected):
    steps = np.random.default_rng(0).normal(size=720)
    actual = lfilter([1], [1, -0.98], steps)
    worse = 1 + growth * np.clip(np.arange(720) / 240 - 2, 0, 1)
    record = forecast_of(actual, actual - 0.5 * worse * steps, season=24).record
    assert record.diagnostics.drift.rival == "last-value"
    assert {each.code for each in record.findings if each.severity == "warning"} & {"error-drifts"} == expected


def test_leakage_is_found_in_a_period_wilder_than_its_history():
    actual = np.random.default_rng(0).normal(size=720) * np.repeat([1, 8], [480, 240])
    record = forecast_of(actual, 0.98 * actual).record
    assert record.metrics["mase"].value > 0.05
    assert "too-good" in {each.code for each in record.findings}


def test_days_that_share_their_shocks_allow_for_other_seasons():
    rng, day, covered = np.random.default_rng(0), np.repeat(np.arange(30.0), 40), 0
    # Each month has its own weather, and the long-run RMSE is 1.
    for season in rng.lognormal(-(0.15**2), 0.15, 60):
        errors = season * (rng.normal(size=30).repeat(40) + rng.normal(size=1200)) / np.sqrt(2)
        evaluator = Evaluator(
            Arrays(np.zeros(1200), Prediction(errors), time=day), Options(), TASKS["regression"].terms
        )
        (result,) = evaluator.measure(evaluator.parts(0, [None], ["rmse"])).values()
        covered += result.measures["rmse"].low < 1 < result.measures["rmse"].high
    assert covered >= 54


def cases(rows=200, seed=0):
    actual, error = np.random.default_rng(seed).normal(size=(2, rows))
    return pl.DataFrame({"id": np.arange(rows), "y_true": actual, "y_pred": actual + error})


def outcome(table, **options):
    record = reporter.evaluate(table, format="json", **options).to_dict()
    return record["uncertainty"]["resampled"], "repeated-rows" in {each["code"] for each in record["findings"]}


@pytest.mark.parametrize("kind", [pl.Int64, pl.String])
def test_repeating_the_cases_narrows_no_interval(kind):
    once = cases().cast({"id": kind})
    repeated = pl.concat([once] * 10).sample(fraction=1, shuffle=True, seed=0)
    one, many = (reporter.evaluate(each, format="json").metrics["mae"] for each in (once, repeated))
    assert many.high - many.low == pytest.approx(one.high - one.low, rel=0.1)
    assert outcome(repeated) == ("ids", True)


def test_repeats_are_found_in_a_sample_of_the_ids(monkeypatch):
    monkeypatch.setattr("reporter.data.build.repeats._SAMPLE_ROWS", 500)
    record = reporter.evaluate(pl.concat([cases(1000)] * 3), format="json").to_dict()
    assert record["data"]["repeats"] == {"ids": 1000, "same_case": True}


def test_other_ids_are_no_repeated_cases():
    assert outcome(cases()) == ("rows", False)
    assert outcome(cases().with_columns(id=pl.when(pl.col("id") < 50).then("id"))) == ("rows", False)
    assert outcome(pl.concat([cases(seed=fold) for fold in range(5)])) == ("rows", False)
    visits = cases().with_columns(pl.col("id") // 4, visit=pl.col("id") % 4)
    assert outcome(visits) == ("ids", False)
    assert outcome(visits, series="id", time="visit") == ("panel", False)


def test_offset_forecasts_of_a_random_walk_make_few_winners():
    walks = np.random.default_rng(0).normal(size=(100, 1, 120)).cumsum(axis=-1)
    assert told_apart((walk + 3, walk - 3) for walk in walks) <= 0.08


def test_a_missed_season_is_not_taken_for_wandering():
    noise = np.random.default_rng(0).normal(size=(30, 2, 1, 36))
    season = 4 * np.sin(np.arange(36) * np.pi / 6) + 3
    assert told_apart((one + season, other) for one, other in noise) == 1
    assert told_apart((other, one + season) for one, other in noise) == 1


@pytest.mark.parametrize(("horizon", "offset", "winner"), [("all", 2.5, None), ("all", 30, "near"), (1, 2.5, "near")])
def test_a_better_level_from_one_origin_may_be_luck(horizon, offset, winner):
    actual = np.random.default_rng(0).normal(size=96)
    table = pl.DataFrame({"ds": np.arange(96), "y": actual})
    models = (table[48:].with_columns(yhat=pl.lit(float(level))) for level in (0, offset))
    report = reporter.compare(*models, names=["near", "far"], history=table[:48], horizon=horizon, format="json")
    assert report.to_dict().get("recommended") == winner
    assert report.record.uncertainty.period_only == (horizon == "all")


@pytest.mark.parametrize(("level", "outcome"), [(1.2, "unknown"), (2.2, "loses")])
def test_a_flat_line_with_twice_the_error_loses_even_from_one_origin(level, outcome):
    table = pl.DataFrame({"ds": np.arange(96), "y": np.random.default_rng(0).normal(size=96)})
    forecast = table[48:].with_columns(yhat=pl.lit(level))
    assert reporter.evaluate(forecast, history=table[:48], horizon="all", format="json").record.skill.outcome == outcome


def test_an_interval_that_one_series_makes_boundless_is_withheld():
    table = panel(40)
    size = np.where(table["unique_id"] == 0, 100, 1)
    metrics = reporter.evaluate(table | {name: table[name] * size for name in ("y", "yhat")}, format="json").metrics
    assert (metrics["mae"].high, metrics["mae"].cause) == (None, "few-rows-dominate")
    assert metrics["mase"].high < 1.3 * metrics["mase"].value
