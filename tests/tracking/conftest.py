from types import SimpleNamespace

import mlflow
import pytest
from faulty_proxy import faulty_proxy
from mlflow_server import mlflow_server, sqlite_store
from runs import Store

from reporter.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return sqlite_store(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def server_uri(tmp_path_factory):
    with mlflow_server(tmp_path_factory.mktemp("server")) as uri:
        yield uri


@pytest.fixture
def store(database):
    return Store(database)


@pytest.fixture
def server(server_uri):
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
