"""The files of one run or logged model."""

import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from mlflow import MlflowClient
from mlflow.entities import FileInfo, Run

from reporter.errors import InputError
from reporter.progress import working
from reporter.tracking.azure import AzureRepository, AzureRunRepository
from reporter.tracking.errors import explained
from reporter.tracking.http_settings import is_server
from reporter.tracking.mlflow_internals import download_artifacts, is_local, local_path, open_repository


class Artifacts:
    def __init__(self, client: MlflowClient, location: str, *, of_run: bool = False) -> None:
        self._where, self._of_run = location, of_run
        if urlsplit(location).scheme == "mlflow-artifacts":
            if not is_server(client.tracking_uri):
                raise InputError(
                    f"These artifacts are served by an MLflow server ({location}), not by its database. "
                    "Give the server's address with --tracking-uri http://HOST:PORT."
                )
            self._where = client.tracking_uri
        self._location, self._tracking_uri = location, client.tracking_uri
        self._folder = Path(local_path(location)) if is_local(location) else None
        self._repository: Any = None

    @classmethod
    def of(cls, client: MlflowClient, run: Run) -> "Artifacts":
        return cls(client, run.info.artifact_uri, of_run=True)

    def absence(self) -> str | None:
        """A sentence for an error, if these are in a folder that this machine lacks."""
        if self._folder is None or self._folder.exists():
            return None
        return (
            f"Its artifact folder, {self._folder}, does not exist here. If it had files and the store was moved, put "
            "the folder back; if it is on another machine, report from there."
        )

    def list(self, folder: str = "") -> list[FileInfo]:
        """What the folder holds; nothing if there is no such folder."""
        with self._open() as repository:
            # Some of Unity Catalog's repositories fail on None.
            return repository.list_artifacts(folder if self._location.startswith("models:") else folder or None)

    def entry(self, path: str) -> FileInfo | None:
        return next((entry for entry in self.list(posixpath.dirname(path)) if entry.path == path), None)

    @working("Downloading")
    def download(self, path: str, into: Path) -> Path:
        """A copy of a file or folder, so that a later upload cannot change what is being read."""
        into.mkdir(parents=True, exist_ok=True)
        with self._open() as repository:
            return Path(download_artifacts(repository, path, str(into)))

    def read(self, path: str) -> bytes:
        with TemporaryDirectory(prefix="reporter-") as scratch:
            return self.download(path, Path(scratch)).read_bytes()

    @working("Uploading")
    def upload(self, file: Path, folder: str) -> None:
        with self._open() as repository:
            repository.log_artifact(str(file), folder)

    def keep(self, file: Path, path: str) -> None:
        """Upload to a path that is named after the content, unless all of it is there."""
        if (entry := self.entry(path)) is None or entry.file_size != file.stat().st_size:
            folder, name = posixpath.split(path)
            with TemporaryDirectory(prefix="reporter-") as scratch:
                self.upload(file if file.name == name else Path(shutil.copyfile(file, Path(scratch, name))), folder)

    def write(self, path: str, content: bytes) -> None:
        folder, name = posixpath.split(path)
        with TemporaryDirectory(prefix="reporter-") as scratch:
            Path(scratch, name).write_bytes(content)
            self.upload(Path(scratch, name), folder)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        # Plugins raise plain exceptions, and a cloud store's own library, such as boto3, may not be installed.
        with explained(self._where, Exception):
            if self._repository is None:
                opened = open_repository(self._location, self._tracking_uri)
                if self._location.startswith("azureml:"):
                    opened = (AzureRunRepository if self._of_run else AzureRepository)(opened)
                self._repository = opened
            yield self._repository
