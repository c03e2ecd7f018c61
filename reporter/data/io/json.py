"""JSON and JSON Lines, in the shapes that MLflow's log_table and log_dict, and pandas, write."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from reporter._collector import collecting_later
from reporter.data import limits
from reporter.data.io.csv import text_blocks
from reporter.data.io.frames import from_columns, of_one_length
from reporter.errors import InputError
from reporter.options import Options


@collecting_later()
def read_json(path: Path, options: Options) -> pl.DataFrame:
    # The standard library, because log_dict writes bare NaN, which stricter parsers refuse.
    text, decoder, values = "".join(_short_lines(text_blocks(path, options), path.name)), json.JSONDecoder(), []
    at = _after_space(text, 0)
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
            at = _after_space(text, at)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}. Correct the file.") from None
    is_lines = len(values) != 1 or (".jsonl" in path.suffixes and isinstance(values[0], dict))
    columns = _columns(values if is_lines else values[0], path.name)
    if columns is None:
        raise InputError(
            f"{path.name} holds no table. Give a list of records, lists by column name, or what log_table writes."
        )
    return from_columns(_flattened(columns), path.name)


def _flattened(columns: list[tuple[Any, Any]], depth: int = 5) -> Iterator[tuple[Any, Any]]:
    """The key b of objects in the column a becomes the column a.b."""
    for title, values in columns:
        first = next((value for value in values if value is not None), None)
        if not (depth and isinstance(first, dict) and all(isinstance(value, dict | None) for value in values)):
            yield title, values
            continue
        keys = list(dict.fromkeys(key for value in values for key in value or ()))
        # Keys that differ from row to row are data, and no columns.
        if len(keys) > 100 + 2 * len(first):
            yield title, values
            continue
        inner = [(f"{title}.{key}", [(value or {}).get(key) for value in values]) for key in keys]
        yield from _flattened(inner, depth - 1)


def _short_lines(blocks: Iterator[str], name: str) -> Iterator[str]:
    length = 0
    for block in blocks:
        length = len(block) - block.rfind("\n") if "\n" in block else length + len(block)
        limits.check_limit(length, limits.JSON_LINE, f"characters in a line of {name}", "Save the table as Parquet.")
        yield block


def _after_space(text: str, at: int) -> int:
    while at < len(text) and text[at].isspace():
        at += 1
    return at


def _columns(content: Any, name: str) -> list[tuple[Any, Any]] | None:
    if isinstance(content, list):
        if not content or not all(isinstance(record, dict) for record in content):
            return None
        keys = dict.fromkeys(key for record in content for key in record)
        limits.check_columns(len(keys))
        return [(key, [record.get(key) for record in content]) for key in keys]
    if not isinstance(content, dict):
        return None
    limits.check_columns(sum(isinstance(value, list) for value in content.values()))
    parts = {key.strip().lower(): value for key, value in content.items()}
    if isinstance(parts.get("columns"), list) and isinstance(parts.get("data"), list):
        return _from_rows(parts["columns"], parts["data"], name)
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    if len(lists) == 1 and (records := _columns(next(iter(lists.values())), name)):
        return records
    if lists:
        return of_one_length(lists)
    if content and all(isinstance(value, dict) for value in content.values()):
        return _from_nested(content, name)
    return None


def _from_rows(header: list[Any], rows: list[Any], name: str) -> list[tuple[Any, Any]]:
    if set(map(type, rows)) - {list} or set(map(len, rows)) - {len(header)}:
        number = next(at for at, row in enumerate(rows, 1) if not isinstance(row, list) or len(row) != len(header))
        raise InputError(f"Row {number:,} of {name} does not have the header's {len(header)} cells. Correct it.")
    return [(column, [row[at] for row in rows]) for at, column in enumerate(header)]


def _from_nested(content: dict[str, dict[str, Any]], name: str) -> list[tuple[Any, Any]] | None:
    """pandas' default is column to index to value. Outer keys that are numbers are the index."""
    if all(key.isdigit() for key in content):
        return _columns(list(content.values()), name)
    index = dict.fromkeys(key for column in content.values() for key in column)
    return [(title, [column.get(key) for key in index]) for title, column in content.items()]
