"""Every use of MLflow beyond its public API, each with its reason. Importing this changes nothing in MLflow."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from mlflow import environment_variables
from mlflow.store.artifact.artifact_repo import ArtifactRepository as ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.artifact.mlflow_artifacts_repo import MlflowArtifactsRepository
from mlflow.utils.autologging_utils import disable_autologging
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.name_utils import _GENERATOR_NOUNS, _GENERATOR_PREDICATES
from mlflow.utils.rest_utils import http_request, verify_rest_response
from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri, is_local_uri

_overrides: ContextVar[Mapping[str, Any] | None] = ContextVar("reporter_mlflow_settings", default=None)
# These say where the work is, as the caller chose. The others are only better defaults.
_OUTRANK_THE_ENVIRONMENT = ("MLFLOW_TRACKING_URI", "MLFLOW_WORKSPACE")


@contextmanager
def override_settings(values: Mapping[str, Any]) -> Iterator[None]:
    """Give MLflow's settings these values for the calling thread alone. A wait in the environment still wins.

    MLflow takes timeouts and retries, and its plugins the store, only from the environment, which the user's threads
    and child processes share. So each setting is patched to look at a context variable first.
    """
    for name in values:
        if setting := getattr(environment_variables, name, None):
            setting.get = partial(_read_setting, setting)
    before = _overrides.set(values)
    try:
        yield
    finally:
        _overrides.reset(before)


def _read_setting(setting: Any) -> Any:
    own = _overrides.get() or {}
    if setting.name in own and (setting.name in _OUTRANK_THE_ENVIRONMENT or not setting.defined):
        return own[setting.name]
    return type(setting).get(setting)


def workspace() -> str | None:
    """The one that this thread's requests name. Older versions have none."""
    context = sys.modules.get("mlflow.utils.workspace_context")
    return context.get_request_workspace() if context else None


def registry_uri(client: Any) -> str:
    """The public call gives the process's default, not this client's."""
    return client._registry_uri


def databricks_user(uri: str) -> str:
    """Who is signed in, which names their home folder. MLflow has no call for it."""
    path = "/api/2.0/preview/scim/v2/Me"
    return verify_rest_response(http_request(get_databricks_host_creds(uri), path, "GET"), path).json()["userName"]


def worker_threads(count: int) -> ThreadPoolExecutor:
    """Threads that share the calling thread's settings."""
    return ThreadPoolExecutor(count, "reporter", initializer=_overrides.set, initargs=(_overrides.get(),))


def request_health(uri: str, seconds: int) -> Any:
    """The server's reply to one request, with MLflow's credentials. No public call can do without retries."""
    return http_request(get_default_host_creds(uri), "/health", "GET", 0, timeout=seconds, raise_on_status=False)


def sampled_history(client: Any, run_id: str, key: str, most: int) -> list[tuple[int, int, float]]:
    """Steps, times and values, thinned by the store as for the UI's charts. The public call fetches every one."""
    if client.tracking_uri.startswith("http"):
        path = "/api/2.0/mlflow/metrics/get-history-bulk-interval"
        asked = {"run_ids": run_id, "metric_key": key, "max_results": most}
        reply = http_request(get_default_host_creds(client.tracking_uri), path, "GET", params=asked)
        found = verify_rest_response(reply, path).json().get("metrics", [])
        return [(int(each.get("step", 0)), int(each["timestamp"]), float(each["value"])) for each in found]
    # Only MLflow 3's stores can thin a history themselves.
    thinned = getattr(client._tracking_client.store, "get_metric_history_bulk_interval", None)
    history = thinned([run_id], key, most, None, None) if thinned else client.get_metric_history(run_id, key)
    return [(each.step, each.timestamp, each.value) for each in history]


def without_autologging() -> AbstractContextManager[None]:
    """MLflow would log each table that a model predicts as a dataset of the run. The public switch forgets settings."""
    return disable_autologging()


def is_made_up(run_name: str) -> bool:
    """Whether MLflow drew this name, such as bold-ant-123, which nothing on the run says."""
    words = run_name.split("-")
    return len(words) == 3 and words[0] in _GENERATOR_PREDICATES and words[1] in _GENERATOR_NOUNS


def opens_databases() -> bool:
    """MLflow 2 does not with SQLAlchemy 2.1, though it allows that version. Asking a client would make a database."""
    try:
        import mlflow.store.db.utils  # noqa: F401
    except ImportError:
        return False
    return True


def local_path(uri: str) -> str:
    """The path that MLflow itself takes a local URI for."""
    return local_file_uri_to_path(uri)


def is_local(location: str) -> bool:
    return is_local_uri(location, False)


def open_repository(location: str, tracking_uri: str) -> Any:
    """What MlflowClient's own artifact calls use, without two of their faults.

    They keep a thread pool for each of the last thousand runs, and in MLflow 2 they ask the process's default server
    for proxied files, whichever server the client is for.
    """
    if location.startswith("mlflow-artifacts:"):
        location = MlflowArtifactsRepository.resolve_uri(location, tracking_uri)
    if not location.startswith("models:"):
        location = add_databricks_profile_info_to_artifact_uri(location, tracking_uri)
    takes_store = "tracking_uri" in inspect.signature(get_artifact_repository).parameters  # MLflow 2 does not
    return get_artifact_repository(location, **({"tracking_uri": tracking_uri} if takes_store else {}))


def azure_files(repository: Any) -> tuple[str, Any]:
    """The folder that an Azure ML repository stands for, and the plugin's client for all the files around it."""
    folder = (repository.artifacts.path or "").strip("/")
    return f"{folder}/" if folder not in ("", ".") else "", repository.artifacts


def download_artifacts(repository: Any, path: str, into: str) -> str:
    """The repository's own threads would lack our settings, and outlive the download. Uploads in parts need them."""
    own = repository.thread_pool
    try:
        with worker_threads(8) as repository.thread_pool:
            return repository.download_artifacts(path, into)
    finally:
        repository.thread_pool = own


def is_running_evaluators() -> bool:
    """Whether MLflow asks the caller, an evaluator's `can_evaluate`, in order to run it rather than to choose it.

    An `evaluate` that names no evaluators asks each installed one whether to join in, with the same arguments as
    when it is named. Only the asking function tells the two apart.
    """
    return sys._getframe(2).f_code.co_name == "_evaluate"


def builtin_evaluator_config() -> Mapping[str, Any]:
    """The settings of MLflow's own evaluator in the `evaluate` that runs the caller, which is told only its own.

    Both must judge the same class, or the run would hold two recalls that disagree.
    """
    bundles = sys._getframe(2).f_locals.get("evaluators", ())
    return next((each.config or {} for each in bundles if each.name in ("default", "classifier", "regressor")), {})
