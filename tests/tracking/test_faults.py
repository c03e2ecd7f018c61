"""Stores that are down, closed, moved or mistyped."""

import base64
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mlflow import MlflowClient, environment_variables
from mlflow_server import free_port, sqlite_store
from runs import Store, names_in, regression

import reporter
from reporter.options import Options
from reporter.tracking.client import connect

JSON = ["--format", "json"]


@pytest.mark.parametrize("fault", [429, 500, 503, "drop", "lose-reply"])
def test_each_request_survives_a_passing_fault(server, proxy, quick_retries, fault):
    run = server.run(regression())
    proxy.rule = lambda request: fault if [each.path for each in proxy.requests].count(request.path) % 2 else None
    report = server.report(run, tracking_uri=proxy.uri)
    assert server.files(run, server.tags(run)["reporter_report"]) == dict(report.files())
    assert len(server.client.get_metric_history(run, "reporter/mae")) == 1
    reporter.compare(run, regression(1), tracking_uri=proxy.uri, format="json")
    assert len(server.client.search_runs([server.experiment])) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [("drop", "Cannot reach"), (502, "HTTP 502"), ((503, b"", {"Retry-After": 600}), "out of service")],
)
def test_a_server_that_goes_down_leaves_the_report_on_disk(cli, server, proxy, quick_retries, fault, message):
    run = server.run(regression())
    fetched = lambda: any(each.path.endswith("/predictions.parquet") for each in proxy.requests[:-1])  # noqa: E731
    proxy.rule = lambda request: fault if fetched() else None
    done = cli("report", run, "--tracking-uri", proxy.uri, *JSON)
    (kept,) = Path("reports").iterdir()
    assert (done.status, message in done.err, str(kept.resolve()) in done.err) == (3, True, True), done.err
    assert reporter.load(kept).record.data.rows == 60


@pytest.mark.slow
@pytest.mark.parametrize("accepts", [False, True])
def test_a_dead_server_is_given_up_long_before_mlflow_would(accepts):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1] if accepts else free_port()}"
        command = [sys.executable, "-m", "reporter", "report", "0" * 32, "--tracking-uri", uri]
        started, done = time.monotonic(), subprocess.run(command, capture_output=True, text=True, timeout=60)
    print(f"gave up after {time.monotonic() - started:.1f} s")
    assert (done.returncode, "Cannot reach" in done.stderr) == (3, True), done.stderr


@pytest.mark.parametrize(
    ("settings", "header"),
    [
        ({"USERNAME": "ana", "PASSWORD": "open-sesame"}, f"Basic {base64.b64encode(b'ana:open-sesame').decode()}"),
        ({"TOKEN": "open-sesame"}, "Bearer open-sesame"),
    ],
)
def test_credentials_come_from_mlflows_settings(cli, server, proxy, monkeypatch, settings, header):
    words = ["report", server.run(regression()), "--tracking-uri", proxy.uri, *JSON]
    proxy.rule = lambda request: None if request.headers.get("Authorization") == header else 401
    refused = cli(*words)
    assert (refused.status, "MLFLOW_TRACKING_TOKEN" in refused.err, len(proxy.requests) < 4) == (3, True, True)
    for name, value in settings.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)
    assert cli(*words).status == 0
    proxy.rule = lambda request: (410, b"who is open-sesame?", {})
    assert "who is ***" in cli(*words).err


@pytest.mark.parametrize("refused", ["", "/artifacts/"])
def test_read_only_access_keeps_the_report_and_names_the_cure(cli, server, proxy, refused):
    words = ["report", server.run(regression()), "--tracking-uri", proxy.uri, *JSON]
    proxy.rule = lambda request: 403 if request.writes and refused in request.path else None
    done = cli(*words)
    assert (done.status, all(word in done.err for word in ("403", "--no-log", "kept in"))) == (3, True), done.err
    assert cli(*words, "--no-log").status == 0


def test_a_deleted_run_is_read_but_not_written(cli, store):
    run = store.run(regression())
    store.client.delete_run(run)
    before, done = store.snapshot(run), cli("report", run, *store.flags, *JSON)
    assert (done.status, "mlflow runs restore" in done.err, store.snapshot(run)) == (2, True, before)
    assert cli("report", run, *store.flags, *JSON, "--no-log").status == 0


