from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

ROWS = 2_000
RANDOM = np.random.default_rng(0)
ACTUAL = RANDOM.normal(100, 20, ROWS)
ERROR = RANDOM.normal(0, 5, ROWS)
TABLE = {"y_true": ACTUAL, "y_pred": ACTUAL + ERROR}
SHOP = RANDOM.choice(["north", "south", "NA"], ROWS)


def sliced(read, values):
    return read(
        {"y_true": np.arange(len(values)) / 2, "y_pred": np.ones(len(values)), "x": values},
        slice="x",
        task="regression",
    )


def test_numbers_are_binned_at_round_edges(read):
    rows = sliced(read, [*np.linspace(0, 50, 500, endpoint=False), None])
    assert Counter(rows.groups("x")) == {"< 10": 100, "10–20": 100, "20–30": 100, "30–40": 100, "≥ 40": 100, "∅": 1}


@given(
    st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3), min_size=3, max_size=24),
    st.sampled_from([[], [None]]),
)
def test_each_of_a_few_numbers_is_its_own_group(read, numbers, missing):
    groups = sliced(read, pl.Series(numbers + missing, dtype=pl.Int64)).groups("x")
    assert list(groups) == [*map(str, numbers), *"∅" * len(missing)]


@given(st.lists(st.floats(-1e12, 1e12) | st.just(0.0), min_size=30, max_size=60, unique=True), st.integers(0, 200))
def test_every_number_lies_in_the_range_it_is_labelled_with(read, numbers, zeros):
    numbers = numbers + [0.0] * zeros
    for number, label in zip(numbers, sliced(read, numbers).groups("x"), strict=True):
        text = label.replace("−", "-").replace("< ", "-inf–").replace("≥ ", "")
        low, high = map(float, [*text.split("–"), "inf"][:2])
        assert low <= number < high


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([10, 2, 2.0, None], ["10", "2", "2", "∅"]),
        ([True, False], ["True", "False"]),
        (["NA", " EU", "", "EU"], ["NA", "EU", "∅", "EU"]),
        (["male", "Male", "MALE", "NỮ", "nữ"], ["Male", "Male", "Male", "nữ", "nữ"]),
        (["a", "A", "aB", "Ab", "x7Q", "X7Q"], ["a", "A", "aB", "Ab", "x7Q", "X7Q"]),
        ([f"{code:03}" for code in range(40)], [f"{code:03}" for code in range(40)]),
        (["2024-01-31", "2024-12-01", None], ["2024-01", "2024-12", "∅"]),
        (["2020-01-31", "2024-12-01"], ["2020-Q1", "2024-Q4"]),
    ],
)
def test_labels_of_declared_slices(read, values, labels):
    assert sliced(read, values).groups("x") == labels


def test_folds_and_declared_slices_end_the_search(read):
    table = TABLE | {"Shop": SHOP, "fold": np.arange(ROWS) % 5}
    assert {name: each.kind for name, each in read(table).groupings.items()} == {"fold": "fold", "Shop": "candidate"}
    assert {name: each.kind for name, each in read(table, slice="shop").groupings.items()} == {
        "shop": "declared",
        "fold": "fold",
    }


def test_what_the_search_skips_in_a_regression(read):
    skipped = {
        "id-like": {"a": np.arange(ROWS), "b": [f"u{each}" for each in range(ROWS)]},
        "free-text": {"c": [f"the customer wrote to us {each % 900} times" for each in range(ROWS)]},
        "constant": {"d": np.ones(ROWS), "remark": ["checked"] + [None] * (ROWS - 1)},
        "unsupported": {"e": np.ones((ROWS, 2))},
        "restates": {"f": np.log(ACTUAL), "g": ERROR**2, "h": abs(ERROR) > 8, "i": ACTUAL // 25, "j": ERROR / ACTUAL},
    }
    kept = {"shop": SHOP, "size": ACTUAL + RANDOM.normal(0, 10, ROWS), "store_id": RANDOM.integers(0, 40, ROWS)}
    rows = read(TABLE | kept | {name: each for columns in skipped.values() for name, each in columns.items()})
    assert rows.reading.skipped_columns == {name: why for why, columns in skipped.items() for name in columns}
    assert list(rows.groupings) == list(kept)
    assert rows.groups("shop") == SHOP.tolist()


def test_what_the_search_skips_for_a_classifier(read):
    chance = RANDOM.random(ROWS)
    actual = RANDOM.random(ROWS) < chance
    derived = {"a": actual == (chance >= 0.5), "b": np.where(actual, "left", "stayed"), "c": (chance * 4).astype(int)}
    derived |= {"d": -np.log(np.where(actual, chance, 1 - chance)), "e": actual + RANDOM.random(ROWS) / 2}
    rows = read({"y_true": actual, "y_prob": chance, "shop": SHOP, **derived})
    assert (list(rows.groupings), rows.reading.skipped_columns) == (["shop"], dict.fromkeys(derived, "restates"))


@pytest.mark.parametrize("fault", [ERROR * 50, ERROR + 200])
def test_a_group_is_searched_however_weak_it_is(read, fault):
    weak = SHOP == "north"
    assert "weak" in read({"y_true": ACTUAL, "y_pred": ACTUAL + np.where(weak, fault, ERROR), "weak": weak}).groupings


def test_rare_values_are_pooled(read):
    rows = read(TABLE | {"shop": [f"kiosk {at}" if at < 100 else each for at, each in enumerate(SHOP)]})
    assert Counter(rows.groups("shop"))["…"] == 100


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_table_larger_than_memory_reads_as_a_small_one(read, little_memory, tmp_path, name):
    frame = pl.DataFrame(TABLE | {"id": np.arange(ROWS), "shop": SHOP, "size": RANDOM.random(ROWS)})
    frame = frame.with_columns(y_pred=pl.when(pl.col("id") > 150).then("y_pred"))
    (frame.write_csv if name == "t.csv" else frame.write_parquet)(tmp_path / name)
    small = read(tmp_path / name)
    little_memory()
    joined = read(frame.drop("y_true"), actuals=frame.select("id", "y_true").reverse())
    for large in (read(tmp_path / name), joined):
        assert len(large.batches) > 1 == len(small.batches)
        assert (large.row, large.actual, large.predicted) == (small.row, small.actual, small.predicted)
        assert (large.groups("shop"), large.groups("size")) == (small.groups("shop"), small.groups("size"))
