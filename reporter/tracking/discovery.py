"""Finds the table of predictions among artifacts, downloading no model and no large file of another name."""

import re
from collections import deque
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mlflow.entities import FileInfo

from reporter.data.build.probe import looks_like_predictions
from reporter.data.io.files import TABLE_SUFFIXES
from reporter.errors import ChoiceError, InputError
from reporter.options import Options
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.errors import NoArtifactError

MOST_FOLDERS = 200
MOST_TABLES = 60
# A larger table is opened only if its name suggests predictions.
SMALL_BYTES = 10_000_000

_SAYS_PREDICTIONS = re.compile(r"(?<![a-z])(y_?)?(pred(s|ictions?|icted)?|forecasts?)(?![a-z])", re.IGNORECASE)
_SUGGESTS_PREDICTIONS = re.compile(r"pred|forecast|score|result|eval|oof|holdout|backtest|output|infer", re.IGNORECASE)
_PART = re.compile(r"(part|data)[-._]?\d.*\.parquet|\d+\.parquet|[0-9a-f]{32}-\d+\.parquet")
_SKIPPED = re.compile(rf"^{tags.REPORTS_FOLDER}/[0-9a-f]{{16}}|^{tags.DATA_FOLDER}$|(^|/)[._][^/]*$")
_ARRAY = re.compile(r"(y|true|actual|label|target|pred|prob|score).*\.npy", re.IGNORECASE)


class ArtifactTable(NamedTuple):
    """A file, a folder of Parquet parts, or a folder's arrays, which hold a column each."""

    path: str
    files: list[FileInfo]

    @property
    def size(self) -> int:
        return sum(file.file_size or 0 for file in self.files)

    @property
    def is_unmeasured(self) -> bool:
        return any(file.file_size is None for file in self.files)

    def download(self, artifacts: Artifacts, into: Path) -> Path:
        for file in self.files:
            artifacts.download(file.path, into)
        return into / self.path


def find_predictions(
    artifacts: Artifacts, owner: str, options: Options, into: Path, folder: str = ""
) -> tuple[str, Path]:
    """The path among the artifacts, and that of the downloaded copy."""
    tables = _tables(artifacts, owner, folder)
    opened = [table for table in tables if table.size <= SMALL_BYTES or _SUGGESTS_PREDICTIONS.search(table.path)]
    if len(opened) > MOST_TABLES:
        opened = [table for table in opened if _SUGGESTS_PREDICTIONS.search(table.path)]
    if len(opened) > MOST_TABLES:
        raise _choose(f"{owner} has {len(opened):,} tables that may hold predictions", opened)
    # A table of unknown size may be huge, so unless its name suggests predictions it is the last resort.
    last = [table for table in opened if table.is_unmeasured and not _SUGGESTS_PREDICTIONS.search(table.path)]
    copies: dict[str, Path] = {}
    for group in ([table for table in opened if table not in last], last):
        copies |= {table.path: table.download(artifacts, into / str(n)) for n, table in enumerate(group, len(copies))}
        if found := [table for table in group if looks_like_predictions(copies[table.path], options)]:
            break
    # Reading a table that only has the name of predictions will say what it lacks.
    found = found or [table for table in opened if _SAYS_PREDICTIONS.search(PurePosixPath(table.path).name)]
    if len(found) > 1:
        raise _choose(f"{owner} has several tables of predictions", found)
    if not found:
        raise NoArtifactError(_none_found(artifacts, owner, tables))
    return found[0].path, copies[found[0].path]


def _tables(artifacts: Artifacts, owner: str, top: str) -> list[ArtifactTable]:
    tables: list[ArtifactTable] = []
    waiting = deque([top])
    for _ in range(MOST_FOLDERS):
        folder = waiting.popleft()
        entries = artifacts.list(folder)
        if folder == top or not any(_name(entry) == "MLmodel" for entry in entries):
            tables += _tables_in(folder, [entry for entry in entries if not entry.is_dir])
            waiting += [entry.path for entry in entries if entry.is_dir and not _SKIPPED.search(entry.path)]
        if not waiting:
            return tables
    if not tables:
        raise NoArtifactError(f"{owner} has no table in its first {MOST_FOLDERS} folders. Name it with --artifact.")
    raise _choose(f"{owner} has over {MOST_FOLDERS} folders of artifacts, too many to search", tables)


def _tables_in(folder: str, files: list[FileInfo]) -> list[ArtifactTable]:
    files = [file for file in files if _name(file).lower().endswith(tuple(TABLE_SUFFIXES)) and _name(file)[0] != "."]
    parts = [file for file in files if _PART.fullmatch(_name(file))]
    arrays = [file for file in files if _ARRAY.fullmatch(_name(file))]
    groups = [group for group in (parts, arrays) if len(group) > 1]
    grouped = {file.path for group in groups for file in group}
    alone = [ArtifactTable(file.path, [file]) for file in files if file.path not in grouped]
    return [ArtifactTable(folder or ".", group) for group in groups] + alone


def _name(entry: FileInfo) -> str:
    return PurePosixPath(entry.path).name


def _listed(tables: list[ArtifactTable]) -> str:
    return ", ".join(table.path for table in tables[:10]) + (", …" if len(tables) > 10 else "")


def _choose(problem: str, tables: list[ArtifactTable]) -> InputError:
    choices = ({"artifact": table.path} for table in tables[:10])
    return ChoiceError(f"{problem}.", choices, "Name any table with --artifact PATH, or as runs:/ID/PATH.")


def _none_found(artifacts: Artifacts, owner: str, tables: list[ArtifactTable]) -> str:
    lines = [f"{owner} has no predictions among its artifacts."]
    if absence := artifacts.absence():
        lines.append(absence)
    if tables:
        lines.append(f"If one of these holds them, give --artifact PATH, --actual and --predicted: {_listed(tables)}.")
    lines.append(
        "Store them with reporter.log_predictions(y_test, y_pred), score a table with --predict-on DATA, "
        "or gather folds with --child-runs."
    )
    return "\n".join(lines)
