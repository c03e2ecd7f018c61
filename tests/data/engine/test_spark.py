"""Real PySpark, with two executor processes."""

import math
import os
import sys

import numpy as np
import polars as pl
import pytest
from periods import days, loans, sales

import reporter
from reporter.cli import main

pytestmark = pytest.mark.slow
ROWS = 6_000
RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_WORKER_DIR", str(tmp_path_factory.mktemp("workers")))
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.sql.shuffle.partitions", "4")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .config("spark.scheduler.minRegisteredResourcesRatio", "1")
            .config("spark.cores.max", "2")
            .getOrCreate()
        )
        session.sparkContext.setLogLevel("OFF")
        yield session
        session.stop()


def in_spark(spark, frame, partitions=3):
    return spark.createDataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest())).repartition(partitions)


def test_a_reference_period_and_overlapping_forecasts(spark):
    then, now = loans(0, ROWS), loans(1, ROWS, income=0.6, signal=0.5).with_columns(date=days(ROWS, "2026-01-01", 90))
    local = reporter.evaluate(now, reference=then).record
    record = reporter.evaluate(in_spark(spark, now), reference=in_spark(spark, then)).record
    assert {"input-shift", "worse-than-reference"} <= {each.code for each in record.findings}
    for ours, theirs in (
        (record.reference.psi, local.reference.psi),
        (record.reference.differences, local.reference.differences),
    ):
        assert {k: v.value for k, v in ours.items()} == pytest.approx({k: v.value for k, v in theirs.items()})
    assert [each.rows for each in record.periods.periods] == [each.rows for each in local.periods.periods]
    early, late = (in_spark(spark, sales(seed, *window)) for seed, window in enumerate([(0, 60), (20, 90)]))
    assert reporter.compare(early, late).record.data.rows == 3 * 40


def regression():
    actual, shop = RANDOM.normal(100, 20, ROWS), RANDOM.choice(["north", "south", "east"], ROWS)
    predicted = actual + RANDOM.normal(0, 5, ROWS) * np.where(shop == "east", 3, 1)
    predicted[::500] = np.nan
    return pl.DataFrame({"id": np.arange(ROWS), "y_true": actual, "y_pred": predicted, "the.shop": shop})


def binary():
    chance = RANDOM.random(ROWS)
    return pl.DataFrame(
        {"label": RANDOM.random(ROWS) < chance, "y_prob": chance, "shop": RANDOM.choice(["a", "b"], ROWS)}
    )


def multiclass():
    shares, labels = RANDOM.dirichlet([1, 1, 1], ROWS), np.array(["cat", "dog", "fox"])
    actual = labels[(shares.cumsum(axis=1) < RANDOM.random((ROWS, 1))).sum(axis=1)]
    return pl.DataFrame({"truth": actual, **{f"prob_{label}": shares[:, at] for at, label in enumerate(labels)}})


def panel():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 2, 29), eager=True).to_numpy()
    actual = RANDOM.normal(size=(100, 60)).cumsum(axis=1).ravel() + 50
    keys = {"unique_id": np.repeat(range(100), 60), "ds": np.tile(days, 100)}
    return pl.DataFrame({**keys, "y": actual, "yhat": actual + RANDOM.normal(size=ROWS)})


def values(part, place=""):
    """Every metric's value in a record, by its path."""
    if not isinstance(part, dict):
        return {}
    own = {place: math.nan if part["value"] is None else part["value"]} if "value" in part else {}
    return own | {path: value for key, each in part.items() for path, value in values(each, f"{place}/{key}").items()}


def assert_same(remote, local):
    remote, local = remote.to_dict(), local.to_dict()
    assert len(values(local)) > 10
    assert values(remote) == pytest.approx(values(local), rel=1e-9, nan_ok=True)
    stakes = [(each["data"].pop("unpredicted", None) or {}).get("stakes", []) for each in (remote, local)]
    assert stakes[0] == [pytest.approx(stake) for stake in stakes[1]]
    assert remote["data"] | {"digests": None, "file": None} == local["data"] | {"digests": None, "file": None}


@pytest.mark.parametrize("make", [regression, binary, multiclass])
def test_values_equal_the_local_ones(spark, make):
    frame = make()
    assert_same(reporter.evaluate(in_spark(spark, frame)), reporter.evaluate(frame))


def test_costs_give_the_same_threshold(spark):
    frame = binary().with_columns(amount=RANDOM.gamma(2, 3, ROWS))
    costs = {"cost_miss": "amount", "cost_false_alarm": 2}
    remote, local = reporter.evaluate(in_spark(spark, frame), **costs), reporter.evaluate(frame, **costs)
    assert remote.record.best_threshold.on_these_rows.cost == pytest.approx(
        local.record.best_threshold.on_these_rows.cost
    )
    assert remote.record.costs.policies[0].saving.value == pytest.approx(local.record.costs.policies[0].saving.value)
    with pytest.raises(reporter.InputError, match="the cost is -"):
        reporter.evaluate(in_spark(spark, frame.with_columns(-pl.col("amount"))), **costs)


