"""pandas objects whose indexes hold the same labels in different orders."""

import numpy as np
import pandas as pd
import pytest

import reporter
from reporter.data.build.from_arrays import prepare_table

RANDOM = np.random.default_rng(0)
ACTUAL = pd.Series(RANDOM.normal(50, 20, 40), RANDOM.permutation(40) * 3 + 1)
PREDICTED = ACTUAL + 1
SHUFFLED = ACTUAL.set_axis(RANDOM.permutation(40))
NOISE = RANDOM.normal(size=40)


def test_labels_that_someone_set_pair_the_rows():
    other = {"predicted": PREDICTED.sort_index(), "features": (ACTUAL + 2).to_frame("x")[::-1]}
    frame = prepare_table(ACTUAL, other | {"quantile": {0.9: (ACTUAL + 3).sort_values()}}).frame
    for gap, column in enumerate(["actual", "predicted", "x", "quantile_0.9"]):
        np.testing.assert_array_equal(frame[column], ACTUAL + gap)
    assert reporter.evaluate({"y_true": ACTUAL, "y_pred": PREDICTED[::-1]}).metrics["mae"].value == pytest.approx(1)


def test_other_labels_leave_position_to_decide():
    frame = prepare_table(ACTUAL, {"predicted": pd.Series(PREDICTED.to_numpy())}).frame
    np.testing.assert_array_equal(frame["predicted"], PREDICTED)


@pytest.mark.parametrize(
    ("actual", "given"),
    [
        (SHUFFLED, {"predicted": pd.Series(NOISE)}),
        (pd.Series(NOISE), {"predicted": SHUFFLED}),
        (SHUFFLED, {"predicted": SHUFFLED.to_numpy(), "features": SHUFFLED.sort_index().to_frame("x")}),
        # A useless model, whose sorted predictions follow the trend of the actuals.
        (pd.Series(np.arange(40) + NOISE), {"predicted": SHUFFLED.sort_values()}),
        (ACTUAL[1:], {"predicted": PREDICTED[:-1].sort_index()}),
        (ACTUAL, {"predicted": PREDICTED.to_numpy(), "features": ACTUAL.sort_index().to_frame("x")}),
        (pd.Series([1, 2, 3], [7, 7, 5]), {"predicted": pd.Series([3, 1, 2], [5, 7, 7])}),
    ],
)
def test_an_order_that_could_be_meant_either_way_is_refused(actual, given):
    with pytest.raises(reporter.InputError, match=r"different orders.*\.loc\[.*to_numpy"):
        prepare_table(actual, given)


def test_a_mapping_of_columns_is_held_to_the_same():
    with pytest.raises(reporter.InputError, match="different orders"):
        reporter.evaluate({"y_true": SHUFFLED, "y_pred": pd.Series(NOISE)})


@pytest.mark.parametrize("predicted", [SHUFFLED, SHUFFLED.sort_index(), SHUFFLED.reset_index(drop=True)])
@pytest.mark.parametrize("features", [SHUFFLED, SHUFFLED.sort_index(), SHUFFLED.reset_index(drop=True)])
def test_beside_a_default_index_the_values_show_the_pairing(predicted, features):
    frame = prepare_table(SHUFFLED, {"predicted": predicted + 1, "features": (features + 2).to_frame("x")}).frame
    for gap, column in enumerate(["actual", "predicted", "x"]):
        np.testing.assert_array_equal(frame[column], SHUFFLED + gap)


def test_a_lagged_series_is_paired_by_position():
    frame = prepare_table(ACTUAL[1:], {"predicted": ACTUAL[:-1]}).frame
    np.testing.assert_array_equal(frame["predicted"], ACTUAL[:-1])
