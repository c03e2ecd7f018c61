import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reporter

NAN = float("nan")


def simple(rows):
    return {
        key: rows.gather(lambda batch, key=key: batch.simple_forecasts[key]) for key in rows.batches[0].simple_forecasts
    }


@given(
    missing=st.sets(st.tuples(st.sampled_from("ab"), st.integers(3, 28)), max_size=5),
    horizon=st.sampled_from([None, "all", 1, 2, 9]),
    season=st.integers(1, 5),
    runs_on=st.booleans(),
)
def test_simple_forecasts_know_what_the_model_knew(read, missing, horizon, season, runs_on):
    random = np.random.default_rng(0)
    value = {(name, time): random.normal() for name in "ab" for time in range(30) if (name, time) not in missing}
    # The history lacks this series.
    value |= {("c", time): random.normal() * 1e12 for time in range(20, 30)}
    keys = [(name, time) for name, time in value if time >= 20][::-1]
    table = [{"unique_id": name, "ds": time, "y": value[name, time], "yhat": 0} for name, time in keys]
    past = [(name, time) for name, time in value if name != "c" and (runs_on or time < 20)]
    history = [{"unique_id": name, "ds": time, "y": value[name, time]} for name, time in past]
    rows = read(table, history=history, season=season, horizon=horizon, benchmark=None)

    def origin(name, time, reading):
        if reading == "all":
            return max((at for each, at in value if each == name and at < 20), default=19)
        return time - (1 if reading == "one-step" else reading)

    def expected(kind, name, time, reading):
        known = origin(name, time, reading)
        if kind == "naive":
            return value.get((name, next(at for at in range(time, -99, -season) if at <= known)), NAN)
        if (name, known) not in value or kind == "last-value":
            return value.get((name, known), NAN)
        return np.mean([each for (its, at), each in value.items() if its == name and at <= known])

    found = simple(rows)
    kinds = {"naive", "past-mean", *(["last-value"] if season > 1 else [])}
    assert set(found) == {(kind, reading) for kind in kinds for reading in ([None] if horizon else ["all", "one-step"])}
    for (kind, assumes), values in found.items():
        assert values == pytest.approx([expected(kind, *key, assumes or horizon) for key in keys], nan_ok=True)
    assumed = None if horizon else "one-step"
    assert rows.benchmark == pytest.approx(found["naive", assumed], nan_ok=True)
    assert (rows.reading.horizon, rows.reading.benchmark_assumes) == (horizon, assumed)
    assert rows.horizon == (horizon and [time - origin(name, time, horizon) for name, time in keys])


def test_rows_between_the_evaluated_ones_come_from_the_history(read):
    history = {"ds": range(20), "y": np.arange(20) ** 2}
    rows = read({"ds": [4, 11, 18], "y": [16, 121, 324], "yhat": [0.5] * 3}, history=history, horizon=2)
    assert (rows.benchmark, rows.absolute_scale) == ([4, 81, 256], [3] * 3)


def test_an_actual_that_was_never_known_is_passed_over(read):
    rows = read({"ds": [4], "y": [5], "yhat": [1.5]}, history={"ds": [1, 2, 3], "y": [1, 3, None]}, horizon="all")
    assert simple(rows) == {("naive", None): [3], ("past-mean", None): [2]}


def test_a_benchmark_column_leaves_the_simple_forecasts_in_place(read):
    rows = read({"ds": [1, 2], "y": [1, 3], "yhat": [1.5, 2], "old": [7, 8]}, benchmark="old")
    assert (rows.benchmark, rows.reading.benchmark, rows.reading.benchmark_assumes) == ([7, 8], "column", None)
    assert list(simple(rows)) == [("naive", "one-step"), ("past-mean", "one-step")]


def test_a_horizon_must_fit_the_tables(read, refusal):
    table = {"ds": [3, 4, 5], "y": [1, 2, 3], "yhat": [1.5] * 3}
    assert "add --history" in refusal(table, horizon="all")
    assert "the horizon of row 2 is 2" in refusal(table | {"cutoff": [2, 2, 4]}, horizon=1)
    assert "rows 1 and 3 were predicted from different cutoffs" in refusal(table | {"cutoff": [2, 2, 4]}, horizon="all")
    assert all("--horizon cannot be" in refusal(table, horizon=each) for each in (0, "soon", "-1", 10**30, 1.5))
    assert read(table | {"cutoff": [1, 2, 3]}, horizon="2").reading.horizon == "cutoff"
    assert read(table | {"cutoff": [2, 2, 2]}, horizon="ALL").horizon == [1, 2, 3]
    assert read({"y_true": [1, 2, 3], "y_pred": [1, 2, 2]}, horizon=1).reading.task == "forecast"


def test_a_lagged_copy_of_a_random_walk_shows_no_skill():
    walk = 100 + np.random.default_rng(0).normal(size=1500).cumsum()
    table = pd.DataFrame({"ds": pd.bdate_range("2015-01-01", periods=1500), "y": walk, "yhat": np.roll(walk, 5)})
    records = {
        horizon: reporter.evaluate(table[500:], history=table[:500], horizon=horizon).record for horizon in (None, 1, 5)
    }
    assert [each.skill.outcome for each in records.values()] == ["unknown", "loses", "ties"]
    assert records[None].metrics["relmae"].value > 2
    assert not records[None].horizons


@pytest.mark.parametrize("parts", [["train", "train", "val"], ["val"] * 3])
def test_validation_rows_are_history(read, parts):
    table = {"ds": range(5), "y": [1, 3, 7, 9, 9], "yhat": [1.5] * 5, "split": [*parts, "test", "test"]}
    rows = read(table, horizon="all")
    assert (rows.absolute_scale, rows.benchmark, rows.horizon) == ([3, 3], [7, 7], [1, 2])


@pytest.mark.parametrize("typed", [str, pd.Timestamp])
def test_times_with_a_zone_are_not_matched_with_times_without(read, refusal, typed):
    def times(zone, start=4):
        return pd.Series([typed(f"2024-04-01 0{hour}:00:00{zone}") for hour in range(start, start + 3)])

    table = pd.DataFrame({"ds": times("-04:00"), "y": [1, 2, 4], "yhat": 1.5})
    local, earlier = table.assign(ds=times("")), times("", 0)
    assert "with a zone" in refusal(table[["ds", "yhat"]], actuals=local[["ds", "y"]])
    assert "with a zone" in refusal(table, history=local.assign(ds=earlier))
    assert "with a zone" in refusal(table, local, comparing=True)
    assert "with a zone" in refusal(table.assign(cutoff=earlier))
    assert read(table[["ds", "yhat"]], actuals=table.assign(ds=times("-05:00", 3))[["ds", "y"]]).actual == [1, 2, 4]


@pytest.mark.parametrize("order", [["unique_id", "ds"], ["ds", "unique_id"]])
def test_a_traced_series_has_its_own_history_however_it_falls_into_chunks(little_memory, order):
    series, time = np.divmod(np.arange(9 * 50), 50)
    table = pd.DataFrame({"unique_id": series, "ds": time, "y": 100.0 * series + time}).sort_values(order)
    test = table[table.ds >= 45].assign(yhat=lambda rows: rows.y + 1 + rows.unique_id)
    little_memory()
    traces = reporter.evaluate(test, history=table[table.ds < 45]).record.charts.series
    assert len(traces) == 3
    for trace in traces.values():
        assert trace.history.y == [100 * int(trace.name) + each for each in range(21, 45)]
