"""Several reports on one run: each caller gets its own, and keeps the predictions behind it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from reviewing import ANA, SIGNOFF, needs_ssh, write_policy
from runs import mae, regression

import reporter


def digests(store, run):
    return {hashlib.sha256(content).hexdigest() for content in store.files(run, "reporter").values()}


def log(store, run, seed, **options):
    return reporter.log_report(regression(seed), run_id=run, tracking_uri=store.uri, format="json", **options)


def test_calls_at_once_each_get_their_own_report(server):
    run = server.run()
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda seed: log(server, run, seed), range(4)))
    assert [each.metrics["mae"].value for each in reports] == pytest.approx([mae(regression(n)) for n in range(4)])
    assert {each.record.data.digests["predictions"] for each in reports} <= digests(server, run)
    assert f"runs:/{run}/{server.tags(run)['reporter_report']}" in {each.uri for each in reports}


def test_losing_the_race_to_add_a_tag_costs_no_report(store, monkeypatch):
    run, real, raced = store.run(), MlflowClient.log_batch, set()

    def log_batch(client, run_id, *, tags=(), **more):
        if tags and tags[0].key not in raced:
            raced.add(tags[0].key)
            raise MlflowException("(sqlite3.IntegrityError) UNIQUE constraint failed: tags.key, tags.run_uuid")
        return real(client, run_id, tags=tags, **more)

    monkeypatch.setattr(MlflowClient, "log_batch", log_batch)
    assert log(store, run, 1).uri.endswith(store.tags(run)["reporter_report"])


def test_the_run_gives_the_same_report_again(store):
    run = store.run()
    assert log(store, run, 1).uri == store.report(run).uri


def test_a_report_by_the_first_release_keeps_its_predictions_too(store):
    run = store.run(regression(1))
    digest = store.report(run).record.data.digests["predictions"]
    store._artifacts(run).delete_artifacts(f"reporter/predictions-{digest[:16]}.parquet")
    for seed in (2, 3):
        reporter.log_predictions(regression(seed), run_id=run, tracking_uri=store.uri)
    assert digest in digests(store, run)
    # Those that no report was made from are replaced.
    assert len(digests(store, run)) == 2


@needs_ssh
def test_an_earlier_report_is_signed_against_its_own_predictions(store, keys, tmp_path, monkeypatch):
    monkeypatch.setattr("reporter.render.certificate.certificate", lambda *_: b"")
    run, config = store.run(), write_policy(tmp_path, keys, SIGNOFF)
    first, _ = (log(store, run, seed, config=config) for seed in (1, 2))
    # As when the first call finishes last.
    store.client.set_tag(run, "reporter_report", first.uri.split("/", 2)[2])
    how = {"decision": "approve", "identity": ANA, "role": "validator", "key": keys[ANA], "show": len}
    state = reporter.sign(run, **how, tracking_uri=store.uri, config=config)
    assert "numbers" in state.entries[0].statement.reproduced
