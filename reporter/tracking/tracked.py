"""Adds to an origin what its run tracked. Each part is optional: one that cannot be read costs a warning."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from mlflow import MlflowClient

from reporter.errors import InputError, ServiceError
from reporter.redact import mask_cells
from reporter.tracking.client import check_store
from reporter.tracking.curves import read_curves
from reporter.tracking.errors import UnreachableError, explained, reason
from reporter.tracking.fetch import mlflow_2_models
from reporter.tracking.logged_datasets import logged_datasets
from reporter.tracking.logged_importances import logged_importances
from reporter.tracking.mlflow_internals import without_autologging
from reporter.tracking.model_description import describe_model
from reporter.tracking.source import TrackedSource
from reporter.tracking.uris import model_outputs

log = logging.getLogger(__name__)


def tracked_facts(client: MlflowClient, source: TrackedSource, *, is_champion: bool) -> dict[str, Any]:
    """By field of `Origin`. Of a champion, only what is compared."""
    target, run = source.target, source.target.run
    models = len(model_outputs(run) or set(mlflow_2_models(run))) if run else 0
    facts: dict[str, Any] = {"datasets": logged_datasets(run)} if run else {}
    readers: dict[str, Callable[[], Any]] = {}
    if target.model_uri or models:
        readers["description"] = partial(describe_model, client, target)
    if not is_champion:
        facts["importances"] = _shuffled(source)
    if run and not is_champion:
        readers["curves"] = partial(read_curves, client, run, several_models=models > 1)
        # Of several models, the file could be any one's.
        if facts["importances"] is None and models <= 1:
            readers["importances"] = partial(logged_importances, client, run)
    for at, (name, read) in enumerate(readers.items()):
        try:
            with explained(client.tracking_uri):
                if at == 0:  # MLflow would wait for as long as a server in maintenance asks
                    check_store(client.tracking_uri)
                facts[name] = read()
        except (InputError, ServiceError) as error:
            log.warning("The report goes without the %s of %s. %s", name, source.origin.name, reason(error))
            if isinstance(error, UnreachableError):
                break
    return facts


def _shuffled(source: TrackedSource) -> Any:
    if source.shuffle is None:
        return None
    try:
        with without_autologging():
            return source.shuffle()
    except Exception as error:  # the model's own code can raise anything
        log.warning("The report goes without permutation importance. %s", mask_cells(reason(error)))
        return None
