"""What people wrote about a run or version in MLflow, and the images that they logged with it."""

from typing import Literal

from mlflow import MlflowClient

from reporter.errors import InputError
from reporter.i18n.text import shortened
from reporter.redact import mask
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.uris import Target

_LONGEST_NOTE = 5000


def notes(target: Target) -> dict[Literal["run", "version"], str]:
    written: dict[Literal["run", "version"], str | None] = {
        "version": target.version.description if target.version else None,
        "run": target.run.data.tags.get("mlflow.note.content") if target.run else None,
    }
    return {
        kind: shortened(mask(text).strip(), _LONGEST_NOTE) for kind, text in written.items() if text and text.strip()
    }


def read_image(client: MlflowClient, target: Target, path: str, most: int) -> bytes | None:
    """None if the run has no such file. One that is too large is not downloaded."""
    artifacts = Artifacts.of(client, target.run) if target.run else None
    if artifacts is None or (entry := artifacts.entry(path)) is None or entry.is_dir:
        return None
    if (entry.file_size or 0) > most or len(content := artifacts.read(path)) > most:
        raise InputError(f"The artifact {path} of {target} has over {most:,} bytes. Log a smaller image.")
    return content
