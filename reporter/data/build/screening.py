"""Keeps undeclared columns that may identify people out of what is stored, and out of the record."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data.build.batches import TableDataset
from reporter.data.io.files import OpenedTable, open_table
from reporter.data.personal import are_pseudonyms, declared_columns, is_opaque_key, pseudonyms, sensitivity, warn_of
from reporter.data.schema.infer import infer_schema
from reporter.data.schema.schema import Schema
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import read_metadata
from reporter.record.data_summary import Skipped
from reporter.record.provenance import Origin
from reporter.source import Source


class Screened(NamedTuple):
    frame: pl.DataFrame
    left_out: dict[str, Skipped]
    # The columns that name the series, and now hold pseudonyms.
    disguised: list[str]


def screen(frame: pl.DataFrame, options: Options, named: Collection[str] = ()) -> Screened:
    """The table as it may be stored. Columns that the options or `named` name stay, and so do those with a role."""
    declared = declared_columns(options) | set(map(names.squash, named))
    found = {
        values.name: why
        for values in frame
        if names.squash(values.name) not in declared and (why := sensitivity(values))
    }
    needed, series = _needed(frame, options, found) if found else (set(), ())
    left_out = {name: why for name, why in found.items() if name not in needed}
    disguised = [name for name in series if name in found and _names_people(frame[name])]
    return Screened(disguise(frame.drop(list(left_out)), disguised), left_out, disguised)


def disguise(frame: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
    alike = set(map(names.squash, columns))
    return frame.with_columns(pseudonyms(values) for values in frame if names.squash(values.name) in alike)


def with_pseudonyms_of(others: Collection[OpenedTable], opened: OpenedTable) -> OpenedTable:
    """The table with pseudonyms where another was stored with them, so that their series still match."""
    wanted = {names.squash(values.name) for each in others for values in each.sample if are_pseudonyms(values)}
    columns = [each.name for each in opened.sample if names.squash(each.name) in wanted and not are_pseudonyms(each)]
    if not columns:
        return opened
    table = opened.table.derive(columns, columns, lambda chunk: disguise(chunk.select(columns), columns))
    sample = disguise(opened.sample, columns)
    return replace(opened, table=replace(table, columns=opened.table.columns), sample=sample)


def _names_people(values: pl.Series) -> bool:
    return sensitivity(values) == "personal" and not is_opaque_key(values)


def _needed(frame: pl.DataFrame, options: Options, found: dict[str, Skipped]) -> tuple[set[str], tuple[str, ...]]:
    """The columns that a report needs, and those of them that name the series."""
    with suppress(InputError):
        main = infer_schema([(Source(frame, Origin(name="")), open_table(frame, options))], options).main
        roles = {name for role, name in main.columns_by_role().items() if role != "id" or found.get(name) != "personal"}
        outputs = {name for model in main.target.models for name in (model.predicted, *model.numbers()) if name}
        # A vector of probabilities has been spread over new columns.
        spread = found.keys() - set(main.opened.table.columns)
        return roles | outputs | set(main.series_columns) | main.output_columns | spread, main.series_columns
    # The report will need more than this table, such as actuals to join by a key.
    return {
        name
        for name, why in found.items()
        if is_opaque_key(frame[name]) or (names.header_likeness([name], options) and not _is_key(name, why))
    }, ()


def _is_key(name: str, why: Skipped) -> bool:
    return why == "personal" and names.is_identifier(name)


def withhold(dataset: TableDataset, schema: Schema, source: Source) -> None:
    """Detected ids and series go unnamed where they are personal, and the record lists every column left out."""
    main, skipped = schema.main, dataset.reading.skipped_columns
    key, declared = dataset.batcher.ids, declared_columns(main.options)
    if key and names.squash(key) not in declared and sensitivity(main.sample[key]) == "personal":
        dataset.batcher, skipped = replace(dataset.batcher, ids=None), skipped | {key: "personal"}
    series = [name for name in main.series_columns if names.squash(name) not in declared]
    if people := [name for name in series if _names_people(main.sample[name])]:
        dataset.batcher = replace(dataset.batcher, naming=pseudonyms)
        warn_of(people, "Shown under pseudonyms")
    warn_of([name for name, why in skipped.items() if why in ("personal", "free-text")], "Not searched or named")
    unstored = read_metadata(source.table).left_out if isinstance(source.table, Path) else {}
    dataset.reading = replace(dataset.reading, skipped_columns=skipped | unstored)
