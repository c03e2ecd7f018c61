"""Keeps undeclared columns that may identify people out of what is stored, and out of the record."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from reporter.data import column_names as names
from reporter.data.build.batches import TableDataset
from reporter.data.io.files import open_table
from reporter.data.personal import declared_columns, is_opaque_key, sensitivity, warn_of
from reporter.data.schema.infer import infer_schema
from reporter.data.schema.schema import Schema
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import read_metadata
from reporter.record.data_summary import Skipped
from reporter.record.provenance import Origin
from reporter.source import Source


def unfit_to_store(frame: pl.DataFrame, options: Options, named: Collection[str] = ()) -> dict[str, Skipped]:
    """The columns to leave out, and why. Those that the options or `named` name stay, and so do those with a role."""
    declared = declared_columns(options) | set(map(names.squash, named))
    found = {
        values.name: why
        for values in frame
        if names.squash(values.name) not in declared and (why := sensitivity(values))
    }
    needed = _needed(frame, options, found) if found else ()
    return {name: why for name, why in found.items() if name not in needed}


def _needed(frame: pl.DataFrame, options: Options, found: dict[str, Skipped]) -> set[str]:
    with suppress(InputError):
        main = infer_schema([(Source(frame, Origin(name="")), open_table(frame, options))], options).main
        roles = {name for role, name in main.columns_by_role().items() if role != "id" or found.get(name) != "personal"}
        outputs = {name for model in main.target.models for name in (model.predicted, *model.numbers()) if name}
        # A vector of probabilities has been spread over new columns.
        return (
            roles
            | outputs
            | set(main.series_columns)
            | main.output_columns
            | (found.keys() - set(main.opened.table.columns))
        )
    # The report will need more than this table, such as actuals to join by a key.
    return {
        name
        for name, why in found.items()
        if is_opaque_key(frame[name]) or (names.header_likeness([name], options) and not _is_key(name, why))
    }


def _is_key(name: str, why: Skipped) -> bool:
    return why == "personal" and names.is_identifier(name)


def withhold(dataset: TableDataset, schema: Schema, source: Source) -> None:
    """The worst rows go unnamed where a detected id is personal, and the record lists every column left out."""
    main, skipped = schema.main, dataset.reading.skipped_columns
    key = dataset.batcher.ids
    if key and names.squash(key) not in declared_columns(main.options) and sensitivity(main.sample[key]) == "personal":
        dataset.batcher, skipped = replace(dataset.batcher, ids=None), skipped | {key: "personal"}
    warn_of({name: why for name, why in skipped.items() if why in ("personal", "free-text")}, "searched or named")
    unstored = read_metadata(source.table).left_out if isinstance(source.table, Path) else {}
    dataset.reading = msgspec.structs.replace(dataset.reading, skipped_columns=skipped | unstored)
