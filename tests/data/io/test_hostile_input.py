"""Odd values cost no report, and input past a limit is refused before it fills the memory."""

import datetime as dt
import gzip
import uuid
import zipfile
from decimal import Decimal
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pytest

import reporter
from reporter.data import limits
from reporter.data.build.from_arrays import prepare_table
from reporter.predictions_file import write_table

ROWS = 120
ACTUAL = np.random.default_rng(0).normal(50, 10, ROWS)
STEPS = np.arange(ROWS) % 3


def repeated(*values):
    return pd.Series([values[at % len(values)] for at in range(ROWS)], dtype=object)


ODD = {
    "infinite": repeated(Decimal("Infinity"), Decimal(1), Decimal("NaN")),
    "long": repeated(Decimal("1e60"), Decimal("1e-60")),
    "huge": repeated(10**50, 1),
    "complex": STEPS + 1j,
    "complexes": repeated(1j, np.complex64(2)),
    "intervals": pd.arrays.IntervalArray.from_arrays(STEPS, STEPS + 1),
    "cut": pd.cut(ACTUAL, 3),
    "placeholder": repeated(dt.date.min, dt.date(2024, 1, 5), dt.date(2024, 6, 5), dt.date.max),
    "no_date": repeated(dt.datetime.min, dt.datetime.max),
    "zones": repeated(dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, tzinfo=dt.UTC)),
    "periods": pd.period_range("2024-01", periods=ROWS, freq="M"),
    "durations": pd.to_timedelta(STEPS, "D"),
    "sparse": pd.arrays.SparseArray(STEPS),
    "half": STEPS.astype(np.float16),
    "extended": STEPS.astype(np.longdouble),
    "objects": repeated(object(), {1}, Fraction(1, 3), uuid.UUID(int=1), pd.NA),
    "ragged": repeated([1], ["a", 2], [[3]], [object()]),
    "arrays": repeated(np.zeros(2), np.zeros((2, 2))),
    "surrogate": repeated("\ud800", "a"),
    "mixed_categories": repeated(1, "a").astype("category"),
    "nothing": repeated(None),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_feature_costs_no_report(name, tmp_path, capfd):
    prepared = prepare_table(ACTUAL, {"predicted": ACTUAL + STEPS, "features": pd.DataFrame({name: ODD[name]})})
    write_table(prepared.frame, tmp_path / "p.parquet", prepared.metadata())
    assert reporter.evaluate(tmp_path / "p.parquet").metrics["mae"].value == pytest.approx(1)
    assert "panicked" not in capfd.readouterr().err


def test_a_placeholder_is_no_date():
    table = {"y_true": ACTUAL, "y_pred": ACTUAL + STEPS, "closed": ODD["placeholder"]}
    groups = reporter.evaluate(table, slice="closed").record.slices["closed"]
    assert {label: group.rows for label, group in groups.items()} == {"2024-W01": 30, "2024-W23": 30, "∅": 60}


def test_a_stray_cell_is_refused_and_a_mere_format_is_not():
    book = openpyxl.Workbook()
    for row in [("y_true", "y_pred"), (1.5, 2.5), (2.5, 3.5), (4.5, 5.5)]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.0"
    book.save("p.xlsx")
    assert reporter.evaluate("p.xlsx").metrics["mae"].value == 1
    book.active["XFD1048576"] = "x"
    book.save("p.xlsx")
    with pytest.raises(reporter.InputError, match="column 16,384 and row 1,048,576"):
        reporter.evaluate("p.xlsx")


@pytest.mark.parametrize("stray", [False, True])
def test_a_stray_cell_in_an_open_document_is_refused(stray):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    gap = '<table:table-cell table:number-columns-repeated="80"/>'
    rows = [cell("y_true") + cell("y_pred"), cell(1.5) + cell(2.5) + gap, cell(2.5) + cell(3.5)]
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    sheet += f'<table:table-row table:number-rows-repeated="100000">{gap}</table:table-row>'
    sheet += f"<table:table-row>{gap}{cell('x') if stray else ''}</table:table-row>"
    with zipfile.ZipFile("p.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<body><table:table table:name="S">{sheet}</table:table></body>')
    if stray:
        with pytest.raises(reporter.InputError, match="column 81 and row 100,004"):
            reporter.evaluate("p.ods")
    else:
        assert reporter.evaluate("p.ods").metrics["mae"].value == 1


def test_a_feature_that_cannot_be_compared_or_printed_costs_no_report():
    class Mute:
        def __str__(self):
            raise RuntimeError

    actual = np.linspace(0, 1, 80)
    odd = {"a": [Decimal("sNaN"), Decimal(1)] * 40, "b": [Decimal("sNaN"), "x"] * 40, "c": [Mute()] * 80}
    for table in (odd, pd.DataFrame(odd).to_dict("series")):
        report = reporter.evaluate(table | {"y_true": actual, "y_pred": actual + 1})
        assert report.metrics["mae"].value == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "start", "piece", "message"),
    [
        ("p.csv.gz", b"", b"a", "characters in a row"),
        ("p.csv.gz", b'y_true,y_pred\n1,"', b"2\n", "characters in a row"),
        ("p.json.gz", b'["', b"a", "characters in a line"),
    ],
)
def test_an_endless_row_is_refused_before_its_end(name, start, piece, message, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "JSON_LINE", limits.ROW_TEXT)
    # Cut short, so that reading all of it would give another error.
    (tmp_path / name).write_bytes(gzip.compress(start + piece * (40_000_000 // len(piece)), 1)[:-20])
    with pytest.raises(reporter.InputError, match=message):
        reporter.evaluate(name)


def test_a_header_of_millions_is_refused_before_any_cell_is_read(tmp_path, monkeypatch):
    monkeypatch.delattr("polars.read_csv")
    (tmp_path / "p.csv").write_text("c," * 2_000_000 + "\n1,2\n")
    with pytest.raises(reporter.InputError, match="10,000 columns"):
        reporter.evaluate("p.csv")
