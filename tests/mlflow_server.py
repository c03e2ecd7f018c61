"""Real MLflow stores for tests: a SQLite file, and `mlflow server` on loopback with proxied artifacts."""

import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path


@functools.cache
def _empty_database():
    """Making MLflow's tables takes seconds, so it is done once and copied."""
    from mlflow import MlflowClient

    folder = tempfile.TemporaryDirectory(prefix="reporter-tests-")
    MlflowClient(f"sqlite:///{folder.name}/mlflow.db").search_registered_models()
    return folder


def sqlite_store(folder):
    """The tracking URI of a new, empty store. Give its experiments an artifact_location, as `new_experiment` does."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    return f"sqlite:///{shutil.copy(Path(_empty_database().name, 'mlflow.db'), folder)}"


def new_experiment(client, name=None):
    """The id of a new experiment, whose artifacts are beside the database or on the server."""
    name = name or f"test-{uuid.uuid4().hex[:8]}"
    _, is_file, database = client.tracking_uri.partition("sqlite:///")
    return client.create_experiment(
        name, str(Path(database).parent / "artifacts" / uuid.uuid4().hex) if is_file else None
    )


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, folder, environment=None):
    """Run a server until the block ends, then stop it and every process it started."""
    log = Path(folder, f"server-{port}.log")
    with log.open("wb") as output:
        server = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        _wait_for(server, port, log)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def mlflow_server(folder, *flags, environment=None):
    """`with mlflow_server(folder) as uri`. It takes several seconds to start, so share one among tests."""
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", sqlite_store(folder), "--artifacts-destination", f"{folder}/artifacts", *flags]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    return serving(command, port, folder, quiet | path | (environment or {}))


def _wait_for(server, port, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            if connection.recv(4) == b"HTTP":
                return
        time.sleep(0.2)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")
