"""The command as a process: its exit status, its console, its signals and what it leaves behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest
from runs import mae, names_in, regression

import reporter.pipeline
from reporter._process.worker import Worker
from reporter.errors import ServiceError

COMMAND = [sys.executable, "-m", "reporter"]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """What is left in the temporary folder, beside the cache of templates."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return lambda: [name for name in names_in(folder) if "jinja" not in name]


def test_an_unexpected_error_is_no_failed_gate(cli, monkeypatch):
    regression().write_csv("p.csv")
    monkeypatch.setattr(reporter.pipeline, "make_record", lambda *a, **k: {}["https://ana:hunter2@host"])
    done = cli("report", "p.csv")
    assert (done.status, "KeyError" in done.err, "hunter2" in done.err) == (3, True, False)


def test_an_ascii_console_gets_the_summary_and_a_pdf_leaves_nothing_behind(scratch, monkeypatch):
    regression().with_columns(y_pred=-regression()["y_pred"]).write_csv("dự báo.csv")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = subprocess.run([*COMMAND, "report", "dự báo.csv"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, "du bao.csv" in done.stdout, "?" in done.stdout) == (0, True, False), done
    assert scratch() == []


def test_sigterm_removes_the_temporary_files(scratch):
    os.mkfifo("p.csv")
    with subprocess.Popen([*COMMAND, "report", "p.csv"]) as process, Path("p.csv").open("w"):
        assert scratch()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert scratch() == []


def test_escape_codes_in_a_name_reach_no_terminal(store, cli):
    run = store.run(files={"\x1b[2Jpredictions.csv": regression()}, name="a\x1b]0;title\x07\x9b2J")
    for words in (["report", "--format", "json"], ["inspect"], ["report", "--artifact", "\x1b[2Jprediction.csv"]):
        done = cli(words[0], run, *words[1:], *store.flags)
        assert (done.out + done.err).replace("\n", "").isprintable()


def test_a_folder_that_cannot_be_written_hides_neither_a_logged_report_nor_a_refusal(server, proxy, cli):
    Path("reports").touch()
    done = cli("report", server.run(regression()), "--format", "json", *server.flags)
    assert (done.status, "Logged to runs:/" in done.out, "no copy is kept" in done.err) == (0, True, True)
    proxy.rule = lambda request: 403 if request.method == "PUT" else None
    done = cli("report", server.run(regression()), "--format", "json", "--tracking-uri", proxy.uri)
    assert (done.status, "403" in done.err) == (3, True)


def test_a_worker_that_dies_is_replaced():
    with Worker() as worker:
        with pytest.raises(ServiceError, match="died"):
            worker(partial(os._exit, 1))
        assert worker(os.getpid) != os.getpid()


def test_work_that_hangs_is_killed_and_leaves_nothing_behind():
    with Worker(60) as worker:
        folder = worker(tempfile.mkdtemp)
        assert worker(partial(os.write, 1, b"noise")) == 5
        worker.time_limit = 0.1
        with pytest.raises(reporter.InputError, match="--time-limit"):
            worker(partial(time.sleep, 600))
        assert not Path(folder).exists()


def test_the_watcher_of_a_script_keeps_its_tables_in_a_second_process(store, monkeypatch):
    table = regression().with_row_index("id")
    run = store.run(table.drop("y_true"))
    monkeypatch.setattr(reporter.pipeline, "make_record", None)
    given = {"actuals": table.drop("y_pred"), "tracking_uri": store.uri, "format": "json"}
    assert reporter.watch(store.experiment, once=True, **given).reported == 1
    assert store.client.get_run(run).data.metrics["reporter/mae"] == pytest.approx(mae(table))


@pytest.mark.slow
def test_the_watcher_outlives_a_report_that_kills_its_process(store, scratch, monkeypatch):
    Path("sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, given: event == 'open' and 'fatal' in str(given[0]) and os._exit(134))"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    runs = [store.run(files={name: regression()}) for name in ("fatal_predictions.csv", "predictions.csv")]
    command = [*COMMAND, "watch", store.experiment, "--once", "--format", "json", *store.flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == "1 reported, 0 without predictions, 0 bad, 1 failed\n", done.stderr
    assert ("died" in store.tags(runs[0])["reporter_error"], "Logged runs:/" in done.stderr) == (True, True)
    assert scratch() == []
