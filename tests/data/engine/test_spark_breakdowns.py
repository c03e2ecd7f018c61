"""Score bands and forecast levels on real PySpark."""

import polars as pl
import pytest
from data.engine.test_spark import assert_same, binary, in_spark, panel, regression, spark  # noqa: F401

import reporter

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("make", "options"), [(binary, {"grade": "shop"}), (regression, {"bands": 4})])
def test_bands_equal_the_local_ones(spark, make, options):  # noqa: F811
    frame = make()
    remote, local = (reporter.evaluate(each, **options).record.bands.every for each in (in_spark(spark, frame), frame))
    assert [band.rows for band in remote] == [band.rows for band in local]
    assert [band.observed.value for band in remote] == pytest.approx([band.observed.value for band in local])


def test_levels_equal_the_local_ones(spark):  # noqa: F811
    frame = panel().with_columns(store=pl.col("unique_id") // 20, item=pl.col("unique_id") % 20).drop("unique_id")
    remote, local = (reporter.evaluate(each, series=["store", "item"]) for each in (in_spark(spark, frame), frame))
    assert list(remote.record.levels) == ["total", "store", "item", "store & item"]
    assert_same(remote, local)
