import gzip
import hashlib
import json
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reporter.data.build.probe import looks_like_predictions, read_frame
from reporter.data.io import csv as delimited
from reporter.options import Options

ACTUAL, PREDICTED = [1234.5, -2.25, 3.0], [1200.75, 0.5, 1e-12]
COLUMNS = {"y_true": ACTUAL, "y_pred": PREDICTED}
CLEAN = "y_true,y_pred\n1234.5,1200.75\n-2.25,0.5\n3,1e-12\n"
RECORDS = [{"y_true": real, "y_pred": guess} for real, guess in zip(ACTUAL, PREDICTED, strict=True)]

FILES = {
    "clean.csv": CLEAN,
    "upper.CSV": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "utf16.csv": CLEAN.encode("utf-16"),
    "windows.csv": CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "pipes.csv": CLEAN.replace(",", "|"),
    "spaced.csv": CLEAN.replace(",", " , "),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "european.csv": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles.csv": "Predictions\nExported by,Ana\n\n" + CLEAN,
    "blank.csv": CLEAN.replace("\n", "\n\n,\n  \n"),
    "comment.csv": "# made by train.py, run 4\n" + CLEAN + "# end\n",
    "appended.csv": CLEAN.replace("-2.25", "y_true,y_pred\n-2.25"),
    "total.csv": "shop,y_true,y_pred\na,1234.5,1200.75\nb,-2.25,0.5\nc,3,1e-12\nTotal,1235.25,1201.25\n",
    "units.csv": CLEAN.replace("y_pred\n", "y_pred\nkg,(kg)\n"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "index.csv": pd.DataFrame(COLUMNS).to_csv(),
    "accounts.csv": 'y_true,y_pred\n"$1,234.50",1 200.75\n(2.25),50%\n+3,1E-12\n',
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "log_table.json": json.dumps({"columns": list(COLUMNS), "data": [list(each.values()) for each in RECORDS]}),
    "records.json": json.dumps(RECORDS),
    "lists.json": json.dumps({"model": "forest", **COLUMNS}),
    "wrapped.json": json.dumps({"predictions": RECORDS}),
    "pandas.json": json.dumps(pd.DataFrame(COLUMNS).to_dict()),
    "quoted.json": json.dumps({"y_true": ["1234.5", -2.25, 3], "y_pred": PREDICTED}),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_gives_the_clean_values(read, write, name):
    path = write(FILES[name], name)
    rows = read(path)
    assert (rows.actual, rows.predicted, rows.row) == (ACTUAL, PREDICTED, [1, 2, 3])
    assert rows.reading.rows_left_out == 0
    assert rows.reading.digests == {"predictions": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        RECORDS,
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pl.DataFrame(COLUMNS).to_arrow(),
        pd.DataFrame(COLUMNS, index=[7, 3, 5]),
        pd.DataFrame(COLUMNS, dtype=object),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        {"y_true": np.array(ACTUAL), "y_pred": np.array(PREDICTED)[:, None]},
    ],
)
def test_frames_of_any_library(read, frame):
    rows = read(frame)
    assert (rows.actual, rows.predicted) == (ACTUAL, PREDICTED)


def test_a_frames_digest_follows_its_content(read):
    def digest(frame):
        return read(frame).reading.digests["predictions"]

    assert digest(pd.DataFrame(COLUMNS)) == digest(pl.DataFrame(COLUMNS)) != digest({**COLUMNS, "y_pred": ACTUAL})


def test_a_pandas_index_of_dates_orders_the_rows(read):
    rows = read(pd.DataFrame(COLUMNS, index=pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo")))
    assert (rows.reading.task, np.diff(rows.time).tolist()) == ("forecast", [86_400, 86_400])


def test_arrays(read, tmp_path):
    np.savez(tmp_path / "both.npz", **COLUMNS, seed=3)
    np.save(tmp_path / "fields.npy", np.rec.fromarrays([ACTUAL, PREDICTED], names=list(COLUMNS)))
    (tmp_path / "pair").mkdir()
    for name, values in COLUMNS.items():
        np.save(tmp_path / "pair" / name, values)
    assert [read(tmp_path / name).predicted for name in ("both.npz", "fields.npy", "pair")] == [PREDICTED] * 3


def test_nothing_is_unpickled(refusal, write, tmp_path):
    np.savez(tmp_path / "objects.npz", y_true=np.array(["a", None]), y_pred=[1, 2])
    assert "pickled" in refusal(tmp_path / "objects.npz")
    assert "pickle" in refusal(write(b"", "t.pkl"))


def test_a_folder_of_parts_is_one_table_in_their_order(read, write, tmp_path):
    for number, record in zip((1, 2, 10), RECORDS, strict=True):
        path = write(b"", f"out/shop=s{number}/part-{number}.parquet")
        pl.DataFrame([record]).write_parquet(path)
    write(b"", "out/_SUCCESS")
    rows = read(tmp_path / "out", slice="shop")
    assert (rows.actual, rows.groups("shop")) == (ACTUAL, ["s1", "s2", "s10"])


def test_different_tables_in_a_folder_are_not_put_together(read, refusal, write, tmp_path):
    write('{"mae": 1}', "out/metrics.json")
    write(CLEAN, "out/test.csv")
    assert read(tmp_path / "out").reading.file == "out/test.csv"
    write(CLEAN, "out/train.csv")
    assert "test.csv, train.csv" in refusal(tmp_path / "out")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_keeps_every_digit(read, tmp_path):
    rows = [["Sales"], [], [None, "date", "Actual", "Forecast"], [None, datetime(2024, 1, 1), 1234.5, 1200.75], []]
    rows += [
        [None, "2024-01-02", "-2.25", 0.5],
        [None, date(2024, 1, 3), 3, 1e-12],
        [None, date(2024, 1, 4), "#N/A", 1],
    ]
    found = read(workbook(tmp_path / "t.xlsx", Notes=[["Read me"], ["first"]], Data=rows))
    assert (found.actual, found.predicted, found.reading.left_out) == (ACTUAL, PREDICTED, {"missing-actual": 1})


def test_numbers_typed_as_text_may_have_a_decimal_comma(read, tmp_path):
    rows = [list(COLUMNS), ["1.234,5", 1.125], [2.125, "0,5"], [3, "7"]]
    found = read(workbook(tmp_path / "t.xlsx", Data=rows))
    assert (found.actual, found.predicted) == ([1234.5, 2.125, 3], [1.125, 0.5, 7])


def test_two_likely_sheets_need_a_choice(read, refusal, tmp_path):
    path = workbook(tmp_path / "t.xlsx", A=[list(COLUMNS), [1.5, 2]], B=[list(COLUMNS), [3.5, 4]])
    assert "--sheet B" in refusal(path)
    assert read(path, sheet="B").actual == [3.5]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "y_true,y_pred\n", "no rows"),
        ("t.csv", "y_true,y_pred\n1,5,2,5\n3,5,4\n", "Row 1 of t.csv has more cells"),
        ("t.csv", 'y_true,y_pred\n1,"2\n3,4\n', "quotation mark"),
        ("t.csv", "y_true,y_pred\né,e\n".encode("latin-1"), "--encoding"),
        ("t.csv", "y_true,y_pred,y_pred\n1.5,2,3\n", "Two different columns"),
        ("t.csv", "y_true,y_pred\n1.5,2\n2.5,3\nabc,4\n", "'y_true' in t.csv, row 3: 'abc' is not a number"),
        ("t.csv", 'y_true,y_pred\n1.5,2\n2.5,3\n"3,5",4\n', "row 3: '3,5'"),
        ("t.csv", "y_true;y_pred\n1,234;2,345\n", "--decimal"),
        ("t.csv", "y_true;y_pred\n1.234;987\n", "--decimal"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "Cannot read"),
        ("t.parquet", "not Parquet", "Cannot read"),
        ("t.xlsx", "not Excel", "not a workbook"),
        ("t.npy", "", "Cannot read"),
        ("t.json", '{"y_true": [1, 2', "not valid JSON"),
        ("t.json", '{"mae": 1.5}', "holds no table"),
        ("t.json", '{"y_true": [1, 2], "y_pred": [1]}', "differ in length"),
        ("t.png", "", "not a kind of table"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(refusal, write, name, content, words):
    assert words in refusal(write(content, name))


def test_options_settle_what_is_ambiguous(read, write):
    path = write("y_true;y_pred\n1,234;2,345\n")
    assert read(path, decimal="comma").actual == [1.234]
    assert read(path, decimal="point", task="regression").actual == [1234]
    assert read(write("y_true;y_pred\n1.234;987,5\n")).actual == [1234]
    assert read(write("y_true,y_pred\né,e\né,é\n".encode("latin-1")), encoding="latin1").reading.labels == ["e", "é"]


def test_a_series_called_total_is_kept(read, write):
    assert read(write("shop,y_true,y_pred\nTotal,1.5,2\na,1,2\nTotal,3,4\n")).reading.rows == 3


@given(st.lists(st.text('ab,"\n; é', min_size=1).filter(lambda text: text.strip()), min_size=1, max_size=30))
def test_text_survives_wherever_a_long_file_is_cut(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    frame = pl.DataFrame({"y_true": range(99 + len(notes)), "y_pred": 0, "note": ["x"] * 99 + notes})
    frame.write_csv(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 101)
        assert read_frame(path, Options()).rows() == frame.rows()


def test_read_frame_types_text_but_keeps_codes(write):
    frame = read_frame(write("a;b;c;d;e\n1;1,5;001;True;NA\nNA;2;002;false;EU\n"), Options())
    assert frame.rows() == [(1, 1.5, "001", True, "NA"), (None, 2.0, "002", False, "EU")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN, True),
        ("y_true_a,y_pred_a,y_true_b,y_pred_b\n1,2,3,4\n", True),
        ("label,cat,dog\ncat,0.9,0.1\ndog,0.3,0.7\n", True),
        ("age,income,target\n1,2,3\n", False),
        ("unique_id,ds,y,price\na,1,100,2.5\na,2,120,2.6\n", False),
        ("mean_fit_time,mean_test_score,rank_test_score\n1,0.9,1\n", False),
        ("\0\0\0", False),
    ],
)
def test_looks_like_predictions(write, content, expected):
    assert looks_like_predictions(write(content), Options()) is expected


def test_local_files_need_no_heavy_library(write, tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "t.parquet")
    code = (
        "import sys, reporter; [reporter.inspect(path) for path in sys.argv[1:]];"
        "print(sorted({'pandas', 'pyarrow', 'mlflow', 'scipy'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", code, write(CLEAN), tmp_path / "t.parquet"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
