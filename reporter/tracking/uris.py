"""What a SOURCE names in MLflow: a run, a model, or both."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.entities import Run
from msgspec import Struct
from msgspec.structs import replace

from reporter.errors import InputError
from reporter.record.provenance import ModelVersion, Origin
from reporter.redact import mask, mask_parameters, without_credentials
from reporter.source import RUN_ID
from reporter.tracking import tags
from reporter.tracking.errors import if_missing
from reporter.tracking.http_settings import is_server
from reporter.tracking.mlflow_internals import workspace
from reporter.tracking.registry import files_of, latest_number

_FORMS = "a run id, a run's URL, runs:/ID[/path], models:/NAME/VERSION, models:/NAME@ALIAS or models:/m-ID"
_LONGEST_COPY_CHAIN = 20


class Target(Struct, frozen=True):
    # Where the reports are. None for a model logged outside a run, until its first report makes it a run.
    run: Run | None
    origin: Origin
    # The artifact that the source named.
    path: str | None = None
    # MLflow's ModelVersion and LoggedModel, where the source named a model.
    version: Any = None
    logged_model: Any = None
    # Where the logged model's files are. They outlast it.
    location: str | None = None

    @property
    def model_uri(self) -> str | None:
        if self.version is not None:
            return f"models:/{self.version.name}/{self.version.version}"
        return f"models:/{self.logged_model.model_id}" if self.logged_model is not None else None

    @property
    def model_tags(self) -> dict[str, str]:
        model = self.version or self.logged_model
        return model.tags if model is not None else {}

    def __str__(self) -> str:
        return self.model_uri or f"Run {self.origin.run_id}"


def resolve(client: MlflowClient, source: str) -> Target:
    text = _linked(source.strip()) if is_server(source.strip()) else source.strip()
    if found := re.fullmatch(rf"({RUN_ID})|runs:/+([\w-]+)(?:/+(.*?))?/*", text):
        run_id = found[1] or found[2]
        run = get_run(client, run_id.lower() if re.fullmatch(r"[0-9A-Fa-f]{32}", run_id) else run_id)
        if ".." in (found[3] or "").split("/"):
            raise InputError(f"{mask(text)} leaves the run's artifacts. Give a path inside them.")
        return _within(client, run, found[3]) if found[3] else run_target(client, run)
    if found := re.fullmatch(r"models:/+(m-[0-9a-f]{32})/?", text):
        return _logged_model_target(client, _get_logged_model(client, found[1]))
    if text.startswith("models:/"):
        return version_target(client, _get_version(client, text))
    raise InputError(f"'{mask(text)}' names no run or model. Give {_FORMS}.")


def get_run(client: MlflowClient, run_id: str) -> Run:
    store = without_credentials(client.tracking_uri)
    with if_missing(f"There is no run {run_id} at {store}. Check the id, and --tracking-uri."):
        return client.get_run(run_id)


def run_target(client: MlflowClient, run: Run) -> Target:
    # Registering a model later must not change the report, so only what the run itself logged is named.
    outputs = model_outputs(run)
    model = ModelVersion(model_id=outputs[0].model_id) if len(outputs) == 1 else None
    return Target(run, _origin(client, run.info.run_name or run.info.run_id, run, model))


def version_target(client: MlflowClient, version: Any) -> Target:
    """A copy points at the version it was made from, which may point at a logged model or a run. Any may be gone."""
    original, source = version, version.source or ""
    for _ in range(_LONGEST_COPY_CHAIN):
        if not re.fullmatch(r"models:/[^/]+/\d+", source):
            break
        try:
            original = _get_version(client, source)
            source = original.source or ""
        except InputError:
            source = client.get_model_version_download_uri(version.name, version.version)
    found = re.search(r"(?:^models:|/models)/(m-[0-9a-f]{32})(?:/artifacts)?$", source)
    model_id, logged, location = found and found[1], None, None
    if model_id:
        with suppress(InputError):
            logged = _get_logged_model(client, model_id)
        location = logged.artifact_location if logged else files_of(client, version)
    in_run = re.match(r"runs:/([\w-]+)", source)
    run_id = version.run_id or original.run_id or (in_run and in_run[1])
    model = ModelVersion(
        name=version.name,
        version=str(version.version),
        model_id=model_id,
        source=without_credentials(version.source or ""),
    )
    return replace(_model_target(client, model, version, logged, run_id), location=location)


def model_outputs(run: Run) -> list[Any]:
    """The models that the run logged. MLflow 2 does not list them."""
    outputs = getattr(run, "outputs", None)
    return outputs.model_outputs if outputs else []


def logged_models(client: MlflowClient, run: Run) -> Iterator[tuple[Any, int]]:
    """Those of them that have not been deleted, each with its step, the latest first."""
    for output in sorted(model_outputs(run), key=lambda output: -output.step):
        with suppress(InputError):
            yield _get_logged_model(client, output.model_id), output.step


def _within(client: MlflowClient, run: Run, path: str) -> Target:
    """In MLflow 3, runs:/ID/NAME is also the model that the run last logged by that name."""
    for model, _ in logged_models(client, run) if "." not in path and "/" not in path else ():
        if model.name == path:
            return _logged_model_target(client, model)
    return replace(run_target(client, run), path=path)


def _logged_model_target(client: MlflowClient, logged: Any) -> Target:
    model = ModelVersion(name=logged.name, model_id=logged.model_id)
    return replace(_model_target(client, model, None, logged), location=logged.artifact_location)


def _model_target(
    client: MlflowClient, model: ModelVersion, version: Any, logged: Any, run_id: str | None = None
) -> Target:
    run = _run_if_here(client, run_id or (logged and logged.source_run_id))
    origin = _origin(client, f"{model.name}/{model.version}" if version else logged.name, run, model)
    if logged:
        origin.parameters |= mask_parameters(logged.params)
    return Target(run or _run_if_here(client, (version or logged).tags.get(tags.HOME)), origin, None, version, logged)


def _run_if_here(client: MlflowClient, run_id: str | None) -> Run | None:
    """A model outlasts its run, and a shared registry holds models of other stores' runs."""
    with suppress(InputError):
        return get_run(client, run_id) if run_id else None
    return None


