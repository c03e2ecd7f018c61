"""The feature importances that a run logged as JSON, as the autologgers of LightGBM and XGBoost do."""

import json
import math
import re

from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.record.tracked import MOST_FEATURES, Importance, LoggedImportances
from reporter.redact import mask_cells
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.model_files import SMALL_BYTES

_FILE = re.compile(r"feature_importances?(?:_(\w+))?\.json")
# What splits gain says more than how many there are.
_PREFERRED = ("total_gain", "gain", None)


def logged_importances(client: MlflowClient, run: Run) -> LoggedImportances | None:
    artifacts = Artifacts.of(client, run)
    small = (entry.path for entry in artifacts.list() if not entry.is_dir and (entry.file_size or 0) <= SMALL_BYTES)
    files = {found[1]: path for path in sorted(small) if (found := _FILE.fullmatch(path))}
    if not files:
        return None
    file = next(files[kind] for kind in (*_PREFERRED, *files) if kind in files)
    try:
        values = {name: float(value) for name, value in json.loads(artifacts.read(file)).items()}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):  # a file of some other form
        return None
    if not (total := sum(map(abs, values.values()))) or not math.isfinite(total):
        return None
    largest = sorted(values.items(), key=lambda item: -abs(item[1]))[:MOST_FEATURES]
    features = [Importance(feature=mask_cells(name), value=value / total) for name, value in largest]
    return LoggedImportances(features=features, count=len(values), file=file)