def test_repeated_ids_are_kept_together(spark):
    frame = pl.concat([regression().head(1_500)] * 4)
    remote, local = reporter.evaluate(in_spark(spark, frame)), reporter.evaluate(frame)
    assert_same(remote, local)
    assert remote.record.uncertainty.resampled == "ids"
    assert remote.metrics["mae"].low == pytest.approx(local.metrics["mae"].low)


@pytest.mark.parametrize("history_in_spark", [True, False])
def test_a_forecast_keeps_its_series_whole(spark, history_in_spark):
    table, is_past = panel(), pl.col("ds") < pl.date(2024, 2, 15)
    past, test = table.filter(is_past).drop("yhat"), table.filter(~is_past)
    remote = reporter.evaluate(
        in_spark(spark, test), history=in_spark(spark, past) if history_in_spark else past, season=7
    )
    assert_same(remote, reporter.evaluate(test, history=past, season=7))


def test_joins_and_splits(spark):
    frame = regression().with_columns(
        split=pl.when(pl.col("id") % 3 == 0).then(pl.lit("train")).otherwise(pl.lit("test"))
    )
    predictions, actuals = frame.drop("y_true"), frame.select("id", "y_true")[100:]
    remote = reporter.evaluate(in_spark(spark, predictions), actuals=in_spark(spark, actuals), slice="the.shop")
    assert_same(remote, reporter.evaluate(predictions, actuals=actuals, slice="the.shop"))


def test_models_align_by_key(spark, read):
    frame = regression().drop_nans()
    rows = read(in_spark(spark, frame), in_spark(spark, frame.with_columns(pl.col("y_pred") * 2), 2), comparing=True)
    assert rows.of(1) == [2 * each for each in rows.of(0)]
    assert (rows.reading.aligned_by, len(set(rows.row))) == ("key", frame.height)


def test_summaries_come_from_several_processes_and_merge_in_order(spark, read):
    frame = spark.range(0, 1_000, numPartitions=40).selectExpr("id / 2 as y_true", "1.5 as y_pred")
    seen = read(frame).dataset.map_reduce(
        lambda batch: [(os.getppid(), batch.row.tolist())], lambda left, right: left + right
    )
    assert [row for _, rows in seen for row in rows] == list(range(1, 1_001))
    assert len({executor for executor, _ in seen}) == 2


def test_a_pipelines_vectors(spark, read):
    from pyspark.ml.linalg import Vectors

    rows = [(1.0, Vectors.sparse(9, {1: 2}), Vectors.dense(0.25, 0.75), 1.0), (0.0, None, Vectors.dense(0.9, 0.1), 0.0)]
    assert read(spark.createDataFrame(rows, ["label", "features", "probability", "prediction"])).score == [0.75, 0.1]


def test_a_location_or_table_on_the_command_line(spark, tmp_path, capsys):
    frame = binary()
    frame.write_parquet(tmp_path / "t.parquet")
    in_spark(spark, frame).createOrReplaceTempView("scored")
    assert main(["report", f"spark:{tmp_path}/t.parquet", "--format", "json", "--out", str(tmp_path / "out")]) == 0
    assert_same(reporter.load(tmp_path / "out"), reporter.evaluate(frame))
    assert "6,000" in reporter.inspect("spark:scored")
    assert main(["inspect", "spark:absent"]) == 2
    assert "absent" in capsys.readouterr().err


def test_a_refusal_on_an_executor_is_a_plain_message(spark, refusal):
    frame = spark.range(0, 200_000, numPartitions=2).selectExpr(
        "id / 2 as y_true", "1.5 as y_pred", "if(id = 150000, -1, 1) as w"
    )
    assert refusal(frame, weight="w").startswith("Column 'w' in the table, row 150,001: '-1' is a negative weight.")


