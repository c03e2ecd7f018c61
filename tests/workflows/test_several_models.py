"""A run whose table holds several models."""

import polars as pl
import pytest
from reviewing import ANA, SIGNOFF, needs_ssh, write_policy
from runs import regression

import reporter
from reporter.errors import ReporterError
from reporter.workflows.watch_pass import WatchCounts


def two_models():
    good = regression()
    poor = good.with_columns(pl.col("y_pred") + 5)
    return pl.concat([good.with_columns(model=pl.lit("ridge")), poor.with_columns(model=pl.lit("forest"))])


def test_the_watcher_compares_them_once(store):
    run = store.run(files={"predictions.csv": two_models()})
    options = {"once": True, "tracking_uri": store.uri, "format": "json"}
    assert reporter.watch(store.experiment, **options) == WatchCounts(reported=1)
    assert reporter.watch(store.experiment, **options) == WatchCounts()
    assert len(store.files(run, "reports")) == 1
    assert "reporter/mae" not in store.client.get_run(run).data.metrics


@needs_ssh
def test_a_comparison_cannot_be_signed(store, tmp_path, keys):
    run = store.run(files={"predictions.csv": two_models()})
    where = {"tracking_uri": store.uri, "config": write_policy(tmp_path, keys, SIGNOFF)}
    reporter.report(run, tracking_uri=store.uri, format="json")
    with pytest.raises(ReporterError, match="sign-off is for one model"):
        reporter.sign(run, decision="approve", identity=ANA, role="validator", key=keys[ANA], show=len, **where)
