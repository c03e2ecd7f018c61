"""Forecast levels, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from narrative.stories import Story, finding
from narrative.test_wording import assert_well_formed
from sklearn import metrics as sk

import reporter
from reporter.data.engine import table
from reporter.errors import NotPassedError
from reporter.metrics.analyses import level_sums
from reporter.source import local_source
from reporter.workflows.reproduce import reproduce_numbers
from reporter.workflows.session import Job

KEY = ["store", "item"]


def sales(shock=0.0, stores=("north", "a | b", "a"), items=9, days=40):
    random = np.random.default_rng(3)
    index = [stores, [f"i{at}" for at in range(items)], pd.date_range("2025-01-06", periods=days)]
    frame = pd.MultiIndex.from_product(index, names=[*KEY, "ds"]).to_frame(index=False)
    common = np.resize(random.normal(size=days), len(frame))
    return frame.assign(
        y=50 + random.normal(size=len(frame)) + shock * common, yhat=50 + random.normal(size=len(frame))
    )


def made(frame, *gates, **options):
    record = Story(frame, options=options, sections={"gate": list(gates)}).record()
    assert_well_formed(record)
    return record


def assert_as_pandas(level, frame, by, predicted="yhat"):
    sums = frame.groupby(by)[["y", predicted]].sum()
    y, p, errors = sums.y, sums[predicted], frame[predicted] - frame.y
    expected = {
        "mae": sk.mean_absolute_error(y, p),
        "mse": sk.mean_squared_error(y, p),
        "mape": 100 * sk.mean_absolute_percentage_error(y, p),
        "me": (p - y).mean(),
        "nme": (p - y).abs().sum() / y.sum(),
        "nmb": p.sum() / y.sum() - 1,
    }
    assert {key: level.metrics[key].value for key in expected} == pytest.approx(expected)
    assert level.sums == len(sums)
    assert level.remaining.value == pytest.approx((p - y).abs().sum() / errors.abs().sum())
    assert level.pile_up.value == pytest.approx(np.sqrt(((p - y) ** 2).sum() / (errors**2).sum()))


@pytest.mark.parametrize("in_turns", [False, True])
def test_levels_equal_pandas_with_gaps_weights_and_cutoffs(monkeypatch, in_turns):
    if in_turns:
        monkeypatch.setattr(table, "CHUNK_ROWS", 300)
        monkeypatch.setattr(level_sums, "MOST_VALUES", 4000)
    both = [
        sales(shock).assign(cutoff=lambda each, n=n: each.ds - pd.Timedelta(days=n)) for n, shock in [(1, 0), (2, 1)]
    ]
    frame = pd.concat(both).assign(y=np.tile(both[0].y, 2), yhat=pd.concat(both).y.to_numpy()[::-1])
    frame = frame.sample(frac=0.9, random_state=0).assign(w=lambda each: 1 + np.arange(len(each)) % 3)
    levels = made(frame, series=KEY, weight="w", benchmark="").levels
    assert list(levels) == ["total", "store", "item", "store & item"]
    weighted = frame.assign(y=frame.y * frame.w, yhat=frame.yhat * frame.w)
    for name, by in {"total": [], "store": ["store"], "item": ["item"]}.items():
        assert_as_pandas(levels[name], weighted, [*by, "ds", "cutoff"])
        assert levels[name].metrics["mae"].low < levels[name].metrics["mae"].high
    assert levels["store"].incomplete == (frame.groupby(["store", "ds", "cutoff"]).size() < 9).sum()


def test_nested_columns_repeat_no_level():
    frame = sales().assign(country=lambda each: np.where(each.store == "north", "x", "y"), world="one")
    levels = made(frame, series=["world", "country", *KEY]).levels
    assert [name for name, level in levels.items() if not level.same_as] == [
        "total", "country", "store", "item", "world & country & store & item",
    ]  # fmt: skip
    assert (levels["world"].same_as, levels["world & country & store"].same_as) == ("total", "store")
    assert_as_pandas(levels["world & country"], frame, ["country", "ds"])


@pytest.mark.parametrize(("shock", "words"), [(0, "mostly cancel"), (0.8, "only partly cancel"), (4, "mostly add up")])
def test_the_reading_of_a_detected_key(shock, words):
    record = made(sales(shock))
    assert words in record.summary["en"].plain
    assert ("miss in the same direction" in finding(record, "reading-levels").text) == bool(shock)


def test_gates_by_level():
    gates = [{"metric": "nme", "level": level, "max": 0.008} for level in ("total", "item", "region")]
    record = made(sales(), *gates)
    assert [(gate.outcome, gate.why) for gate in record.gates] == [
        ("pass", "inside"), ("fail", "outside"), ("inconclusive", "no-level"),
    ]  # fmt: skip


def test_a_short_period_gives_the_total_no_interval():
    record = made(sales(days=6), {"metric": "nme", "level": "total", "max": 0.5}, series=KEY)
    assert record.levels["total"].metrics["mae"].cause == "too-few-blocks"
    assert record.verdict == "inconclusive"


def test_a_total_of_two_times_cannot_tell_whether_errors_cancel():
    record = made(sales(days=2), series=KEY, task="forecast")
    assert "cannot tell whether the series’ errors usually cancel" in record.summary["en"].plain
    assert "lean" not in finding(record, "reading-levels").text


def test_each_compared_model_has_levels():
    frame = sales().assign(other=sales(2).y)
    record = made(frame, predicted=["yhat", "other"], series=KEY)
    for name, model in record.models.items():
        assert_as_pandas(model.levels["store"], frame, ["store", "ds"], name)


def test_a_key_of_one_column_has_none():
    frame = sales(stores=["north"]).drop(columns="store")
    assert not made(frame, series="item").levels


def with_totals(frame):
    return pd.concat(
        [frame, frame.groupby(["store", "ds"], as_index=False)[["y", "yhat"]].sum().assign(item="<aggregated>")]
    )


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (with_totals, {}, "would count twice"),
        (lambda each: each.assign(ds=each.ds + pd.to_timedelta(each.index // 40, "min")), {}, "too few of them share"),
        (lambda each: each.drop(columns="ds"), {"task": "forecast"}, "Name one with --time"),
        (
            lambda each: each.assign(other=each.yhat + 1),
            {"predicted": ["yhat", "other"], "bands": 5},
            "comparison has none",
        ),
    ],
)
def test_what_is_left_out_is_said(change, options, words):
    report = reporter.evaluate(change(sales()), series=KEY, **options)
    assert not report.record.levels and words in report._repr_html_()


def test_an_item_that_is_only_called_total_is_summed():
    frame = sales().replace({"item": {"i0": "Total"}})
    assert_as_pandas(made(frame, series=KEY).levels["total"], frame, ["ds"])


@pytest.mark.parametrize("lean", [0, -0.4])
def test_page_one_tells_a_lean_that_is_left_when_errors_cancel(lean):
    record = made(sales().assign(yhat=lambda each: each.yhat + lean))
    assert "mostly cancel" in record.summary["en"].plain
    assert ("the forecast ran too low" in record.summary["en"].plain) == bool(lean)
    assert ("lean" in finding(record, "reading-levels").text) == bool(lean)


def test_sign_off_recomputes_levels_and_bands():
    record = reporter.evaluate(frame := sales(), bands=4).record
    with Job({}) as job:
        assert reproduce_numbers(job, record, local_source(frame), may_score=False) == "numbers"
        for name, measure in {
            "levels": record.levels["total"].remaining,
            "bands": record.bands.bands[0].observed,
        }.items():
            measure.low /= 2
            with pytest.raises(NotPassedError, match=name):
                reproduce_numbers(job, record, local_source(frame), may_score=False)
            measure.low *= 2
