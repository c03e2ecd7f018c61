"""What lies under a mask is missing, however the array arrives."""

import numpy as np
import pytest

import reporter
from reporter.data.build.from_arrays import prepare_table
from reporter.data.io.frames import to_frame

HIDDEN = np.arange(200) < 20
ACTUAL, NOISE = np.random.default_rng(0).normal(50, 9, (2, 200))
PREDICTED = np.ma.array(np.where(HIDDEN, 9999, ACTUAL + NOISE - 50), mask=HIDDEN)


@pytest.mark.parametrize("form", [np.ma.array, list, lambda values: values[:, None]])
def test_masked_predictions_are_left_out(form):
    report = reporter.evaluate(prepare_table(ACTUAL, {"predicted": form(PREDICTED)}).frame)
    assert report.metrics["mae"].value == pytest.approx(abs(NOISE - 50)[~HIDDEN].mean())


@pytest.mark.parametrize("kind", ["f4", "g", "i8", "?", "U1", "S1", "O", "M8[D]", "M8[ns]", "m8[s]"])
@pytest.mark.parametrize("hidden", [False, True])
def test_a_mask_changes_nothing_else(kind, hidden):
    values = np.array([1, 0, 1]).astype(kind)
    expected = to_frame({"x": values}, "")["x"].to_list()
    expected[1] = None if hidden else expected[1]
    masked = np.ma.array(values, mask=[False, hidden, False])
    records = np.ma.array(np.array(values, [("x", kind)]), mask=[(each,) for each in masked.mask])
    assert to_frame({"x": masked}, "")["x"].to_list() == to_frame(records, "")["x"].to_list() == expected


def test_masked_probabilities_are_missing():
    matrix = np.ma.array([[0.2, 0.8], [0.5, 0.5], [0.9, 0.1]], mask=[[0, 0], [1, 1], [0, 0]])
    frame = prepare_table([1, 0, 0], {"proba": matrix, "labels": [0, 1]}).frame
    assert frame["proba_1"].fill_nan(None).to_list() == [0.8, None, 0.1]
