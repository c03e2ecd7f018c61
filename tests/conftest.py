"""Fixtures import MLflow when first used, so that the other tests start quickly."""

import os
from types import SimpleNamespace

import pytest
from faulty_proxy import faulty_proxy
from hypothesis import settings

from reporter.cli import main

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DO_NOT_TRACK"] = "1"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_NAME"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    from mlflow_server import sqlite_store

    return sqlite_store(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def server_uri(tmp_path_factory):
    from mlflow_server import mlflow_server

    with mlflow_server(tmp_path_factory.mktemp("server")) as uri:
        yield uri


@pytest.fixture
def store(database):
    from runs import Store

    return Store(database)


@pytest.fixture
def server(server_uri):
    from runs import Store

    return Store(server_uri)


@pytest.fixture
def proxy(server_uri):
    with faulty_proxy(server_uri) as running:
        yield running


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")


@pytest.fixture
def training(store, monkeypatch):
    """The store, as the one that a training script has chosen."""
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", store.experiment)
    yield store
    while mlflow.active_run():
        mlflow.end_run()


@pytest.fixture
def cli(capsys):
    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert "Traceback" not in err
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    from reviewing import ANA, BEN, CAM, make_key

    folder = tmp_path_factory.mktemp("keys")
    return {identity: make_key(folder / identity[:3]) for identity in (ANA, BEN, CAM)}
