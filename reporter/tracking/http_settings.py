"""How long this package's own calls wait and how often they try, with a few other settings of MLflow."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from mlflow.exceptions import MlflowException

from reporter.errors import InputError
from reporter.tracking.errors import RefusedError, explain
from reporter.tracking.mlflow_internals import override_settings

_ANY_STORE = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": False,
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": True,
    "MLFLOW_ALLOW_FILE_STORE": True,
}
# Five tries over about five seconds, where MLflow's own take four minutes.
_SERVER = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": 4,
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": 0.35,
    # Jitter would draw on the user's `random` state.
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": 0.0,
    "MLFLOW_HTTP_REQUEST_TIMEOUT": 60,
}


def is_server(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


def own_settings(tracking_uri: str, workspace: str | None = None) -> AbstractContextManager[None]:
    where = {"MLFLOW_TRACKING_URI": tracking_uri} | ({"MLFLOW_WORKSPACE": workspace} if workspace else {})
    return override_settings({**_ANY_STORE, **where, **(_SERVER if is_server(tracking_uri) else {})})


def ensure(write: Callable[[], object], is_done: Callable[[], object]) -> None:
    """For the writes that MLflow will not repeat, in case the first arrived. Another writer may also have done it."""
    for wait in (0, 1, 2, None):
        try:
            write()
            return
        except MlflowException as error:
            if is_done():
                return
            if wait is None or isinstance(explain(error, ""), RefusedError | InputError):
                raise
            time.sleep(wait)
