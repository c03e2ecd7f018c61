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


def mlflow_server(folder, *flags, database=None, environment=None):
    """`with mlflow_server(folder) as uri`. It takes several seconds to start, so share one among tests."""
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", database or sqlite_store(folder)]
    command += ["--artifacts-destination", f"{folder}/artifacts", *flags]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    return serving(command, port, folder, quiet | path | (environment or {}))


def postgres_programs():
    """Their folder, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres():
    """The URI of a new PostgreSQL database on loopback. It refuses to run as root."""
    programs, port, user = postgres_programs(), free_port(), "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="reporter-tests-") as folder:
        if user:
            shutil.chown(folder, user)
        run = functools.partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run([programs / "initdb", "-D", "data", "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync"])
        control = [programs / "pg_ctl", "-D", "data", "-l", "log"]
        run([*control, "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start"])
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        finally:
            run([*control, "-m", "immediate", "stop"])


def server_with_passwords(folder, database, admin_password):
    """MLflow's basic-auth app, whose first user is `admin`. Others may only read, until they are given more."""
    settings = f"[mlflow]\ndefault_permission = READ\ndatabase_uri = {database}\nauth_cache_ttl_seconds = 600\n"
    Path(folder, "auth.ini").write_text(f"{settings}admin_username = admin\nadmin_password = {admin_password}\n")
    environment = {"MLFLOW_AUTH_CONFIG_PATH": f"{folder}/auth.ini", "MLFLOW_FLASK_SERVER_SECRET_KEY": "made-up"}
    return mlflow_server(folder, "--app-name", "basic-auth", database=database, environment=environment)


def _wait_for(server, port, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            if connection.recv(4) == b"HTTP":
                return
        time.sleep(0.2)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")
