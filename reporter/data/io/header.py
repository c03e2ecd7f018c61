"""Finds the table among a sheet's cells: below any title, and without blank lines, rules or a total."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from reporter.data.column_names import header_likeness
from reporter.options import Options

log = logging.getLogger(__name__)

# How far down a header may be.
HEAD_ROWS = 60
_TOTAL = re.compile(r"((grand )?totals?|sum|average|tổng( cộng)?):?", re.IGNORECASE)
_UNIT = re.compile(r"(?!n/?a|-?inf|null|none|true|false|#)\D{0,20}", re.IGNORECASE)
_NUMBER, _FRACTION = r"^\W*\d", r"^\W*\d[\d ]*[.,]\d*[1-9]\d*\W*$"
_NOTE = r"^\s*(#|[-=_*`]{3,}\s*$|$)"


def header_row(rows: Sequence[Sequence[str | None]], options: Options) -> int:
    """The first row that names several known columns, else the first that is as wide as the table."""
    filled = [[cell.strip() for cell in row if cell and cell.strip()] for row in rows]
    widths = Counter(len(cells) for cells in filled if cells)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    # The header may lack one cell, above pandas' index.
    wide = [at for at, cells in enumerate(filled) if len(cells) >= max(usual - 1, min(usual, 2), 1)]
    wide = [at for at in wide if not filled[at][0].startswith("# ") or not rows[at][0]] or wide
    named = (at for at in wide if header_likeness(filled[at], options) >= 2)
    full = (at for at in wide if len(filled[at]) >= usual or not (rows[at][0] or "").strip())
    top = next(named, next(full, 0))
    if filled and any(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell) for cell in filled[top]):
        is_commented = top and len(filled[top - 1]) == usual > 1 and filled[top - 1][0].startswith("#")
        if is_commented and header_likeness(filled[top], options) == 0:
            # As NumPy writes a header.
            return top - 1
        # These may be data that overflow the header above them.
        return next((at for at in range(top + 1) if header_likeness(filled[at], options) >= 2), top)
    return top


def data_rows(chunks: Iterable[pl.DataFrame], header: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The rows of data among chunks of text cells."""
    totals, last = 0, None
    for chunk in chunks:
        if last is not None:
            yield last
        last = _without_clutter(_without_units(chunk) if last is None else chunk, header)
        totals += int(last.to_series().head(-1).str.contains(f"(?i)^{_TOTAL.pattern}$").any())
    if last is not None:
        yield last if totals else _without_total(last)


def _without_units(chunk: pl.DataFrame) -> pl.DataFrame:
    """A first row of nothing but units, each in brackets or above fractions, where no class can be."""
    cells = (((column.first() or ""), column[1:50]) for column in chunk)
    units = [(cell, below) for first, below in cells if (cell := str(first).strip()) not in ("", "-")]

    def is_unit(cell: str, below: pl.Series) -> bool:
        return bool(_UNIT.fullmatch(cell) and below.str.contains(_NUMBER if cell[:1] in "([" else _FRACTION).any())

    if not units or not all(is_unit(*each) for each in units):
        return chunk
    log.info("Skipping the row of units below the header")
    return chunk[1:]


def _without_clutter(chunk: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    first = chunk.to_series()
    suspect = first.is_null() | first.str.contains(_NOTE) | (first == header[0])
    if not suspect.any():
        return chunk
    cells = [pl.nth(at).str.strip_chars().fill_null("") for at in range(len(header))]
    empty = [cell.str.contains(r"^([-=_*]{3,})?$") for cell in cells]
    blank = pl.all_horizontal(cells[0].str.contains(r"^(#( |$)|[-=_*`]{3,}$|$)"), *empty[1:])
    # Appending to a file repeats its header.
    again = pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=True)) & (len(header) > 1)
    clutter = chunk.filter(suspect).select(blank | again).to_series()
    return chunk.filter(~suspect.scatter(suspect.arg_true(), clutter))


def _without_total(chunk: pl.DataFrame) -> pl.DataFrame:
    """A last row whose only word is 'Total', which no other row has in that column."""
    if chunk.height < 2:
        return chunk
    words = [(at, cell) for at, cell in enumerate(chunk.row(-1)) if cell and re.search(r"[^\W\d_]{2}", cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1].strip()):
        return chunk
    if (chunk.to_series(words[0][0]) == words[0][1]).sum() > 1:
        return chunk
    log.info("Skipping the row '%s' at the end", words[0][1].strip())
    return _without_total(chunk.head(-1))
