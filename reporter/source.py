"""A source of predictions, made ready to read."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from reporter.options import Options
from reporter.record.provenance import Origin

# MLflow's own, and Azure ML's with dashes. Its jobs have names instead, which need runs:/.
RUN_ID = r"[0-9a-fA-F]{32}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Source(Struct, frozen=True):
    # A local file or folder, a frame (pandas, Polars, Arrow, Spark), or a mapping of columns.
    table: Any
    origin: Origin
    # What documents call the table: a file's name, or its path among the run's artifacts.
    file: str | None = None
    # The options that `log_predictions` stored with it.
    stored: Options = field(default_factory=Options)
    # Tables stored with it, by option name: "history".
    companions: dict[str, Any] = {}
    # In a comparison, a given threshold does not replace the one it logged. A report's champion always keeps its own.
    keeps_threshold: bool = False


def is_for_spark(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return str(source).startswith("spark:")
    return type(source).__module__.startswith("pyspark.")


def is_in_mlflow(source: Any) -> bool:
    """Whether this is a run id, a run's URL, or a runs:/ or models:/ URI."""
    if not isinstance(source, str):
        return False
    is_run_id = re.fullmatch(RUN_ID, source.strip()) and not Path(source).exists()
    return bool(is_run_id or re.match(r"\s*(runs|models|https?):/", source))


def local_source(table: Any) -> Source:
    if not isinstance(table, str | os.PathLike):
        return Source(table, Origin(name="model"))
    from reporter.predictions_file import read_metadata

    if isinstance(table, str) and table.startswith("spark:"):
        from reporter.redact import without_credentials

        name = without_credentials(table).removeprefix("spark:").rstrip("/").rpartition("/")[2]
        return Source(table, Origin(name=name), file=name)
    path = Path(table).expanduser()
    name, metadata = path.resolve().name, read_metadata(path)
    companions = {"history": path.with_name(metadata.history)} if metadata.history else {}
    return Source(path, Origin(name=name), name, metadata.options, companions)
