"""MLflow's real server, set up as companies run it."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import mlflow
import pytest
from faulty_proxy import faulty_proxy
from mlflow import environment_variables
from mlflow_server import mlflow_server, postgres, postgres_programs, server_with_passwords
from runs import Store, mae, regression

import reporter
from reporter.tracking.tagging import tag_experiment, tag_version

pytestmark = pytest.mark.slow
PASSWORD = "a-made-up-password"


@pytest.fixture(scope="module")
def guarded_uri(tmp_path_factory):
    pytest.importorskip("psycopg2")
    pytest.importorskip("flask_wtf")
    if not postgres_programs():
        pytest.skip("needs PostgreSQL")
    with postgres() as database, server_with_passwords(tmp_path_factory.mktemp("guarded"), database, PASSWORD) as uri:
        yield uri


@pytest.fixture
def guarded(guarded_uri, monkeypatch):
    """On PostgreSQL, behind passwords."""
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    return Store(guarded_uri)


def once(store, **options):
    options = {"tracking_uri": store.uri, "format": "json", "isolate": False} | options
    return reporter.watch(store.experiment, once=True, **options)


def together(work):
    start = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda _: (start.wait(), work())[1], range(2)))


def test_two_watchers_share_the_runs(guarded):
    runs, bare = [guarded.run(regression(seed)) for seed in range(6)], guarded.run()
    counts = together(lambda: once(guarded))
    assert [(each.failed, each.bad, each.reported > 0) for each in counts] == [(0, 0, True)] * 2
    assert sum(each.reported for each in counts) <= len(runs) + 1
    for seed, run in enumerate(runs):
        assert guarded.tags(run).keys() == {"reporter_report", "reporter_examined", "reporter_predictions"}
        history = guarded.client.get_metric_history(run, "reporter/mae")
        assert [each.value for each in history] == [pytest.approx(mae(regression(seed)))]
    assert not guarded.tags(bare)


def test_two_writers_may_add_the_same_tags_and_metrics_at_once(guarded):
    run = guarded.run(regression())
    version = guarded.client.get_model_version(*guarded.version(f"m{guarded.experiment}", run).split("/")[1:])
    keys = [f"key_{number}" for number in range(8)]
    for key in keys:
        together(lambda: tag_experiment(guarded.client, guarded.experiment, key, "value"))  # noqa: B023
        together(lambda: tag_version(guarded.client, version, {key: "value"}))  # noqa: B023
    assert guarded.client.get_model_version(version.name, version.version).tags.keys() == set(keys)
    assert len({report.uri for report in together(lambda: guarded.report(run))}) == 1


def test_the_report_of_a_killed_watcher_is_made_by_another(guarded):
    run = guarded.run(regression())
    with faulty_proxy(guarded.uri) as proxy:
        proxy.rule = lambda request: (first.kill() or "half") if request.method == "PUT" else None
        call = f"watch({guarded.experiment!r}, isolate=False, format='json', tracking_uri={proxy.uri!r})"
        script = f"import reporter.tracking.claims; reporter.tracking.claims.SECONDS = 4; reporter.{call}"
        with subprocess.Popen([sys.executable, "-c", script]) as first:
            try:
                assert first.wait(120) == -9
            finally:
                first.kill()
    lapses = int(guarded.tags(run)["reporter_claim"].split()[1])
    assert (once(guarded).reported, time.time() >= lapses) == (1, True)
    assert reporter.load(run, tracking_uri=guarded.uri).metrics["mae"].value == pytest.approx(mae(regression()))
    assert not guarded.tags(run).keys() & {"reporter_claim", "reporter_error"}


def test_a_wrong_password_and_a_reader_are_told_apart(guarded, cli, monkeypatch):
    from mlflow.server.auth.client import AuthServiceClient

    run = guarded.run(regression())
    words = ["report", run, *guarded.flags, "--format", "json"]
    AuthServiceClient(guarded.uri).create_user("reader", PASSWORD)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "reader")
    assert ("--no-log" in cli(*words).err, cli(*words, "--no-log").status) == (True, 0)
    assert (once(guarded).failed, guarded.tags(run).keys()) == (1, {"reporter_predictions"})
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "another-password")
    assert "(401)" in cli(*words).err


@pytest.fixture(scope="module")
def strict_uri(tmp_path_factory):
    """With workspaces, one host name, and artifacts that go straight to S3."""
    pytest.importorskip("moto")
    if not hasattr(environment_variables, "MLFLOW_ARTIFACTS_PRESIGNED_ONLY"):
        pytest.skip("needs a newer MLflow")
    from stand_ins import s3

    flags = ["--enable-workspaces", "--allowed-hosts", "127.0.0.1:*"]
    flags += ["--artifacts-presigned-only", "--artifacts-destination", "s3://runs"]
    with pytest.MonkeyPatch.context() as patch, s3(patch, "runs"):  # noqa: SIM117
        with mlflow_server(tmp_path_factory.mktemp("strict"), *flags) as uri:
            yield uri


def test_an_upload_in_parts_that_was_interrupted_is_finished(strict_uri, quick_retries):
    store = Store(strict_uri)
    run = store.run(regression())
    with faulty_proxy(strict_uri) as proxy:
        proxy.rule = lambda request: 410 if "complete" in request.path and b"report.json" in request.body else None
        with pytest.raises(reporter.ServiceError):
            store.report(run, tracking_uri=proxy.uri, format="json,html")
        assert "reporter_report" not in store.tags(run)
        proxy.rule = lambda request: None
        report = store.report(run, tracking_uri=proxy.uri, format="json,html")
    assert store.files(run, store.tags(run)["reporter_report"]) == dict(report.files())


def test_a_link_names_its_workspace_and_so_do_ours(strict_uri, cli, monkeypatch):
    mlflow.MlflowClient(strict_uri).create_workspace("team-a")
    with monkeypatch.context() as team:
        team.setenv("MLFLOW_WORKSPACE", "team-a")
        store = Store(strict_uri)
        runs = [store.run(regression(seed)) for seed in range(2)]
    pages = [f"#/experiments/{store.experiment}/runs/{run}" for run in runs]
    links = [f"{strict_uri}/{page}?workspace=team-a" for page in pages]
    assert reporter.report(links[0], format="json").metrics["mae"].value == pytest.approx(mae(regression()))
    comparison = reporter.compare(*links, format="json").uri.split("/")[1]
    assert "workspace 'team-b'" in cli("compare", links[0], links[1].replace("team-a", "team-b")).err
    monkeypatch.setenv("MLFLOW_WORKSPACE", "team-a")
    assert f"({pages[1]}?workspace=team-a)" in store.client.get_run(comparison).data.tags["mlflow.note.content"]
    index = Path(cli("index", store.experiment, *store.flags).out.strip()).read_text(encoding="utf-8")
    assert f"{pages[0]}/artifacts?workspace=team-a" in index


def test_a_rejected_host_name_is_explained_as_that(strict_uri, cli):
    done = cli("report", "0" * 32, "--tracking-uri", strict_uri.replace("127.0.0.1", "localhost"))
    assert (done.status, "--allowed-hosts" in done.err, "Ask for access" in done.err) == (3, True, False), done.err
