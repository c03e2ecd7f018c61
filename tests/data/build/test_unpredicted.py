"""The account of the rows with no prediction is the same in one chunk and in many."""

import msgspec
import numpy as np
import polars as pl
import pytest

AT = np.arange(600)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_amounts_in_any_unit_and_chunks(read, little_memory, unit):
    actual = np.where(AT // 20 == 9, 50.0, 1.0) + AT % 7
    lost = (AT // 20 == 9) | (AT == 3)
    columns = {"unique_id": AT // 20, "ds": AT % 20, "y": unit * actual, "yhat": np.where(lost, np.nan, unit * 4.5)}
    little_memory()
    found = read(pl.DataFrame(columns), task="forecast").reading.unpredicted
    squares = (actual - actual.mean()) ** 2
    assert (found.rows, found.share, found.lost_series) == (21, 21 / 600, 1)
    assert [stake.share for stake in found.stakes] == pytest.approx(
        [actual[lost].sum() / actual.sum(), squares[lost].sum() / squares.sum()]
    )


def test_a_class_that_has_no_prediction_at_all(read, little_memory):
    actual = np.where(AT < 100, "fox", np.where(AT % 2, "cat", "dog"))
    frame = pl.DataFrame({"y_true": actual, "y_pred": [None if each == "fox" else "cat" for each in actual]})
    whole = read(frame).reading.unpredicted
    assert (whole.stakes[0].label, whole.stakes[0].share) == ("fox", 1)
    little_memory()
    assert msgspec.to_builtins(read(frame).reading.unpredicted) == msgspec.to_builtins(whole)


def test_values_of_both_signs_have_no_total(read):
    frame = pl.DataFrame({"y_true": AT - 300.5, "y_pred": np.where(AT < 5, np.nan, AT / 2)})
    assert [stake.of for stake in read(frame).reading.unpredicted.stakes] == ["spread"]