def _origin(client: MlflowClient, name: str, run: Run | None, model: ModelVersion | None) -> Origin:
    """Nothing here changes when a report is logged, or depends on who asks."""
    uri = client.tracking_uri
    server = without_credentials(uri).rstrip("/") if is_server(uri) else None
    if run is None:
        return Origin(name=name, tracking_uri=server, model=model)
    started = datetime.fromtimestamp((run.info.start_time or 0) // 1000, UTC)
    metrics = sorted(run.data.metrics.items())
    return Origin(
        name=mask(name),
        tracking_uri=server,
        experiment=client.get_experiment(run.info.experiment_id).name,
        run_id=run.info.run_id,
        started=started.isoformat(),
        user=run.data.tags.get("mlflow.user"),
        commit=run.data.tags.get("mlflow.source.git.commit"),
        model=model,
        parameters=mask_parameters(run.data.params),
        logged_metrics={k: value for k, value in metrics if not k.startswith(tags.METRICS) and math.isfinite(value)},
    )


def _get_version(client: MlflowClient, uri: str) -> Any:
    found = re.fullmatch(r"models:/+([^/]+?)(?:/(\d+)|/(latest)|@([^/@]+))/?", uri)
    if not found:
        raise InputError(f"'{mask(uri)}' names no model version. Give models:/NAME/VERSION or models:/NAME@ALIAS.")
    name, number, latest, alias = found.groups()
    store = without_credentials(client.tracking_uri)
    missing = f"There is no {uri} at {store}. Check the name, the version or alias, and --tracking-uri."
    with if_missing(missing):
        if latest and not (number := latest_number(client, name)):
            raise InputError(missing)
        return client.get_model_version_by_alias(name, alias) if alias else client.get_model_version(name, number)


def _get_logged_model(client: MlflowClient, model_id: str) -> Any:
    if not hasattr(client, "get_logged_model"):
        raise InputError(f"models:/{model_id} is a logged model, which needs MLflow 3. Upgrade mlflow.")
    with if_missing(f"There is no logged model {model_id}. Check the id, and --tracking-uri."):
        return client.get_logged_model(model_id)


def _linked(link: str) -> str:
    """A model's name may be in use in several workspaces."""
    here = workspace() or "default"
    if (named := linked_workspace(link)) not in (None, here):
        raise InputError(f"{mask(link)} is in the workspace '{named}', and this call works in '{here}' alone.")
    return read_link(link)[1]


def linked_workspace(link: str) -> str | None:
    found = re.search(r"[?&]workspace=([^&#]+)", link)
    return unquote(found[1]) if found else None


def run_page(run: Run, tab: str = "") -> str:
    """Its address within the MLflow UI."""
    query = f"?workspace={name}" if (name := workspace()) else ""
    return f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}{tab}{query}"


def read_link(link: str) -> tuple[str, str]:
    """The server of a page of the MLflow UI, and the URI of what it shows."""
    page = re.sub(r"\?[^#]*", "", link)
    server = re.split(r"/?#|/(?:ml/)?(?:experiments|explore|models|runs)/", page)[0]
    if found := re.search(rf"/runs/({RUN_ID})(?:/(?:artifacts|artifactPath)/(.+))?", page):
        return server, f"runs:/{found[1]}/{unquote(found[2] or '')}"
    if found := re.search(r"/models/([^/]+)/versions/(\d+)", page):
        return server, f"models:/{unquote(found[1])}/{found[2]}"
    if found := re.search(r"/explore/data/models/([^/]+)/([^/]+)/([^/]+)/version/(\d+)", page):
        return server, f"models:/{unquote('.'.join(found.groups()[:3]))}/{found[4]}"
    if found := re.search(r"/models/(m-[0-9a-f]{32})", page):
        return server, f"models:/{found[1]}"
    raise InputError(f"{mask(link)} is not the page of a run or a model in the MLflow UI. Give {_FORMS}, or a file.")
