"""Excel workbooks."""

import re
import zipfile
from decimal import Decimal
from functools import reduce
from pathlib import Path
from typing import IO

import fastexcel
import polars as pl

from reporter.data.column_names import header_likeness
from reporter.data.io.csv import BLOCK_BYTES
from reporter.data.io.header import HEAD_ROWS, data_rows, header_row
from reporter.data.parse.columns import rename_columns
from reporter.errors import ChoiceError, InputError, suggest
from reporter.options import Options

# Marks text that stands for a cell's own number, while rows are being dropped.
_NUMBER = "\ue000"
# The column and row of a cell that has content.
_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*\s)??r=["']([A-Z]{1,9})(\d{1,12})["'][^<>]*(?<!/)><[^/]""")
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(|-row|-cell)([\s/][^<>]*|)>")
_ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,12})""")
_LONGEST_TAG = 100_000
_MOST_EMPTY_CELLS = 5_000_000
# A sheet's count of filled cells, and the last column and row that have one.
Extent = tuple[int, int, int]


def read_workbook(path: Path, options: Options) -> pl.DataFrame:
    _refuse_stray_cells(path)
    try:
        book = fastexcel.read_excel(path)
        sheet = _choose_sheet(book, path.name, options)
        text, numbers, truths = (
            book.load_sheet(sheet, header_row=None, dtypes=kind).to_polars() for kind in ("string", "float", "boolean")
        )
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name} is not a workbook that can be read: {cause}. Save it again.") from None
    top = header_row(text.head(HEAD_ROWS).rows(), options)
    header = [(cell or "").strip() for cell in text.row(top)]
    cells = pl.DataFrame([_exact(*readings) for readings in zip(text, numbers, truths, strict=True)])
    rows = next(data_rows([cells[top + 1 :]], header))
    return rename_columns(pl.DataFrame([_typed(column) for column in rows]), header)


def _refuse_stray_cells(path: Path) -> None:
    """The library holds the whole rectangle around a sheet's cells, and aborts the process if that is too large."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member == "content.xml" or ("sheets/" in member and member.endswith(".xml")):
                with archive.open(member) as sheet:
                    extents = _ods_extents(sheet) if member == "content.xml" else [_xlsx_extent(sheet)]
                for filled, width, row in extents:
                    if width * row > max(_MOST_EMPTY_CELLS, 10 * filled):
                        raise InputError(
                            f"A sheet of {path.name} is almost empty, yet reaches to column {width:,} and row {row:,}. "
                            "Delete the stray cells beyond the table (Ctrl+End finds them), and save it again."
                        )


def _xlsx_extent(sheet: IO[bytes]) -> Extent:
    filled, column, row, rest = 0, b"", 0, b""
    while block := sheet.read(BLOCK_BYTES):
        if cells := _CELL.findall(rest + block):
            column = max({column, *(each for each, _ in cells)}, key=lambda letters: (len(letters), letters))
            filled, row = filled + len(cells), max(row, *map(int, {each for _, each in cells}))
        rest = block[-200:]
    return filled, reduce(lambda number, letter: 26 * number + letter - ord("@"), column, 0), row


def _ods_extents(content: IO[bytes]) -> list[Extent]:
    """Here a cell has no address, and empty rows and cells are given with a count."""
    extents: list[Extent] = []
    row = column = 0
    rest = b""
    while block := content.read(BLOCK_BYTES):
        whole, _, rest = (rest[-_LONGEST_TAG:] + block).rpartition(b">")
        for kind, attributes in _ODS_TAG.findall(whole + b">"):
            count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
            if not kind:
                extents.append((0, 0, 0))
                row = 0
            elif kind == b"-row":
                row, column = row + count, 0
            else:
                column += count
                if extents and b"value-type=" in attributes:
                    extents[-1] = extents[-1][0] + 1, max(extents[-1][1], column), row
    return extents


def _choose_sheet(book: fastexcel.ExcelReader, name: str, options: Options) -> str:
    if options.sheet in book.sheet_names:
        return str(options.sheet)
    if options.sheet and len(book.sheet_names) > 1:
        raise InputError(f"{name} has no sheet '{options.sheet}'.{suggest(options.sheet, book.sheet_names)}")
    likeness = {}
    for title in book.sheet_names:
        sheet = book.load_sheet(title, header_row=None, dtypes="string", n_rows=HEAD_ROWS)
        if sheet.visible == "visible" and sheet.height:
            rows = sheet.to_polars().rows()
            likeness[title] = min(2, header_likeness(filter(None, rows[header_row(rows, options)]), options))
    best = [title for title, score in likeness.items() if score == max(likeness.values())]
    if not best:
        raise InputError(f"{name} is empty. Give a table with a header and at least one row.")
    if len(best) > 1:
        raise ChoiceError(f"{name} has several sheets that could hold the table.", ({"sheet": each} for each in best))
    return best[0]


def _exact(text: pl.Series, numbers: pl.Series, truths: pl.Series) -> pl.Series:
    """The library's text keeps nine decimals. Only cells that are numbers or truths can be read as truths."""
    is_number = truths.is_not_null() & ~text.is_in(["true", "false"])
    return (_NUMBER + numbers.cast(pl.String)).zip_with(is_number.fill_null(False), text).alias(text.name)


def _typed(column: pl.Series) -> pl.Series:
    is_number, bare = column.str.starts_with(_NUMBER), column.str.strip_prefix(_NUMBER)
    if column.count() and is_number.all():
        return bare.cast(pl.Float64)
    if not bare.filter(~is_number).str.contains(r"\d[.,]\d").any():
        return bare
    # Beside numbers typed as text, whose decimal mark may be the comma, a cell's own number is written with none.
    return bare.scatter(is_number.arg_true(), [_without_mark(Decimal(each)) for each in bare.filter(is_number)])


def _without_mark(number: Decimal) -> str:
    exponent = min(0, int(number.normalize().as_tuple().exponent))
    return f"{int(number.scaleb(-exponent))}e{exponent}".removesuffix("e0")
