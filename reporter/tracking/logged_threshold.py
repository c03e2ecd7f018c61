"""Carries the threshold that a model logged with its predictions over to a table that it scores anew."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from mlflow import MlflowClient

from reporter.data import column_names as names
from reporter.options import Options
from reporter.predictions_file import read_metadata
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.uris import Target

log = logging.getLogger(__name__)


class LoggedThreshold(NamedTuple):
    model: str
    value: float
    positive: str | None
    on_probabilities: bool

    def applied(self, outputs: dict[str, Any], margin: Any) -> dict[str, Any]:
        """Keywords for `log_predictions`, with the threshold and the kind of score that it is for."""
        cut, predicted = {"threshold": self.value, "positive": self.positive}, np.asarray(outputs["predicted"])
        if "proba" in outputs and self.on_probabilities:
            return outputs | cut
        if predicted.dtype.kind == "f" and (predicted % 1).any():  # the model gives its score
            return {"score": outputs["predicted"], **cut}
        if margin is not None:
            # scikit-learn's margin is for the later of the sorted classes.
            classes = [str(each) for each in outputs.get("labels", np.unique(predicted))]
            return {"score": -margin if self.positive in classes[:-1] else margin, **cut}
        log.warning(
            "%s logged the threshold %g for a score that its model does not give, so its own decisions are used.",
            self.model,
            self.value,
        )
        return outputs


def logged_threshold(client: MlflowClient, target: Target, into: Path) -> LoggedThreshold | None:
    if target.run is None or not (artifacts := Artifacts.of(client, target.run)).entry(tags.PREDICTIONS_FILE):
        return None
    path = artifacts.download(tags.PREDICTIONS_FILE, into)
    logged = read_metadata(path).options
    if logged.threshold is None:
        return None
    return LoggedThreshold(target.origin.name, logged.threshold, logged.positive, _logged_probabilities(path, logged))


def _logged_probabilities(path: Path, logged: Options) -> bool:
    if not logged.score:
        return 0 <= (logged.threshold or 0) <= 1
    scores = pl.scan_parquet(path).select(pl.selectors.by_name(logged.score[0], require_all=False)).collect()
    return not names.is_rank(logged.score[0]) and all(
        each.cast(pl.Float64, strict=False).drop_nans().is_between(0, 1).all() for each in scores
    )
