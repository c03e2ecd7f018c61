"""MLflow's internals still behave as this package relies on. The evaluator's test is with `log_report`'s."""

import threading
from concurrent.futures import ThreadPoolExecutor

from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_TIMEOUT as TIMEOUT

from reporter.tracking.mlflow_internals import download_artifacts, open_repository, override_settings


def test_a_setting_holds_for_one_thread_and_yields_to_the_environment(monkeypatch):
    monkeypatch.delenv(TIMEOUT.name, raising=False)
    with override_settings({TIMEOUT.name: 7}), ThreadPoolExecutor(1) as other:
        assert (TIMEOUT.get(), other.submit(lambda: TIMEOUT.get()).result()) == (7, TIMEOUT.default)
        monkeypatch.setenv(TIMEOUT.name, "9")
        assert TIMEOUT.get() == 9


def test_a_download_has_our_settings_and_leaves_no_thread(tmp_path, monkeypatch, server_uri):
    monkeypatch.delenv(TIMEOUT.name, raising=False)
    repository, seen = open_repository("mlflow-artifacts:/0/run", server_uri), []
    monkeypatch.setattr(repository, "list_artifacts", lambda path=None: [])
    monkeypatch.setattr(
        repository, "_download_file", lambda **_: seen.append((TIMEOUT.get(), threading.current_thread()))
    )
    with override_settings({TIMEOUT.name: 7}):
        download_artifacts(repository, "file", str(tmp_path))
    assert [(timeout, thread.is_alive()) for timeout, thread in seen] == [(7, False)]
    assert repository.thread_pool.submit(int).result() == 0  # an upload in parts needs it next
    assert repository.artifact_uri.startswith(server_uri)
