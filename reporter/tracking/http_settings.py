"""How long this package's own calls wait and how often they try, with a few other settings of MLflow.

MLflow reads them from the environment, which every thread and child process shares. So each setting is taught to
look first at a context variable, which only this package's calls set. A value in the environment always wins.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from mlflow import environment_variables
from mlflow.exceptions import MlflowException

from reporter.errors import InputError
from reporter.tracking.errors import RefusedError, explain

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
_current: ContextVar[Mapping[str, Any] | None] = ContextVar("reporter_mlflow_settings", default=None)


def is_server(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


@contextmanager
def own_settings(tracking_uri: str) -> Iterator[None]:
    before = _current.set(_ANY_STORE | (_SERVER if is_server(tracking_uri) else {}))
    try:
        yield
    finally:
        _current.reset(before)


def worker_threads(count: int) -> ThreadPoolExecutor:
    """Threads that share the calling thread's settings."""
    return ThreadPoolExecutor(count, "reporter", initializer=_current.set, initargs=(_current.get(),))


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


def _read(setting: Any) -> Any:
    own = _current.get() or {}
    return own[setting.name] if setting.name in own and not setting.defined else type(setting).get(setting)


for _name in _ANY_STORE | _SERVER:
    if _setting := getattr(environment_variables, _name, None):
        _setting.get = partial(_read, _setting)