def test_a_split_and_weights_come_with_the_actuals(spark):
    frame = regression().with_columns(split=pl.Series(["train", "test"] * (ROWS // 2)), w=RANDOM.random(ROWS))
    tables = frame.select("id", "y_pred"), frame.select("id", "y_true", "split", "w")
    here, there = (
        reporter.evaluate(predictions, actuals=actuals, weight="w").to_dict()
        for predictions, actuals in (tables, [in_spark(spark, each) for each in tables])
    )
    assert there["data"]["rows"] == ROWS // 2
    assert there["metrics"]["mae"]["value"] == pytest.approx(here["metrics"]["mae"]["value"])


def test_a_season_and_validation_rows_are_found(spark):
    day = pl.col("ds").dt.ordinal_day()
    part = pl.when(day < 35).then(pl.lit("train")).when(day < 45).then(pl.lit("val")).otherwise(pl.lit("test"))
    table = panel().with_columns(pl.col("y") + 9 * (day % 7 == 0), split=part)
    remote = reporter.evaluate(in_spark(spark, table), horizon=2)
    assert (remote.record.data.season, remote.record.data.season_detected) == (7, True)
    assert_same(remote, reporter.evaluate(table, horizon=2))


def test_features_tell_other_rows_apart(spark, refusal):
    one, other = (
        spark.range(0, 200, numPartitions=2).selectExpr("int(id / 100) as y_true", "1 as y_pred", f"rand({seed}) as x")
        for seed in (1, 5)
    )
    assert "they differ in 'x'" in refusal(one, other, comparing=True)


def test_stacked_models_with_a_key_of_two_columns(spark):
    rows, actual = np.arange(240), RANDOM.normal(100, 20, 240)
    keys = {"ds": rows // 6, "shop": np.array(["a", "b"])[rows % 2], "sku": rows % 3, "y": actual}
    frame = pl.concat(
        pl.DataFrame(keys | {"y_pred": actual + RANDOM.normal(0, noise, 240), "model": [name] * 240})
        for name, noise in (("one", 2), ("other", 6))
    )
    here, there = (reporter.evaluate(table, task="forecast").record for table in (frame, in_spark(spark, frame)))
    assert there.data.series == 6
    assert there.models["other"].metrics["mase"].value == pytest.approx(here.models["other"].metrics["mase"].value)


def test_several_targets_are_measured_and_compared_as_they_are_locally(spark):
    amounts = RANDOM.normal(size=(ROWS, 2)) * [1, 100]
    noise, tags = RANDOM.normal(size=(2, ROWS, 2)) * [0.5, 70], np.array(["hot", "wet"])

    def outputs(predicted):
        return {"a_true": amounts[:, 0], "b_true": amounts[:, 1], "a_pred": predicted[:, 0], "b_pred": predicted[:, 1]}

    def sets(predicted):
        return {
            name: [tags[row > 0].tolist() for row in each]
            for name, each in (("y_true", amounts), ("y_pred", predicted))
        }

    def scores(predicted):
        return {
            "y_true": (amounts > 0).astype(int).tolist(),
            "y_pred": (1 / (1 + np.exp(-predicted / [1, 99]))).tolist(),
        }

    for layout in (outputs, sets, scores):
        old, new = (pl.DataFrame({"id": np.arange(ROWS) * 3, **layout(amounts + each)}) for each in noise)
        # Lists are the hardest to carry through a join.
        champions = (old, in_spark(spark, old, 2)) if layout is sets else (None, None)
        local = reporter.evaluate(new, against=champions[0]).record
        remote = reporter.evaluate(in_spark(spark, new, 2), against=champions[1]).record
        assert (remote.task, list(remote.targets)) == (local.task, list(local.targets))
        for key, measure in local.metrics.items():
            assert remote.metrics[key].value == pytest.approx(measure.value)
        ours, theirs = (each.differences.get("challenger", each.metrics)[local.primary] for each in (remote, local))
        assert ours.value == pytest.approx(theirs.value)
        assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.25)


@pytest.mark.parametrize(("make", "column"), [(binary, "shop"), (regression, "the.shop")])
def test_protected_groups_have_the_same_gaps(spark, make, column):
    frame = make().with_columns(children=np.arange(ROWS) % 4)
    protected = [column, "children"]
    remote = reporter.evaluate(in_spark(spark, frame), protected=protected)
    assert len(remote.record.fairness) == 3
    assert_same(remote, reporter.evaluate(frame, protected=protected))


@pytest.fixture
def serverless(spark, monkeypatch):
    """Refuses what Databricks' serverless Spark does."""
    from pyspark.errors import AnalysisException

    def refuse(*_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported on serverless compute.")

    for name in ("persist", "cache", "unpersist", "checkpoint", "localCheckpoint"):
        monkeypatch.setattr(type(spark.range(1)), name, refuse)
    return spark


def test_rows_pair_by_position_where_nothing_may_be_persisted(serverless, read, monkeypatch):
    monkeypatch.setattr("reporter.data.engine.spark._STRETCH_BITS", 7)
    one, other = (
        serverless.range(500, numPartitions=parts).selectExpr("id % 7 / 2 as y_true", f"id * {times} as y_pred")
        for parts, times in ((3, 0.5), (2, 1.5))
    )
    rows = read(one, other, comparing=True)
    assert (sorted(rows.of(0)), rows.of(1)) == ([n / 2 for n in range(500)], [3 * each for each in rows.of(0)])


def test_a_frame_that_changes_and_may_not_be_persisted_is_refused(serverless, refusal):
    frame = serverless.range(100).selectExpr(
        "id / 2 as y_true", "double(reflect('java.lang.Math', 'random')) as y_pred"
    )
    assert "spark:TABLE" in refusal(frame)
