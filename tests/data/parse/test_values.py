from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reporter.data import limits
from reporter.data.parse.numbers import to_numbers

NAN, INF = float("nan"), float("inf")
SPELLINGS = [[1, 0, 1], [1.0, -0.0, 1.0], ["1", "0", "1"], [True, False, True], ["TRUE", "false", " 1.0"]]


@pytest.mark.parametrize("actual", SPELLINGS)
@pytest.mark.parametrize("predicted", SPELLINGS)
def test_one_and_true_agree(read, actual, predicted):
    rows = read({"y_true": actual, "y_pred": predicted})
    assert rows.actual == rows.predicted == [1, 0, 1]
    assert rows.reading.positive in ("1", "True")


@pytest.mark.parametrize(
    ("content", "labels", "left_out"),
    [
        ("001,001\n01,1\n1,01\n", ["001", "01", "1"], 0),
        ("NA,NA\nEU,AS\nAS,EU\n", ["AS", "EU", "NA"], 0),
        ("None,cut\ncut,cut\n", ["cut", "None"], 0),
        ("1,1\n0,NA\nNA,0\n0,0\n", ["0", "1"], 2),
        ("yes,yes\nno,no\nNA,no\n", ["no", "yes"], 1),
        ("cat,cat\ndog,dog\n#N/A,fox\n,cat\n", ["cat", "dog"], 2),
        ("cat,Cat\ndog ,DOG\ncafe\u0301,café\n", ["café", "cat", "dog"], 0),
        ("US,US\nus,us\nwe,us\n", ["US", "us", "we"], 0),
        ("10,10\n2,2\n1,10\n" * 4, ["1", "2", "10"], 0),
        ("0,0\n0,0\n", ["0", "1"], 0),
    ],
)
def test_labels(read, write, content, labels, left_out):
    reading = read(write("y_true,y_pred\n" + content)).reading
    assert (reading.labels, reading.rows_left_out) == (labels, left_out)


@pytest.mark.parametrize(
    ("actual", "predicted", "words"),
    [
        (["cat", "dog"], [0, 1], "'y_pred' in the table, row 1: '0' is not among the actual labels"),
        ([1, 2, 3] * 9, [0, 1, 2] * 9, "row 1: '0' is not among"),
        ([-1, 1] * 10, [1, 0] * 10, "row 2: '0' is not among"),
        (["0", "1", "1", "0"], ["0", "1", "oops", "1"], "row 3: 'oops' is text among numbers"),
    ],
)
def test_labels_coded_differently_are_refused(refusal, actual, predicted, words):
    assert words in refusal({"y_true": actual, "y_pred": predicted})


def test_the_positive_class_is_never_guessed(read, refusal):
    table = {"y_true": ["Good", "Poor", "Good"], "y_pred": ["Good", "Poor", "Poor"]}
    assert read(table).reading.positive is None
    assert read(table, positive="good").reading.labels == ["Poor", "Good"]
    assert "--positive Poor" in refusal(table | {"y_prob": [0.1, 0.9, 0.6]})
    assert "not one of the classes" in refusal(table, positive="Bad")
    assert "--positive" in refusal({"y_true": [1, 2, 1], "y_prob": [0.1, 0.9, 0.6]})


def test_a_score_of_the_other_class_is_not_read_upside_down(read, refusal):
    chance = np.linspace(0.01, 0.99, 40)
    table = {"y_true": np.arange(40) % 2, "y_prob": chance}
    assert "--proba 1=y_prob" in refusal(table, positive=0)
    assert "--proba 0=y_prob" in refusal(table | {"y_pred": (chance < 0.5) * 1})
    assert read(table, proba={0: "y_prob"}).score == pytest.approx((1 - chance).tolist())


