"""Model reports from MLflow runs: metrics with intervals, explained in plain words, as HTML and PDF."""

from importlib import import_module
from typing import Any

from reporter.version import VERSION as __version__

# Each name is imported on first use, so that `import reporter` costs nothing.
_HOMES = {
    "evaluate": "workflows.report",
    "report": "workflows.report",
    "compare": "workflows.report",
    "inspect": "workflows.report",
    "load": "workflows.report",
    "Report": "result",
    "add_metric": "metrics.catalogue.custom",
    "log_predictions": "workflows.log_predictions",
    "log_report": "workflows.log_report",
    "watch": "workflows.watch",
    "index": "workflows.index",
    "sign": "workflows.sign",
    "verify": "workflows.verify",
    "promote": "workflows.promote",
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
