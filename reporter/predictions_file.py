"""The format of logged predictions: Parquet, with the options that name its columns in the file's own metadata.

One file holds both, so that new rows can never meet old options.
"""

import hashlib
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from reporter.errors import InputError
from reporter.options import NOT_STORED, Options
from reporter.record.data_summary import Skipped

FORMAT = 1
_KEY = "mlflow-reporter"


class FileMetadata(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    options: Options = msgspec.field(default_factory=Options)
    # The name of a file beside this one.
    history: Annotated[str, msgspec.Meta(pattern=r"\Ahistory-[0-9a-f]+\.parquet\Z")] | None = None
    # Columns that were given and not stored, and why. A model that reads one cannot be run on these rows.
    left_out: dict[str, Skipped] = {}


class _Header(msgspec.Struct):
    format: int


def write_table(frame: pl.DataFrame, path: Path, metadata: FileMetadata | None = None) -> str:
    """The written file's SHA-256, which is the same for the same rows and metadata."""
    pairs = {_KEY: msgspec.json.encode(metadata).decode()} if metadata else None
    frame.rechunk().write_parquet(path, metadata=pairs)
    return file_digest(path)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_metadata(path: Path) -> FileMetadata:
    """The file's metadata, which is empty for any file that `log_predictions` did not write."""
    if path.suffix != ".parquet" or not path.is_file():
        return FileMetadata()
    try:
        with path.open("rb") as file:
            text = pl.read_parquet_metadata(file).get(_KEY)
    except (pl.exceptions.PolarsError, OSError):
        return FileMetadata()  # reading its rows will say what is wrong
    if text is None:
        return FileMetadata()
    try:
        if (found := msgspec.json.decode(text, type=_Header).format) > FORMAT:
            raise InputError(f"{path.name} has format {found}, and this release reads up to {FORMAT}. Upgrade it.")
        metadata = msgspec.json.decode(text, type=FileMetadata)
    except msgspec.DecodeError as error:
        raise InputError(f"The column roles in {path.name} are damaged: {error}. Log the predictions again.") from None
    return msgspec.structs.replace(metadata, options=storable(metadata.options))


def storable(options: Options) -> Options:
    return Options(**{name: value for name, value in options.given().items() if name not in NOT_STORED})
