import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from utilsforecast import losses

from reporter.record.provenance import Origin
from reporter.source import Source

NAN = float("nan")


def same(values):
    return pytest.approx(values, nan_ok=True)


def panel(series, length, seed=0):
    random = np.random.default_rng(seed)
    actual = (random.normal(size=(series, length)).cumsum(axis=1) * random.lognormal(0, 3, (series, 1))).ravel()
    keys = {
        "unique_id": np.repeat([f"s{each}" for each in range(series)], length),
        "ds": np.tile(range(length), series),
    }
    return pl.DataFrame({**keys, "y": actual, "yhat": actual + random.normal(size=len(actual))})


@pytest.mark.parametrize("huge", [False, True])
@pytest.mark.parametrize("shuffled", ["", "rows", "history", "rows and history"])
def test_scales_agree_with_utilsforecast_in_any_row_order(read, little_memory, huge, shuffled):
    table = panel(30, 50)
    past, test = table.filter(pl.col("ds") < 40).drop("yhat"), table.filter(pl.col("ds") >= 40)
    if huge:
        little_memory()
    history = past.sort("ds", descending=True) if "history" in shuffled else past
    rows = read(
        test.sample(fraction=1, shuffle=True, seed=1) if "rows" in shuffled else test, history=history, season=7
    )
    error = np.subtract(rows.predicted, rows.actual)
    assert np.mean(abs(error) / rows.absolute_scale) == pytest.approx(
        losses.mase(test, ["yhat"], 7, past)["yhat"].mean()
    )
    assert np.mean(error**2 / rows.squared_scale) == pytest.approx(losses.msse(test, ["yhat"], 7, past)["yhat"].mean())
    names = [name for batch in rows.batches for name in batch.series_names]
    assert (len(names), rows.reading.series, len(rows.batches) > 1) == (30, 30, huge)


@given(
    missing=st.sets(st.tuples(st.sampled_from("ab"), st.integers(3, 38)), max_size=6),
    cutoffs=st.sets(st.integers(5, 30), min_size=1, max_size=4),
    season=st.integers(1, 5),
)
def test_nothing_after_a_cutoff_is_used(read, missing, cutoffs, season):
    random = np.random.default_rng(0)
    value = {(name, time): random.normal() for name in "ab" for time in range(40) if (name, time) not in missing}
    keys = [(name, time, cutoff) for name, time in value for cutoff in cutoffs if cutoff < time <= cutoff + 7]
    assume(keys)
    table = [
        {"unique_id": name, "ds": time, "cutoff": cutoff, "y": value[name, time], "yhat": 0}
        for name, time, cutoff in keys
    ]
    history = [{"unique_id": name, "ds": time, "y": each} for (name, time), each in value.items()]
    rows = read(table, history=history, season=season)

    def scale(name, cutoff):
        pairs = [(value.get((name, time)), value.get((name, time - season))) for time in range(cutoff + 1)]
        changes = [abs(now - before) for now, before in pairs if None not in (now, before)]
        return np.mean(changes) if changes else NAN

    def naive(name, time, cutoff):
        return value.get((name, next(known for known in range(time, -9, -season) if known <= cutoff)), NAN)

    assert rows.horizon == [time - cutoff for _, time, cutoff in keys]
    assert rows.absolute_scale == same([scale(name, cutoff) for name, _, cutoff in keys])
    assert rows.benchmark == same([naive(*key) for key in keys])


def test_a_history_that_runs_into_the_evaluated_period_is_cut(read):
    table = {"ds": [4, 5, 6], "y": [50, 60, 70], "yhat": [1, 1, 1]}
    rows = read(table, history={"ds": [1, 2, 3, 4, 5, 6], "y": [1, 3, 4, 50, 60, 70]}, horizon="all")
    assert (rows.absolute_scale, rows.benchmark, rows.horizon) == ([1.5] * 3, [4] * 3, [1, 2, 3])


def test_a_stored_history_without_times_comes_just_before(read):
    table = {"date": ["2024-01-01", "2024-02-01", "2024-03-01"], "y_true": [5, 6, 7], "y_pred": [1, 1, 1]}
    source = Source(table, Origin(name="run"), companions={"history": {"y_true": [1, 2, 4, 8]}})
    rows = read(source, season=2, horizon="all")
    assert (rows.absolute_scale, rows.benchmark, rows.reading.scale_from) == ([4.5] * 3, [4, 8, 4], "history")


