from unittest import mock

import numpy as np
import pytest

import reporter
from reporter.metrics.catalogue.registry import CATALOGUE


@pytest.fixture(autouse=True)
def forget_added_metrics():
    with mock.patch.dict(CATALOGUE):
        yield


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    actual = rng.normal(50, 10, 400)
    return {"y_true": actual, "y_pred": actual + rng.normal(size=400), "shop": rng.choice(["a", "b"], 400)}


def test_a_copy_of_a_built_in_metric_gets_the_same_interval_and_slices(table):
    reporter.add_metric("own_rmse", lambda r, p: (p - r) ** 2, combine=np.sqrt, direction="lower", unit="value")
    record = reporter.evaluate(table, slice="shop", primary="own_rmse").record
    assert record.metrics["own_rmse"] == record.metrics["rmse"]
    assert record.metrics["own_rmse"].low < record.metrics["own_rmse"].value
    assert record.slices["shop"]["a"].metrics["own_rmse"] == record.slices["shop"]["a"].metrics["rmse"]
    assert record.primary == "own_rmse"


def test_a_function_gets_the_rows_in_the_tables_order(table):
    price = np.arange(400)
    reporter.add_metric("priced", lambda r, p: price[: len(r)] * np.abs(r - p), direction="lower")
    expected = np.mean(price * np.abs(table["y_true"] - table["y_pred"]))
    assert reporter.evaluate(table).metrics["priced"].value == pytest.approx(expected)


def test_a_ratio_of_means(table):
    parts = [lambda r, p: np.maximum(r - p, 0), lambda r, p: r]
    reporter.add_metric("unmet", parts, combine=lambda short, demand: short / demand, direction="lower")
    expected = np.maximum(table["y_true"] - table["y_pred"], 0).sum() / table["y_true"].sum()
    assert reporter.evaluate(table).metrics["unmet"].value == pytest.approx(expected)


def test_a_cost_of_a_classifiers_mistakes():
    reporter.add_metric("cost", lambda r, p: 10 * (r > p) + (r < p), direction="lower", tasks="binary")
    table = {"y_true": ["yes", "yes", "no", "no"], "y_pred": ["no", "yes", "yes", "no"]}
    assert reporter.evaluate(table).metrics["cost"].value == 11 / 4


def test_mistakes_are_named(table):
    with pytest.raises(reporter.InputError, match="built-in"):
        reporter.add_metric("mae", lambda r, p: r, direction="lower")
    with pytest.raises(reporter.InputError, match="lower, higher"):
        reporter.add_metric("own", lambda r, p: r, direction="down")
    reporter.add_metric("own", lambda r, p: (r - p).mean(), direction="lower")
    with pytest.raises(reporter.InputError, match="one number for each row"):
        reporter.evaluate(table)


def test_a_key_is_only_a_name():
    reporter.add_metric("carbon_offset_cost", lambda r, p: 3 * (r != p), direction="lower", tasks="binary")
    table = {"y_true": [1, 1, 0, 0], "y_pred": [0, 1, 0, 0], "shop": ["a", "b", "a", "b"]}
    assert reporter.evaluate(table, slice="shop").metrics["carbon_offset_cost"].value == 3 / 4
