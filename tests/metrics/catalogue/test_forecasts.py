"""Scaled metrics of panels, through the public call, against utilsforecast."""

import numpy as np
import pandas as pd
import pytest
from utilsforecast import losses

import reporter

ROLES = {"actual": "y", "predicted": "model", "series": "unique_id", "time": "ds", "season": 7}


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        [(f"s{series}", day) for series in range(12) for day in range(60)], columns=["unique_id", "ds"]
    )
    level = np.repeat(rng.lognormal(3, 1, 12), 60)
    frame["y"] = level * (2 + np.sin(frame["ds"] * 2 * np.pi / 7) + rng.normal(0, 0.2, len(frame)))
    frame["model"] = frame["y"] + level * rng.normal(0, 0.3, len(frame))
    return frame


def oracle(loss, frame, history):
    return loss(frame, ["model"], 7, history)["model"].mean()


def test_scale_from_the_history(panel):
    history, future = panel[panel.ds < 46], panel[panel.ds >= 46]
    record = reporter.evaluate(
        future.sample(frac=1, random_state=1), history=history.drop(columns="model"), horizon="all", **ROLES
    ).record
    assert record.metrics["mase"].value == pytest.approx(oracle(losses.mase, future, history), rel=1e-9)
    assert record.metrics["rmsse"].value == pytest.approx(oracle(losses.rmsse, future, history), rel=1e-9)
    assert record.uncertainty.resampled == "series"
    assert record.diagnostics.drift is None

    third_step = future[future.ds == 48]
    assert list(record.horizons) == [str(step) for step in range(1, 15)]
    assert record.horizons["3"].metrics["mase"].value == pytest.approx(oracle(losses.mase, third_step, history))
    ranked = losses.mase(future, ["model"], 7, history).sort_values("model")["unique_id"].tolist()
    assert [series.name for series in record.series.best] == ranked[:5]
    assert [series.name for series in record.series.worst] == ranked[::-1][:5]


def test_series_count_by_their_mean_weight(panel):
    history, future = panel[panel.ds < 46], panel[panel.ds >= 46]
    future = future.assign(w=np.repeat(np.arange(1, 13) / 7, 14))
    metrics = reporter.evaluate(future, history=history.drop(columns="model"), weight="w", **ROLES).metrics
    for key, loss in (("mase", losses.mase), ("rmsse", losses.rmsse)):
        each = loss(future, ["model"], 7, history).set_index("unique_id")["model"].sort_index()
        assert metrics[key].value == pytest.approx(np.average(each, weights=future.groupby("unique_id")["w"].mean()))


def test_scale_up_to_each_cutoff(panel):
    windows = pd.concat([panel[(panel.ds > day) & (panel.ds <= day + 7)].assign(cutoff=day) for day in (40, 45, 50)])
    metrics = reporter.evaluate(windows, history=panel.drop(columns="model"), cutoff="cutoff", **ROLES).metrics
    for key, loss in (("mase", losses.mase), ("rmsse", losses.rmsse)):
        each = [
            oracle(loss, rows.drop(columns="cutoff"), panel[panel.ds <= day]) for day, rows in windows.groupby("cutoff")
        ]
        assert metrics[key].value == pytest.approx(np.mean(each), rel=1e-9)


@pytest.mark.parametrize("series", [1, 3, 12])
def test_scale_from_the_actuals_themselves(panel, series):
    frame = panel.head(60 * series)
    metrics = reporter.evaluate(frame, **ROLES).metrics
    assert metrics["mase"].value == pytest.approx(oracle(losses.mase, frame, frame), rel=1e-9)
    assert metrics["rmsse"].value == pytest.approx(oracle(losses.rmsse, frame, frame), rel=1e-9)


def test_a_flat_series_is_left_out_and_counted(panel):
    frame = panel.assign(y=panel.y.where(panel.unique_id != "s0", 5.0))
    record, rest = reporter.evaluate(frame, **ROLES).record, frame[frame.unique_id != "s0"]
    assert record.metrics["mase"].value == pytest.approx(oracle(losses.mase, rest, rest), rel=1e-9)
    assert record.diagnostics.errors.series_without_scale == 1