def test_only_probabilities_have_a_default_threshold(read):
    table = {"y_true": [0, 1, 1], "y_prob": [0.2, 0.5, 0.4], "risk": [2, 9, 5], "decision_function": [0.1, 0.9, 0.2]}
    assert (read(table).predicted, read(table).reading.threshold) == ([0, 1, 0], 0.5)
    assert read(table, score="risk").predicted is None
    assert read(table, score="decision_function").predicted is None
    assert read(table, score="risk", threshold=5).predicted == [0, 1, 1]


def test_rows_are_left_out_by_their_first_fault(read):
    table = {"y_true": [1.5, NAN, 3, INF, 5, 6, None, 8], "y_pred": [1, 2, None, 4, 5, 6, None, 8.5]}
    rows = read(table | {"w": [1, 1, 1, 1, 0, None, 1, 2]}, weight="w")
    faults = {"missing-actual": 2, "missing-prediction": 1, "infinite": 1, "zero-weight": 1, "missing-weight": 1}
    assert (rows.row, rows.weight, rows.reading.left_out, rows.reading.rows_left_out) == ([1, 8], [1, 2], faults, 6)


def test_impossible_values_name_column_and_row(refusal):
    table = {"y_true": [0, 1, 1], "y_pred": [0, 1, 1]}
    assert "'y_prob' in the table, row 2: '1.2' is not a probability" in refusal(table | {"y_prob": [0.1, 1.2, 0.7]})
    assert "'w' in the table, row 3: '-1' is a negative weight" in refusal(table | {"w": [1, 1, -1]}, weight="w")
    assert "no rows to evaluate" in refusal({"y_true": [None, 1.5], "y_pred": [2.5, None]})


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_are_read_exactly_with_either_mark(numbers):
    text = pl.Series([f" {number:,}" for number in numbers])
    assert to_numbers(text).to_list() == numbers
    assert to_numbers(text.str.replace_many([".", ","], [",", "."]), "comma").to_list() == numbers


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d/%m/%y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d 05:30:00+05:30",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates(read, form):
    days = [datetime(2024, 2, day, tzinfo=UTC) for day in (11, 12, 13)]
    rows = read({"date": [day.strftime(form) for day in days], "y_true": [1.5, 2, 3], "y_pred": [1, 2, 3]})
    assert (rows.time, rows.reading.time_kind) == ([day.timestamp() for day in days], "date")


@pytest.mark.parametrize("day", [45_333, 20_240_211, 1_707_609_600, 1_707_609_600_000, "1707609600000000000"])
def test_dates_as_numbers(read, day):
    rows = read({"date": [day], "y_true": [1.5], "y_pred": [1]})
    assert (rows.time, rows.reading.time_kind) == ([datetime(2024, 2, 11, tzinfo=UTC).timestamp()], "date")


def test_dates_that_read_both_ways_need_a_choice(read, refusal):
    table = {"date": ["01/02/2024", "01/03/2024"], "y_true": [1.5, 2], "y_pred": [1, 2]}
    assert "--date-order" in refusal(table)
    assert np.diff(read(table, date_order="day-first").time) == 29 * 86_400
    assert np.diff(read(table, date_order="month-first").time) == 86_400


def test_a_date_that_nobody_named_costs_no_rows(read):
    rows = read({"date": ["2024-01-01", None, "2024-01-01"], "y_true": [0, 1, 1], "y_pred": [0, 1, 0]})
    assert (rows.reading.rows, rows.time) == (3, None)


def test_input_past_a_limit_is_refused(refusal):
    many = [f"c{number}" for number in range(limits.CLASSES + 1)]
    numbers = {"y_true": np.arange(len(many)) / 2, "y_pred": np.ones(len(many))}
    assert "5,000 classes" in refusal({"y_true": many, "y_pred": many})
    assert "1,000 values" in refusal(numbers | {"shop": many}, slice="shop")
    assert "1,000 characters" in refusal({"y_true": ["a" * 1_001, "b"], "y_pred": ["b", "b"]})
    assert "10,000 columns" in refusal({f"c{number}": np.ones(1) for number in range(limits.COLUMNS + 1)})
