"""Azure ML's artifacts, made to behave like any other store's."""

import filecmp
import posixpath
import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities import FileInfo

from reporter.tracking import tags
from reporter.tracking.mlflow_internals import ArtifactRepository, azure_files

_OURS = re.compile(rf"({tags.DATA_FOLDER}|{tags.REPORTS_FOLDER}/[0-9a-f-]{{16,}})/")
_EDITION = re.compile(r"~(\d{1,9})(?=\.[^/]*$)")
_TRIES = 3


class AzureRepository(ArtifactRepository):
    """The plugin lists by prefix, ignores the folder that its address names, and gives every size as -1."""

    def __init__(self, plugin: Any) -> None:
        super().__init__(plugin.artifact_uri)
        self._root, self._store = azure_files(plugin)

    def list_artifacts(self, path: str | None = None) -> list[FileInfo]:
        folder = f"{path}/" if path else ""
        names = {each.removeprefix(folder).partition("/")[:2] for each in self._paths() if each.startswith(folder)}
        return [FileInfo(folder + name, bool(slash), None) for name, slash in sorted(names)]

    def log_artifact(self, local_file: str, artifact_path: str | None = None) -> None:
        self._store.upload_file(local_file, self._root + posixpath.join(artifact_path or "", Path(local_file).name))

    def log_artifacts(self, local_dir: str, artifact_path: str | None = None) -> None:
        self._store.upload_dir(local_dir, self._root + (artifact_path or ""))

    def _download_file(self, remote_file_path: str, local_path: str) -> None:
        self._store.download_artifact(self._root + remote_file_path, local_path)

    def _paths(self) -> list[str]:
        return [each.removeprefix(self._root) for each in self._store.get_file_paths() if each.startswith(self._root)]


class AzureRunRepository(AzureRepository):
    """Azure ML replaces no file. So a later edition of one of ours is stored as NAME~2.pdf, and read in its place."""

    def log_artifact(self, local_file: str, artifact_path: str | None = None) -> None:
        path = posixpath.join(artifact_path or "", Path(local_file).name)
        for tries_left in reversed(range(_TRIES)):
            editions = self._editions()[path]
            if editions and self._holds(path, local_file):
                return
            folder, name = posixpath.split(path)
            numbered = name.replace(".", f"~{max(editions) + 1}.", 1) if editions else name
            try:
                self._store.upload_file(local_file, posixpath.join(folder, numbered))
                return
            except Exception as error:  # the plugin raises nothing narrower
                if not tries_left or "Resource Conflict" not in str(error):  # another writer took the number
                    raise

    def _download_file(self, remote_file_path: str, local_path: str) -> None:
        if not _OURS.match(remote_file_path) or not (editions := self._editions()[remote_file_path]):
            super()._download_file(remote_file_path, local_path)
            return
        for _, stored in sorted(editions.items(), reverse=True):
            try:
                super()._download_file(stored, local_path)
                return
            except Exception as error:
                # A file is listed before its content is sent, and an upload that was cut short never sends it.
                if getattr(error, "error_code", None) != "BlobNotFound":
                    raise
        Path(local_path).write_bytes(b"")

    def _holds(self, path: str, file: str) -> bool:
        with TemporaryDirectory(prefix="reporter-") as scratch:
            self._download_file(path, f"{scratch}/copy")
            return filecmp.cmp(f"{scratch}/copy", file, shallow=False)

    def _paths(self) -> list[str]:
        return list(self._editions())

    def _editions(self) -> dict[str, dict[int, str]]:
        """By each file's path, where its editions are stored."""
        editions: dict[str, dict[int, str]] = defaultdict(dict)
        for stored in super()._paths():
            later = _EDITION.search(stored) if _OURS.match(stored) else None
            editions[_EDITION.sub("", stored) if later else stored][int(later[1]) if later else 1] = stored
        return editions
