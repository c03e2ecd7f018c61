"""What a forecast's test may claim about the seasons that it did not see."""

import numpy as np
import pandas as pd
import pytest

import reporter

OPTIONS = {"format": "json", "task": "forecast", "time": "date", "horizon": 1, "season": 1}


def table(errors, step, start="2024-01-01"):
    actual = 100 + 5 * np.random.default_rng(1).normal(size=len(errors))
    dates = pd.date_range(start, periods=len(errors), freq=step)
    return pd.DataFrame({"date": dates, "actual": actual, "predicted": actual + errors})


def pair(correlation, ratio, step):
    one, own = np.random.default_rng(0).normal(size=(2, 1000))
    return table(ratio * (correlation * one + np.sqrt(1 - correlation**2) * own), step), table(one, step)


@pytest.mark.parametrize(
    ("correlation", "ratio", "step", "recommended"),
    [(0.3, 1.3, "h", None), (0.3, 1.3, "D", "new"), (0, 2.5, "h", "new"), (0.96, 1.06, "h", "new")],
    ids=["unlike for weeks", "unlike for years", "far ahead", "alike"],
)
def test_a_lead_must_outlast_the_untested_seasons(correlation, ratio, step, recommended):
    record = reporter.compare(*pair(correlation, ratio, step), names=["old", "new"], primary="rmse", **OPTIONS).record
    assert record.comparison.lead["old"].p_value < 0.01
    assert record.recommended == recommended
    assert ("other seasons are untested" in record.summary["en"].headline) == (recommended is None)


@pytest.mark.parametrize(("order", "said"), [(1, "is ahead of"), (-1, "is behind")])
def test_a_challenger_is_told_where_it_stands_in_this_period(order, said):
    champion, challenger = pair(0.3, 1.3, "h")[::order]
    summary = reporter.evaluate(challenger, against=champion, primary="rmse", **OPTIONS).record.summary
    assert said in summary["en"].headline
    assert "các mùa khác chưa được kiểm tra" in summary["vi"].headline


@pytest.mark.parametrize(("days", "mae", "rmse"), [(60, (2, 2.1), (2.2, 2.4)), (400, (1, 1.3), (1.5, 1.7))])
def test_a_short_history_and_squared_errors_get_more_room(days, mae, rmse):
    rows = table(np.random.default_rng(0).normal(size=24 * (days + 30)), "h")
    history, test = rows.iloc[: 24 * days].drop(columns="predicted"), rows.iloc[24 * days :]
    record = reporter.evaluate(test, history=history, **OPTIONS).record
    assert record.uncertainty.unseen_seasons == (days < 365)
    for key, (least, most) in {"mae": mae, "rmse": rmse}.items():
        measure = record.metrics[key]
        assert least <= measure.high / measure.value < most
        assert measure.low / measure.value == pytest.approx(0.5 if days < 365 else 0.95, abs=0.1)


def test_the_history_of_a_series_that_is_not_forecast_shows_no_seasons():
    rows = table(np.random.default_rng(0).normal(size=24 * 430), "h")
    past, test = rows.iloc[: 24 * 400].drop(columns="predicted"), rows.iloc[24 * 400 :].assign(shop="new")
    own = past.iloc[24 * 340 :].assign(shop="new")
    histories = own, pd.concat([past.assign(shop="closed"), own])
    alone, beside = (reporter.evaluate(test, history=each, series="shop", **OPTIONS).record for each in histories)
    assert beside.uncertainty.unseen_seasons == 1
    assert beside.metrics == alone.metrics
