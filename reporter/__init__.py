"""Model reports from MLflow runs: metrics with intervals, explained in plain words, as HTML and PDF."""

from importlib import import_module
from typing import TYPE_CHECKING

from reporter.version import VERSION

__version__ = VERSION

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
    "autolog": "workflows.autolog",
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

if TYPE_CHECKING:
    from reporter.errors import InputError as InputError
    from reporter.errors import NotPassedError as NotPassedError
    from reporter.errors import ReporterError as ReporterError
    from reporter.errors import ServiceError as ServiceError
    from reporter.metrics.catalogue.custom import add_metric as add_metric
    from reporter.result import Report as Report
    from reporter.workflows.autolog import autolog as autolog
    from reporter.workflows.index import index as index
    from reporter.workflows.log_predictions import log_predictions as log_predictions
    from reporter.workflows.log_report import log_report as log_report
    from reporter.workflows.promote import promote as promote
    from reporter.workflows.report import compare as compare
    from reporter.workflows.report import evaluate as evaluate
    from reporter.workflows.report import inspect as inspect
    from reporter.workflows.report import load as load
    from reporter.workflows.report import report as report
    from reporter.workflows.sign import sign as sign
    from reporter.workflows.verify import verify as verify
    from reporter.workflows.watch import watch as watch
else:
    # Hidden from type checkers, which would otherwise accept any name.
    __all__ = ["__version__", *_HOMES]

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'reporter' has no attribute '{name}'")
        return getattr(import_module(f"reporter.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
