"""Model reports from MLflow runs: metrics with intervals, explained in plain words, as HTML and PDF."""

from importlib import import_module
from typing import Any

from reporter.version import VERSION as __version__

# Each name is imported on first use, so that `import reporter` costs nothing.
_HOMES = {
    "evaluate": "api",
    "report": "api",
    "compare": "api",
    "inspect": "api",
    "load": "api",
    "Report": "result",
    "add_metric": "metrics.custom",
    "log_predictions": "tracking.predictions",
    "log_report": "tracking.automatic",
    "watch": "tracking.watcher",
    "index": "tracking.experiment_index",
    "sign": "review.signing",
    "verify": "review.verifying",
    "promote": "review.promoting",
    "ReporterError": "errors",
    "InputError": "errors",
    "ServiceError": "errors",
    "NotPassedError": "errors",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reporter' has no attribute '{name}'")
    return getattr(import_module(f"reporter.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
