"""Finds registered models and pages through their versions."""

from collections.abc import Iterator
from typing import Any

from mlflow import MlflowClient

from reporter.tracking.errors import if_missing


def find_model(client: MlflowClient, uri: str) -> Any:
    name = uri.removeprefix("models:/").strip("/")
    with if_missing(f"There is no registered model '{name}'. Give models:/NAME, with no version or alias."):
        return client.get_registered_model(name)


def each_version(client: MlflowClient, name: str) -> Iterator[Any]:
    quote, token = "'" if '"' in name else '"', None
    while True:
        page = client.search_model_versions(f"name = {quote}{name}{quote}", 1000, page_token=token)
        yield from page
        if not (token := page.token):
            return
