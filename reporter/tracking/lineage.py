"""What a report says of a model beside its predictions: its files, what its run tracked, and whether it is in use."""

import logging
from collections.abc import Sequence
from typing import Any

from mlflow import MlflowClient
from msgspec.structs import replace

from reporter.errors import InputError, ServiceError
from reporter.source import Source
from reporter.tracking.errors import explained, reason
from reporter.tracking.model_files import read_manifest
from reporter.tracking.source import TrackedSource
from reporter.tracking.tracked import tracked_facts
from reporter.tracking.training_data import training_sets

log = logging.getLogger(__name__)
# Any other alias, such as @previous or @baseline, says nothing of what is in use.
_IN_USE = ("champion", "production", "prod", "current", "live")


def with_lineage(client: MlflowClient, sources: Sequence[Source]) -> list[Source]:
    """`sources` are any champion, then the model reported on."""
    *champions, subject = sources
    version = subject.target.version if isinstance(subject, TrackedSource) else None
    sources = [*(_with(each, alias=_alias(client, each, version)) for each in champions), _described(client, subject)]
    return [
        _with(each, **tracked_facts(client, each, is_champion=each is not sources[-1]))
        if isinstance(each, TrackedSource)
        else each
        for each in sources
    ]


def _described(client: MlflowClient, source: Source) -> Source:
    if not isinstance(source, TrackedSource):
        return source
    target, files = source.target, source.origin.model_files
    if target.model_uri and files is None:
        try:
            with explained(client.tracking_uri):
                files = read_manifest(client, target)
        except (InputError, ServiceError) as error:
            log.warning("The report holds no manifest of the model's files. %s", reason(error))
    return _with(source, model_files=files, training_sets=training_sets(target.run, source.table) if target.run else [])


def _alias(client: MlflowClient, champion: Source, challenger: Any) -> str | None:
    """An alias of another registered model is not the one that the challenger would take."""
    version = champion.target.version if isinstance(champion, TrackedSource) else None
    if version is None or (challenger and challenger.name != version.name):
        return None
    aliases = client.get_registered_model(version.name).aliases
    holders = {alias: str(number) for alias, number in aliases.items() if alias.lower() in _IN_USE}
    # With @champion on one version and @production on another, nothing says which is in use.
    return min(holders) if set(holders.values()) == {str(version.version)} else None


def _with(source: Source, **facts: Any) -> Source:
    return replace(source, origin=replace(source.origin, **facts))
