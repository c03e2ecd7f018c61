"""CSV and TSV. Every cell is read as text, and gets its type once the schema is known."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl
import webencodings

from reporter.data import limits
from reporter.data.io.header import HEAD_ROWS, data_rows, header_row
from reporter.data.parse.columns import rename_columns
from reporter.errors import InputError
from reporter.options import Options
from reporter.progress import counted

BLOCK_BYTES = 1 << 23
_HEAD_CHARACTERS = 1 << 20


def text_blocks(path: Path, options: Options) -> Iterator[str]:
    zipped = path.suffix.lower() == ".gz"
    with (gzip.open if zipped else open)(path, "rb") as file:
        total = 0 if zipped else path.stat().st_size // BLOCK_BYTES
        blocks = counted(iter(lambda: file.read(BLOCK_BYTES), b""), total, "Reading the file")
        try:
            yield from webencodings.iter_decode(blocks, options.encoding or "utf-8", errors="strict")[0]
        except UnicodeError:
            raise InputError(
                f"{path.name} is not text in {options.encoding or 'UTF-8'}. "
                "Save it as UTF-8, or name its encoding, such as --encoding windows-1252."
            ) from None


def read_delimited(path: Path, options: Options) -> tuple[Iterator[pl.DataFrame], str]:
    """The file's chunks, and its separator."""
    blocks = _complete_rows(text_blocks(path, options), path.name)
    first = next(blocks, "")
    if hint := re.match(r'"?sep=(.)"?\r?\n', first):
        first = first[hint.end() :]
    head = first[:_HEAD_CHARACTERS]
    separator = hint[1] if hint else _separator(head)
    rows = _head(head, separator)
    limits.check_columns(max((len(row) for row, _ in rows), default=0))
    if not any(cell.strip() for row, _ in rows for cell in row):
        raise InputError(f"{path.name} is empty. Give a table with a header and at least one row.")
    header, end = rows[header_row([row for row, _ in rows], options)]
    header = [cell.strip() for cell in header]
    chunks = _cells(chain([first[end:]], blocks), separator, len(header), path.name)
    return (rename_columns(chunk, header) for chunk in data_rows(chunks, header)), separator


def _complete_rows(blocks: Iterable[str], name: str) -> Iterator[str]:
    """The text again, cut only between rows."""
    rest = ""
    for block in blocks:
        text = rest + (block if "\n" in block else block.replace("\r", "\n"))
        end = text.rfind("\n") + 1
        quotes = text.count('"', 0, end) if '"' in text else 0
        while quotes % 2:
            start = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
            quotes, end = quotes - text.count('"', start, end), start
        # A short block is the last, and may be the only one.
        end = end if len(block) > BLOCK_BYTES // 8 else 0
        if end:
            yield text[:end]
        rest = text[end:]
        cure = "Check that it is a table, and that every quotation mark is closed."
        limits.check_limit(len(rest), limits.ROW_TEXT, f"characters in a row of {name}", cure)
    if rest:
        yield rest


def _head(text: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the position after it."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    try:
        return [(row, stream.tell()) for row in islice(filter(None, reader), HEAD_ROWS)]
    except csv.Error:
        # A cell too long for this reader: the header lies before it, or this is not the separator.
        shorter = text[: csv.field_size_limit()]
        return _head(shorter, separator) if shorter != text else []


def _separator(head: str) -> str:
    """The mark that divides most rows alike. Ties go to the one that is rarer inside cells."""

    def regular_rows(mark: str) -> int:
        return max(Counter(len(row) for row, _ in _head(head, mark) if len(row) > 1).values(), default=0)

    best = max("\t;,|", key=regular_rows)
    return best if regular_rows(best) else ","


def _cells(blocks: Iterable[str], separator: str, width: int, name: str) -> Iterator[pl.DataFrame]:
    # Two columns more than the header, to notice rows that overflow it.
    schema = {str(at): pl.String for at in range(width + 2)}
    # Polars takes the width from the first line, so each block gets a header of its own.
    header = f"{separator.join(schema)}\n".encode()
    done = 0
    for block in blocks:
        try:
            chunk = pl.read_csv(header + block.encode(), separator=separator, schema=schema, truncate_ragged_lines=True)
        except pl.exceptions.ComputeError:
            raise InputError(
                f"{name} has a quotation mark that is never closed, or one inside an unquoted cell. "
                'Put such cells in quotes, and double the marks within them ("").'
            ) from None
        _refuse_overflow(chunk, width, done, name)
        done += chunk.height
        yield chunk[:, :width]


def _refuse_overflow(chunk: pl.DataFrame, width: int, done: int, name: str) -> None:
    for spare in chunk.get_columns()[width:]:
        if spare.null_count() == chunk.height:
            continue
        rows = ((spare.str.strip_chars() != "") & ~chunk.to_series().fill_null("").str.starts_with("# ")).arg_true()
        if len(rows):
            raise InputError(
                f"Row {done + rows[0] + 1:,} of {name} has more cells than the header's {width}. "
                "Put quotes around values that contain the separator, and give every column a name."
            )