def test_a_moved_artifact_folder_is_named(cli, tmp_path):
    store = Store(sqlite_store(tmp_path / "store"))
    run = store.run(regression())
    shutil.move("store/artifacts", "elsewhere")
    done = cli("report", run, *store.flags)
    assert (done.status, "does not exist here" in done.err, Path("store/artifacts").exists()) == (2, True, False)
    assert reporter.watch(store.experiment, once=True, tracking_uri=store.uri, isolate=False).bad == 1


def test_served_artifacts_ask_for_the_server(cli, store):
    experiment = store.client.create_experiment(f"served-{store.experiment}", "mlflow-artifacts:/7")
    done = cli("report", store.client.create_run(experiment).info.run_id, *store.flags)
    assert (done.status, "--tracking-uri http://" in done.err) == (2, True)


@pytest.mark.parametrize(
    "uri", [None, "sqlite:///mlflw.db", "sqlite:///a/b.db", "mlrns", "file:mlrns", "localhost:5000", "htp://127.0.0.1"]
)
def test_a_mistyped_store_is_not_created(cli, uri):
    done = cli("report", "0" * 32, *(["--tracking-uri", uri] if uri else []))
    assert (done.status, "--tracking-uri" in done.err, names_in()) == (2, True, []), done.err


@pytest.mark.parametrize("content", [b"", b"some text that is long enough to be a header"])
def test_another_file_is_not_made_a_store(cli, content):
    Path("other.db").write_bytes(content)
    assert "not an MLflow database" in cli("report", "0" * 32, "--tracking-uri", "sqlite:///other.db").err
    assert "sqlite:///other.db" in cli("report", "0" * 32, "--tracking-uri", "other.db").err
    assert Path("other.db").read_bytes() == content


def test_an_old_mlruns_folder_opens(monkeypatch):
    with monkeypatch.context() as old:
        old.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        client = MlflowClient(Path("mlruns").resolve().as_uri())
        run = client.create_run("0").info.run_id
        client.log_text(run, regression().write_csv(), "predictions.csv")
    command = [sys.executable, "-m", "reporter", "report", run, *JSON]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "reporter_report" in client.get_run(run).data.tags
    assert names_in() == ["mlruns", "reports"]


def test_the_shorter_waits_are_for_our_calls_alone(server, monkeypatch):
    from concurrent.futures import ThreadPoolExecutor

    retries, environment = environment_variables.MLFLOW_HTTP_REQUEST_MAX_RETRIES, dict(os.environ)
    with connect(Options(tracking_uri=server.uri)), ThreadPoolExecutor(1) as other_thread:
        assert retries.get() < retries.default == other_thread.submit(retries.get).result()
        assert dict(os.environ) == environment
    assert retries.get() == retries.default
    monkeypatch.setenv(retries.name, "9")
    with connect(Options(tracking_uri=server.uri)):
        assert retries.get() == 9


@pytest.mark.slow
def test_artifacts_on_s3(cli, tmp_path, monkeypatch):
    boto3 = pytest.importorskip("boto3")
    pytest.importorskip("moto")
    from mlflow_server import serving

    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    settings = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true"}
    settings |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_ENDPOINT_URL": endpoint, "MLFLOW_S3_ENDPOINT_URL": endpoint}
    for name, value in (settings | {"AWS_MAX_ATTEMPTS": "1"}).items():
        monkeypatch.setenv(name, value)
    store = Store(sqlite_store(tmp_path))
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port, tmp_path):
        s3 = boto3.client("s3", endpoint_url=endpoint)
        s3.create_bucket(Bucket="runs")
        store.experiment = store.client.create_experiment("s3", "s3://runs/1")
        for run in (store.run(regression()), store.run(files={"eval/predictions.csv": regression()})):
            assert cli("report", run, *store.flags).status == 0
            before = store.snapshot(run)
            assert cli("report", run, *store.flags).status == 0
            assert store.snapshot(run) == before
            key = f"1/{run}/artifacts/{store.tags(run)['reporter_report']}/report.pdf"
            assert s3.get_object(Bucket="runs", Key=key)["Body"].read(4) == b"%PDF"
        store.experiment = store.client.create_experiment("gone", "s3://gone/1")
        stale = cli("report", store.run(), *store.flags)
        assert (stale.status != 0, "s3://gone/1" in stale.err) == (True, True), stale.err
    down = cli("report", run, *store.flags)
    assert (down.status, "Cannot reach s3://runs" in down.err) == (3, True), down.err