def test_rows_left_out_do_not_shift_the_seasons(read):
    rows = read({"y": [1, 10, None, 20, 3, 40, 7], "yhat": [0, 0, 0, None, 0, 0, 0]}, task="forecast", season=2)
    assert (rows.row, rows.horizon, rows.reading.time_kind) == ([1, 2, 5, 6, 7], None, "position")
    assert rows.benchmark == same([NAN, NAN, NAN, 20, 3])
    assert rows.absolute_scale == same([(10 + 20 + 4) / 3] * 5)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-31", periods=40, freq=pd.offsets.MonthEnd()),
        pd.date_range("2020-01-01", periods=40, freq="QS"),
        pd.date_range("2024-03-10", periods=40, freq="D", tz="Europe/Paris"),
        pd.bdate_range("2024-01-03", periods=40),
        pd.date_range("2024-01-01", periods=150, freq=pd.offsets.BusinessHour()),
    ],
)
def test_calendars_count_in_their_own_steps_across_a_gap(read, times):
    table = pd.DataFrame({"ds": times, "y": np.arange(len(times)) * 1.0, "yhat": 0.5}).drop(index=[9, len(times) - 3])
    rows = read(table[-5:], history=table[:-5], season=2, horizon="all")
    assert (rows.horizon, rows.absolute_scale) == ([1, 2, 3, 5, 6], [2] * 5)


def test_uneven_times_count_by_position(read):
    rows = read({"t": [0, 1.3, 9, 9.4, 30], "y": [1, 2, 4, 8, 16], "yhat": [0.5] * 5}, time="t")
    assert rows.benchmark == same([NAN, 1, 2, 4, 8])


def test_a_series_without_history_has_no_scale(read):
    table = {"unique_id": ["a", "b", None], "ds": [3, 3, 3], "y": [1, 2, 3], "yhat": [1, 1, 1]}
    rows = read(table, history={"unique_id": ["c", "a", "a"], "ds": [1, 1, 2], "y": [9, 5, 7]})
    assert (rows.absolute_scale, rows.benchmark) == (same([2, NAN]), same([7, NAN]))
    assert rows.reading.left_out == {"missing-key": 1}


def test_training_rows_serve_as_history(read):
    table = {"ds": [1, 2, 3, 4], "y": [1, 3, 9, 9], "yhat": [None, None, 1, 1], "split": ["train"] * 2 + ["test"] * 2}
    rows = read(table, horizon="all")
    assert (rows.absolute_scale, rows.benchmark, rows.dataset.training) == ([2, 2], [3, 3], None)


def test_dates_make_a_forecast_only_in_even_steps(read):
    def reading(*days, **options):
        table = {"date": [f"2024-01-{day:02}" for day in days], "y_true": np.arange(5) / 2, "y_pred": [1] * 5}
        found = read(table, **options).reading
        return found.task, found.scale_from, found.benchmark

    assert reading(1, 2, 3, 4, 5) == ("forecast", "actuals", "naive")
    assert reading(1, 2, 3, 4, 5, task="regression") == reading(1, 2, 9, 12, 28) == ("regression", "actuals", None)
    assert reading(1, 1, 2, 2, 3) == reading(1, 2, 3, 4, 5, time="") == ("regression", None, None)


def test_ratings_of_items_are_no_forecast(read):
    moments = 1_700_000_000 + np.random.default_rng(0).integers(0, 10**7, 100)
    rows = read(
        {"item_id": np.arange(100) % 5, "timestamp": moments, "y_true": np.ones(100), "y_pred": np.full(100, 1.5)}
    )
    assert (rows.reading.task, rows.series) == ("regression", None)


def test_what_would_give_wrong_scales_is_refused(refusal):
    table = {"unique_id": ["a", "a", "b"], "ds": [3, 4, 3], "y": [1, 2, 3], "yhat": [1, 1, 1]}
    assert "Rows 1 and 2 of the table have the same series and time" in refusal(table | {"ds": [3, 3, 3]})
    assert "name the series 'a' and 'A'" in refusal(table | {"unique_id": ["a", "A", "b"]})
    assert "not after its cutoff" in refusal(table | {"cutoff": [3, 3, 2]})
    assert "lacks the series column" in refusal(table, history={"ds": [1, 2], "y": [1, 2]})
    assert "same series and time" in refusal(table, history={"unique_id": ["a", "a"], "ds": [1, 1], "y": [1, 2]})
    assert "No row of" in refusal(table, history={"unique_id": ["A1", "A1"], "ds": [1, 2], "y": [1, 2]})
    assert "both be dates" in refusal(table, history={"unique_id": ["a"], "ds": ["2024-01-01"], "y": [1]})
