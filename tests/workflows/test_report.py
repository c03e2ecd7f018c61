"""The calls and commands on files and frames."""

import errno
import html
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from runs import mae, names_in, regression

import reporter
import reporter.render


@pytest.fixture
def table():
    regression().write_csv("predictions.csv")
    return "predictions.csv"


def test_evaluate_gives_the_numbers_and_writes_nothing():
    report = reporter.evaluate(regression())
    assert report.metrics["mae"].value == pytest.approx(mae(regression()))
    assert report.to_dict()["metrics"]["mae"]["value"] == report.metrics["mae"].value
    assert report.verdict is None
    assert not list(Path().iterdir())


def test_a_record_needs_neither_mlflow_nor_the_document_libraries(table):
    script = (
        "import sys, reporter.cli; reporter.cli.main(['report', 'predictions.csv', '--format', 'json']);"
        "print('imported', {'mlflow', 'matplotlib', 'weasyprint'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("imported set()\n")
    (record,) = Path("reports").glob("*/report.json")
    assert str(record) in done.stdout


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_default_job_on_independent_rows_imports_nothing_slow(classes):
    rng = np.random.default_rng(0)
    columns = {"region": rng.choice(["north", "south"], 3_000), "age": rng.uniform(18, 90, 3_000)}
    if classes:
        proba = rng.dirichlet(np.ones(classes), 3_000)
        columns |= {f"proba_{at}": each for at, each in enumerate(proba.T)}
        columns["y_true"] = rng.multinomial(1, proba).argmax(axis=1)
    else:
        columns["y_pred"] = rng.normal(100, 20, 3_000)
        columns["y_true"] = rng.normal(columns["y_pred"], 5)
    pl.DataFrame(columns).write_parquet("predictions.parquet")
    script = (
        "import sys, reporter.cli; reporter.cli.main(['report', 'predictions.parquet', '--format', 'html']);"
        "print('imported', {'scipy', 'pandas', 'mlflow'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "report.html" in done.stdout and done.stdout.endswith("imported set()\n")


def test_documents_are_made_once_and_a_notebook_gets_a_frame(monkeypatch):
    asked, documents = [], reporter.render.documents
    monkeypatch.setattr(reporter.render, "documents", lambda *a, **k: asked.append(a[1]) or documents(*a, **k))
    report = reporter.evaluate(regression(), format="html")
    assert not asked
    frame, paths = report._repr_html_(), report.save("out")
    assert asked == [("html",)]
    assert [path.name for path in paths] == ["report.json", "report.html"]
    assert "allow-same-origin" not in frame
    assert html.unescape(frame.split('srcdoc="')[1].split('"')[0]) == paths[1].read_text(encoding="utf-8")


def test_a_stored_record_keeps_its_bytes_in_another_language():
    record = reporter.evaluate(regression(), format="json", out="out").paths[0]
    record.write_text(json.dumps(json.loads(record.read_bytes()), indent=1))
    before = record.read_bytes()
    reporter.load("out").save("out", format="html", lang="vi")
    assert record.read_bytes() == before
    assert '<html lang="vi">' in Path("out/report.html").read_text(encoding="utf-8")


def test_a_new_report_leaves_no_document_of_the_old_one():
    reporter.evaluate(regression(1), format="json", out="out")
    Path("out/report.pdf").write_bytes(b"old")
    Path("out/notes.txt").write_bytes(b"mine")
    reporter.evaluate(regression(2), format="json", out="out")
    assert names_in("out") == ["notes.txt", "report.json"]


def test_a_full_disk_leaves_the_old_report_whole(monkeypatch):
    reporter.evaluate(regression(1), format="json", out="out")
    Path("out/report.html").write_bytes(b"old")
    before, written = {path: path.read_bytes() for path in Path("out").iterdir()}, []

    def fills_up(descriptor):
        written.append(descriptor)
        if len(written) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fills_up)
    with pytest.raises(reporter.ServiceError, match="No space left"):
        reporter.evaluate(regression(2), format="html", out="out")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_call_outranks_the_settings_file_which_outranks_what_was_stored(store):
    run = store.run(regression(), unit="stored", huber_delta=1, features=1)
    Path("reporter.toml").write_text('unit = "file"\nhuber_delta = 2')
    settings = store.report(run, unit="call").record.settings
    assert (settings.unit, settings.huber_delta, settings.features) == ("call", 2, 1)


def test_a_failed_gate_exits_1_after_everything_is_written(cli, store):
    run = store.run(regression())
    Path("reporter.toml").write_text('[[gate]]\nmetric = "mae"\nmax = 0.1')
    done = cli("report", run, *store.flags, "--format", "json", "--markdown", "summary.md")
    assert done.status == 1
    assert store.tags(run)["reporter_verdict"] == "fail"
    assert "MAE" in Path("summary.md").read_text(encoding="utf-8")


def test_models_of_one_name_are_told_apart():
    for seed, folder in enumerate("ab"):
        Path(folder).mkdir()
        regression(seed).write_csv(f"{folder}/p.csv")
    assert list(reporter.compare("a/p.csv", "b/p.csv").record.models) == ["a/p.csv", "b/p.csv"]
    assert list(reporter.compare([regression(0), regression(1)]).record.models) == ["model 1", "model 2"]
    named = reporter.compare(regression(0), regression(1), names=["old", "new"]).record
    assert named.differences["new"]["mae"].value == pytest.approx(mae(regression(1)) - mae(regression(0)))


def test_the_champion_may_be_a_frame():
    record = reporter.evaluate(regression(1), against=regression(0)).record
    assert (record.comparison.reference, record.comparison.challenger) == ("champion", "challenger")
    assert record.metrics["mae"].value == pytest.approx(mae(regression(1)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report", "absent.csv"], "no file"),
        (["report", "predictions.csv", "--out", "predictions.csv"], "cannot be a folder"),
        (["report", "predictions.csv", "--child-runs"], "need an MLflow run"),
        (["compare"], "nothing to compare"),
        (["compare", *["predictions.csv"] * 51], "at most 50"),
        (["compare", "predictions.csv", "predictions.csv", "--name", "a"], "different --name"),
        (["compare", "predictions.csv", "--filter", "x"], "--experiment"),
    ],
)
def test_bad_usage_exits_2(cli, table, words, message):
    done = cli(*words, "--format", "json")
    assert (done.status, message in done.err) == (2, True), done.err
