import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reporter.options import Options
from reporter.record.provenance import Origin
from reporter.source import Source

TABLE = pl.DataFrame({"id": [1, 2, 3, 4, 5], "y_true": [1.5, 2.5, 3.5, 4.5, 5.5], "y_pred": [1.0, 2, 3, 4, 5]})
OTHER = TABLE.with_columns(y_pred=pl.col("y_pred") * 10)


@given(st.permutations(range(5)))
def test_actuals_join_in_any_order_and_spelling(read, order):
    actuals = TABLE.select(ID=pl.col("id").cast(pl.Float64).cast(pl.String), price="y_true")[list(order)]
    rows = read(TABLE.drop("y_true"), actuals=actuals)
    assert (rows.actual, rows.predicted) == (TABLE["y_true"].to_list(), TABLE["y_pred"].to_list())
    assert set(rows.reading.digests) == {"predictions", "actuals"}


def test_unmatched_rows_are_counted_on_both_sides(read):
    actuals = {"user_id": [2, 3, 8, 9], "label": ["a", "b", "c", "a"], "shop": ["x", "y", "z", "z"]}
    rows = read({"user_id": [1, 2, 3, None], "y_pred": ["a", "b", "b", "a"]}, actuals=actuals, slice="shop")
    assert (rows.named("actual"), rows.groups("shop"), rows.reading.task) == (["a", "b"], ["x", "y"], "binary")
    assert (rows.reading.left_out, rows.reading.unused_actuals) == ({"missing-key": 1, "unmatched": 1}, 2)


def test_joins_that_could_mislead_are_refused(refusal):
    predictions, actuals = TABLE.drop("y_true"), TABLE.drop("y_pred")
    assert "Rows 2 and 4 of" in refusal(predictions, actuals=actuals[[0, 1, 2, 1]])
    assert "Rows 1 and 2 of" in refusal(predictions[[0, 0, 1]], actuals=actuals)
    assert "no key in common" in refusal(predictions.drop("id"), actuals=actuals)
    assert "No id of" in refusal(predictions, actuals=actuals.with_columns(pl.col("id") + 10))


@given(st.permutations(range(5)))
def test_models_align_by_key(read, order):
    rows = read(TABLE, OTHER[list(order)], comparing=True)
    assert (rows.of(0), rows.of(1)) == ([1, 2, 3, 4, 5], [10, 20, 30, 40, 50])
    assert (rows.reading.aligned_by, [model.name for model in rows.models]) == ("key", ["model", "model (2)"])


def test_models_align_by_position_where_the_actuals_agree(read):
    single = OTHER.drop("id").with_columns((pl.col("y_true") + 1e-8).cast(pl.Float32))
    rows = read(TABLE, single.with_columns(y_pred=pl.Series([10, None, 30, 40, 50])), comparing=True)
    assert (rows.of(0), rows.reading.aligned_by, rows.reading.rows_left_out) == ([1, 3, 4, 5], "position", 1)


@pytest.mark.parametrize(
    "other",
    [
        OTHER[:4],
        OTHER.drop("id").reverse(),
        OTHER.with_columns(pl.col("id") + 1),
        OTHER.with_columns(pl.col("y_true") + 0.001),
    ],
)
def test_different_test_sets_are_refused(refusal, other):
    assert "different test sets" in refusal(TABLE, other, comparing=True)
    assert "different test sets" in refusal(other, TABLE)


def test_classifiers_share_their_labels(read):
    champion = {"truth": [True, False, True], "prob": [0.9, 0.6, 0.2]}
    challenger = {
        "y": [1, 0, 1, 1],
        "y_pred": [1, 0, 0, 1],
        "split": ["test", "test", "test", "train"],
        "w": [1, 2, 3, 4],
    }
    rows = read(champion, challenger, weight="w")
    assert (rows.of(0), rows.of(1), rows.weight) == ([1, 1, 0], [1, 0, 0], [1, 2, 3])
    assert (rows.reading.training_rows, len(rows.dataset.training.models)) == (1, 1)


def test_each_sources_score_keeps_its_own_positive_class(read):
    def stored(positive, scores):
        options = Options.of({"actual": "y", "score": "s", "positive": positive})
        return Source({"y": ["good", "poor"], "s": scores}, Origin(name=positive), stored=options)

    rows = read(stored("good", [0.75, 0.5]), stored("poor", [0.125, 0.625]))
    assert (rows.reading.positive, rows.of(0, "score"), rows.of(1, "score")) == ("poor", [0.25, 0.5], [0.125, 0.625])


@pytest.mark.parametrize("shuffled", [False, True])
def test_long_keys_are_read_once_for_each_value(read, shuffled):
    names = np.repeat(["a", "7.0", "7", "", None], 1_000)
    names = np.random.default_rng(0).permutation(names) if shuffled else names
    rows = read({"y_true": np.arange(5_000) / 2, "y_pred": np.ones(5_000), "shop": names}, series="shop")
    assert rows.gather(lambda batch: np.take(batch.series_names, batch.series)) == [name[0] for name in names if name]


def test_two_to_fifty_models(read, refusal):
    table = {"y": [1.5, 2.5]} | {f"m{number}": np.full(2, number) for number in range(51)}
    assert len(read(table, comparing=True, predicted=list(table)[1:51]).models) == 50
    assert "50 models" in refusal(table, comparing=True, predicted=list(table)[1:])
    assert "two models" in refusal(TABLE, comparing=True)
    assert "--predicted m2\n" in refusal(table, table, predicted=["m1", "m2"])
