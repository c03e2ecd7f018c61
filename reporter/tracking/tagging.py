"""Writes this package's tags on runs and models, and only those that differ."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException

from reporter.errors import InputError
from reporter.tracking import tags
from reporter.tracking.errors import explained
from reporter.tracking.http_settings import ensure
from reporter.tracking.registry import is_unity_catalog
from reporter.tracking.uris import Target, get_run

Tags = Mapping[str, str | None]
# The least of the limits that Databricks has published. Only an error's text is longer.
_LONGEST_IN_UNITY_CATALOG = 256
_RACES = 4


def drop_tags(client: MlflowClient, run: Run, keys: Collection[str]) -> None:
    for key in run.data.tags.keys() & set(keys):
        _drop_tag(client, run.info.run_id, key)


def _drop_tag(client: MlflowClient, run_id: str, key: str) -> None:
    ensure(lambda: client.delete_tag(run_id, key), lambda: key not in client.get_run(run_id).data.tags)


def tag_run(client: MlflowClient, run: Run, wanted: Tags) -> None:
    """Set those that differ, together and in order. None removes a tag."""
    drop_tags(client, run, [key for key, value in wanted.items() if value is None])
    changed = [RunTag(key, value) for key, value in wanted.items() if value not in (None, run.data.tags.get(key))]
    if changed:
        despite_race(lambda: client.log_batch(run.info.run_id, tags=changed, synchronous=True))


def despite_race(write: Callable[[], object]) -> None:
    """A database refuses one of two writers who add a tag or a metric at once. By its next try it is there."""
    for tries_left in reversed(range(_RACES)):
        try:
            write()
            return
        except MlflowException as error:
            if not tries_left or not re.search("IntegrityError|UniqueViolation|were matched|[Dd]eadlock", str(error)):
                raise


def tag_version(client: MlflowClient, version: Any, wanted: Tags) -> None:
    name, number = version.name, version.version
    if is_unity_catalog(client):
        wanted = {key: value and value[:_LONGEST_IN_UNITY_CATALOG].strip() for key, value in wanted.items()}

    def is_gone(key: str) -> bool:
        return key not in client.get_model_version(name, number).tags

    for key, value in _differing(version.tags, wanted):
        if value is None:
            ensure(partial(client.delete_model_version_tag, name, number, key), partial(is_gone, key))
        else:
            despite_race(partial(client.set_model_version_tag, name, number, key, value))


def tag_model(client: MlflowClient, target: Target, wanted: Tags) -> None:
    """As `tag_run`, on the model version or logged model that the source named, if it named one."""
    if target.version is not None:
        tag_version(client, target.version, wanted)
    elif target.logged_model is not None:
        for key, value in _differing(target.logged_model.tags, wanted):
            if value is None:
                client.delete_logged_model_tag(target.logged_model.model_id, key)
            else:
                despite_race(partial(client.set_logged_model_tags, target.logged_model.model_id, {key: value}))


def tag_experiment(client: MlflowClient, experiment_id: str, key: str, value: str) -> None:
    with explained(client.tracking_uri):
        despite_race(lambda: client.set_experiment_tag(experiment_id, key, value))


def read_tags(client: MlflowClient, source: str) -> Mapping[str, str]:
    """Those that runs:/ID or models:/NAME/VERSION has now."""
    with explained(client.tracking_uri):
        if source.startswith("runs:/"):
            return get_run(client, source.removeprefix("runs:/")).data.tags
        return client.get_model_version(*source.split("/")[1:]).tags


def update_tags(client: MlflowClient, source: str, wanted: Callable[[Mapping[str, str]], Tags]) -> None:
    """Tag runs:/ID or models:/NAME/VERSION with what `wanted` makes of the tags that it has now."""
    with explained(client.tracking_uri):
        if source.startswith("runs:/"):
            run = get_run(client, source.removeprefix("runs:/"))
            tag_run(client, run, wanted(run.data.tags))
        else:
            version = client.get_model_version(*source.split("/")[1:])
            tag_version(client, version, wanted(version.tags))


def _differing(present: Mapping[str, str], wanted: Tags) -> list[tuple[str, str | None]]:
    return [(key, value) for key, value in wanted.items() if present.get(key) != value]


def require_active(run: Run) -> None:
    """A deleted run takes files but no tags."""
    if run.info.lifecycle_stage != "active":
        run_id = run.info.run_id
        raise InputError(f"Run {run_id} is deleted. Restore it with `mlflow runs restore --run-id {run_id}`.")


def predictions_state(run: Run) -> str:
    """Changes when the run's predictions may have, as far as the run shows without a look at its files."""
    signs = run.data.tags.get(tags.PREDICTIONS) or f"{run.info.end_time} {run.data.tags.get('mlflow.loggedArtifacts')}"
    return hashlib.sha256(signs.encode()).hexdigest()[:12]


def model_state(uri: str) -> str:
    """Tells a model version's own tags from those it was copied with. A search filter can hold it, unlike a name."""
    return hashlib.sha256(uri.encode()).hexdigest()[:16]
