"""Opens any file, folder or frame as a table."""

import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.engine.header_names import tidy_names
from reporter.data.engine.local import from_chunks, from_frame, from_scan
from reporter.data.engine.table import ROW, Table
from reporter.data.io.csv import read_delimited
from reporter.data.io.frames import array_columns, frame_digest, from_columns, of_one_length, to_frame
from reporter.data.io.json import read_json
from reporter.data.parse.columns import with_probability_columns
from reporter.errors import InputError
from reporter.options import Options
from reporter.source import is_for_spark

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_WORKBOOK = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_ARRAYS = (".npy", ".npz")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
TABLE_SUFFIXES = (
    *_PARQUET,
    *(suffix + zipped for suffix in (*_DELIMITED, *_JSON) if suffix != ".txt" for zipped in ("", ".gz")),
    *_WORKBOOK,
    *_ARRAYS,
)
# How Spark, Dask, Arrow and Polars name the parts of one table.
_PART = re.compile(r"(part|chunk|shard|data)?[-_.]?\d+\b|[0-9a-f]{8}-?[0-9a-f]{4}")
_BROKEN = (pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, LookupError)


class OpenedTable(Struct, frozen=True):
    table: Table
    sample: pl.DataFrame
    digest: Callable[[], str]
    # Semicolons separate cells where the comma is the decimal mark.
    semicolons: bool = False
    # Every cell is text because the format has no types.
    untyped: bool = False


def open_table(source: Any, options: Options, name: str | None = None, *, spread: bool = True) -> OpenedTable:
    """The table with a sample of its rows. `spread` turns vectors of probabilities into columns."""
    if isinstance(source, OpenedTable):
        return source
    table: Table
    semicolons = untyped = False
    if is_for_spark(source):
        if find_spec("pyspark") is None:
            raise InputError("Reading through Spark needs PySpark. Install it: pip install 'mlflow-reporter[spark]'")
        from reporter.data.engine.spark import open_spark

        table, digest = open_spark(source, name or "the table")
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if files := separate_tables(path):
            raise several_tables_error(path, files)
        files = _files(path)
        table, semicolons = _read(files, name or path.name, options, path)
        digest, untyped = partial(_files_digest, files, path), _suffix(files[0]) in (*_DELIMITED, "")
    else:
        frame = to_frame(source, name or "the table")
        table, digest = from_frame(name or "the table", frame), partial(frame_digest, frame)
    if not table.height or table.columns == (ROW,):
        raise InputError(f"There are no rows in {table.name}. Give a table with a header and at least one row.")
    sample = table.sample(table.columns)
    wider = with_probability_columns(table, sample) if spread else table
    return OpenedTable(wider, sample if wider is table else wider.sample(wider.columns), digest, semicolons, untyped)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _files(path: Path) -> list[Path]:
    """The file, or the tables in a folder."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path, or give a run's id.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in path.rglob("*")
        if file.name.lower().endswith(TABLE_SUFFIXES)
        and file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    found.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(12), file.as_posix()))
    if not found:
        raise InputError(f"The folder {path.name} holds no table. Give a file such as predictions.csv.")
    if (path / "_delta_log").exists():
        raise InputError(
            f"{path.name} is a Delta table, whose files include old versions. Give 'spark:delta.`{path.resolve()}`'."
        )
    return found


def separate_tables(source: Any) -> list[Path]:
    """The files of a folder, if they are not the parts of one table."""
    if is_for_spark(source) or not isinstance(source, str | os.PathLike) or not Path(source).expanduser().is_dir():
        return []
    found = _files(Path(source).expanduser())
    suffixes = {_suffix(file) for file in found}
    are_parts = len(suffixes) == 1 and all(_PART.match(file.name) for file in found)
    return [] if len(found) == 1 or are_parts or suffixes == {".npy"} else found


def several_tables_error(folder: Path, files: Sequence[Path]) -> InputError:
    listed = ", ".join(file.relative_to(folder).as_posix() for file in files[:10])
    return InputError(f"The folder {folder.resolve().name} holds several tables: {listed}. Give the path of one.")


def _read(files: Sequence[Path], name: str, options: Options, root: Path) -> tuple[Table, bool]:
    suffix, separators = _suffix(files[0]), set()

    def chunks() -> Iterator[pl.DataFrame]:
        for file in files:
            if suffix in _JSON:
                yield read_json(file, options)
            elif suffix in _WORKBOOK:
                from reporter.data.io.excel import read_workbook

                yield read_workbook(file, options)
            else:
                parts, separator = read_delimited(file, options)
                separators.add(separator)
                yield from parts

    if suffix in _PICKLES:
        raise InputError(f"{name} is a pickle, and loading one runs its code. Save the table as Parquet or CSV.")
    if suffix not in (*TABLE_SUFFIXES, ".txt", ""):
        raise InputError(f"{name} is not a kind of table that can be read. Use Parquet, CSV, JSON, Excel or NumPy.")
    try:
        if suffix in _PARQUET:
            return from_scan(name, _scan_parquet(files, root)), False
        if suffix in _ARRAYS:
            return from_frame(name, from_columns(_arrays(files), name)), False
        if len(files) > 1 and suffix not in _DELIMITED:
            return from_frame(name, pl.concat(chunks(), how="vertical_relaxed")), False
        return from_chunks(name, chunks()), ";" in separators
    except InputError:
        raise
    except _BROKEN as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {name}: {cause}. Check that it is whole and of the kind it says.") from None


def _scan_parquet(files: Sequence[Path], root: Path) -> pl.LazyFrame:
    """Folders named column=value inside the root are columns too."""
    scan = pl.scan_parquet(list(files), glob=False, hive_partitioning="=" in str(files[0].relative_to(root).parent))
    return scan.select(pl.nth(at).alias(name) for at, name in tidy_names(scan.collect_schema().names()).items())


def _arrays(files: Sequence[Path]) -> Iterator[tuple[str, np.ndarray]]:
    for file in files:
        try:
            content = np.load(file, allow_pickle=False)
            if isinstance(content, np.ndarray):
                yield from array_columns(content, file.stem) if len(files) == 1 else [(file.stem, content)]
                continue
            with content:
                arrays = {key: content[key] for key in content.files}
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise InputError(
                f"{file.name} holds pickled objects, and loading them runs their code. "
                "Save arrays of numbers or strings, such as labels.astype(str)."
            ) from None
        yield from of_one_length({key: array for key, array in arrays.items() if array.ndim})


def _files_digest(files: Sequence[Path], root: Path) -> str:
    """A file's SHA-256; for a folder, that of the lines which sha256sum prints for its files."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    if not root.is_dir():
        return digests[0]
    lines = (f"{digest}  {path.relative_to(root).as_posix()}\n" for digest, path in zip(digests, files, strict=True))
    return hashlib.sha256("".join(lines).encode()).hexdigest()
