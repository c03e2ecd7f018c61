"""Finds registered models and their versions, in MLflow's own registry or in Unity Catalog."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mlflow import MlflowClient

from reporter.errors import InputError
from reporter.tracking.errors import if_missing
from reporter.tracking.mlflow_internals import registry_uri


def is_unity_catalog(client: MlflowClient) -> bool:
    return registry_uri(client).startswith(("databricks-uc", "uc:"))


def find_model(client: MlflowClient, uri: str) -> Any:
    name = uri.removeprefix("models:/").strip("/")
    with if_missing(f"There is no registered model '{name}'. Give models:/NAME, with no version or alias."):
        return client.get_registered_model(name)


def aliased(client: MlflowClient, model: Any, alias: str) -> str | None:
    """The number of the version that has the alias. Unity Catalog keeps aliases in lower case."""
    return model.aliases.get(alias.lower() if is_unity_catalog(client) else alias)


def latest_number(client: MlflowClient, name: str) -> str | None:
    """Unity Catalog lists no latest versions."""
    versions = client.get_registered_model(name).latest_versions or _search(client, name)
    return max((each.version for each in versions if each.status == "READY"), key=int, default=None)


def versions_after(client: MlflowClient, name: str, number: int) -> Iterator[Any]:
    """Those that are ready, oldest first, with their tags, which a search of Unity Catalog leaves out."""
    newer = [each for each in _search(client, name) if int(each.version) > number and each.status == "READY"]
    for version in sorted(newer, key=lambda version: int(version.version)):
        with suppress(InputError), if_missing("deleted since the search"):
            yield client.get_model_version(name, version.version) if is_unity_catalog(client) else version


def files_of(client: MlflowClient, version: Any) -> str:
    """Where a version's files are. A Databricks registry's open only to the token that its own repository fetches."""
    if is_unity_catalog(client) or registry_uri(client).startswith("databricks"):
        return f"models:/{version.name}/{version.version}"
    return client.get_model_version_download_uri(version.name, version.version)


def _search(client: MlflowClient, name: str) -> Iterator[Any]:
    quote, token = '"' if "'" in name else "'", None
    while True:
        page = client.search_model_versions(f"name={quote}{name}{quote}", 1000, page_token=token)
        yield from page
        if not (token := page.token):
            return
