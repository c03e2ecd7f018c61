"""Opens an MLflow store: never a new one by mistake, and without a long wait for one that is down."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from reporter.errors import InputError, ServiceError
from reporter.options import Options
from reporter.redact import without_credentials
from reporter.tracking.errors import explained, unreachable
from reporter.tracking.http_settings import is_server, own_settings
from reporter.tracking.mlflow_internals import local_path, request_health
from reporter.tracking.uris import linked_workspace, read_link

_SECONDS_TO_ANSWER = 8
_LONGEST_RETRY_AFTER = 2
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
# These two ask the process for its store, whichever the client is for.
_PLUGINS = {"arn": "sagemaker-mlflow", "azureml": "azureml-mlflow"}
_CURE = "Give the store with --tracking-uri or MLFLOW_TRACKING_URI, as sqlite:///PATH/mlflow.db or http://HOST:PORT."


@contextmanager
def connect(options: Options, source: object = None) -> Iterator[MlflowClient]:
    """A client for the `with` block, in which MLflow's failures become this package's errors.

    A `source` that is a link into the MLflow UI names the workspace, and the server unless the settings name one.
    """
    link = source.strip() if isinstance(source, str) and is_server(source.strip()) else None
    uri = options.tracking_uri or _tracking_uri(link)
    with own_settings(uri, link and linked_workspace(link)), explained(uri):
        check_store(uri)
        yield _client(uri)


def _client(uri: str) -> MlflowClient:
    plugin = _PLUGINS.get(_scheme(uri))
    if plugin and mlflow.get_tracking_uri() != uri:
        raise InputError(
            f"{plugin} works only with the store that mlflow.set_tracking_uri() chose, which is not "
            f"{without_credentials(uri)}. Call that with this address first."
        )
    try:
        return MlflowClient(uri)
    except MlflowException as error:
        if not hasattr(error, "supported_uri_schemes"):
            raise
        cure = f"Install {plugin}." if plugin else _CURE
        raise InputError(f"Neither MLflow nor a plugin knows the address {without_credentials(uri)}. {cure}") from None


def current_run_id() -> str:
    """This thread's active run, else its last."""
    if active := mlflow.active_run():
        return active.info.run_id
    with own_settings(mlflow.get_tracking_uri()), explained(mlflow.get_tracking_uri()):
        if run := mlflow.last_active_run():
            return run.info.run_id
    raise InputError("No MLflow run is active or has just ended. Call this inside mlflow.start_run(), or name the run.")


def check_store(uri: str) -> None:
    """Fail at once where MLflow would make a new store, or try for minutes."""
    if is_server(uri):
        _check_server(uri)
    elif _scheme(uri) in _DATABASES:
        _check_database(uri)
    elif _is_folder(uri):
        _check_folder(Path(local_path(uri)))


def _scheme(uri: str) -> str:
    return urlsplit(uri).scheme.partition("+")[0]


def _is_folder(uri: str) -> bool:
    return (_scheme(uri) == "file" or len(_scheme(uri)) <= 1) and uri != "databricks"


def _tracking_uri(link: str | None) -> str:
    configured = mlflow.get_tracking_uri()
    # Credentials in the environment are for the configured server, and go to no other.
    return read_link(link)[0] if link and (_is_folder(configured) or _scheme(configured) in _DATABASES) else configured


def _check_server(uri: str) -> None:
    """One try with a short wait. A quick failure may pass, so it is left to the real calls, which try again."""
    seconds = int(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", _SECONDS_TO_ANSWER))
    try:
        reply = request_health(uri, seconds)
    except MlflowException as error:
        if "timed out" in str(error):
            slow = f"It gave no answer in {seconds} seconds; MLFLOW_HTTP_REQUEST_TIMEOUT allows longer."
            raise unreachable(uri, slow) from None
        return
    wait = reply.headers.get("Retry-After", "0")
    if reply.status_code == 503 and not (wait.isdigit() and int(wait) <= _LONGEST_RETRY_AFTER):
        raise unreachable(uri, f"It is out of service (503), with Retry-After: {wait[:40]}.")


def _check_database(uri: str) -> None:
    import sqlalchemy

    url = sqlalchemy.make_url(uri)
    if url.get_backend_name() == "sqlite":
        _check_database_file(Path((url.database or "").removeprefix("file:")))
        return
    # ImportError: the database's driver is not installed.
    with explained(uri, ImportError):
        sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect().close()


def _check_database_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no MLflow database at {path.absolute()}. {_CURE}")
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=20)) as database:
        try:
            database.execute("SELECT 1 FROM experiments LIMIT 1")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_NOTADB):
                raise InputError(f"{path} is not an MLflow database. {_CURE}") from None
            raise


def _check_folder(path: Path) -> None:
    if path.is_file():
        raise InputError(f"{path} is a file. For a database, use --tracking-uri sqlite:///{path}")
    if not any(path.glob("*/meta.yaml")):
        raise InputError(f"{path.absolute()} is not a folder of MLflow runs. {_CURE}")


def is_answering(client: MlflowClient) -> bool:
    try:
        with explained(client.tracking_uri):
            client.search_experiments(max_results=1)
    except ServiceError:
        return False
    return True
