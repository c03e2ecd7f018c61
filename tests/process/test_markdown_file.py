"""--markdown reaches links, pipes, standard streams and a CI service's summary."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from runs import regression

import reporter

REPORT = ("report", "predictions.csv", "--format", "json", "--markdown")


@pytest.fixture
def summary():
    regression().write_csv("predictions.csv")
    return reporter.evaluate("predictions.csv", format="json").to_markdown()


def test_a_link_stays_and_its_file_is_replaced(cli, summary):
    Path("kept.md").write_text("older")
    Path("link.md").symlink_to("kept.md")
    assert cli(*REPORT, "link.md").status == 0
    assert Path("link.md").is_symlink()
    assert Path("kept.md").read_text() == summary


def test_the_summary_of_a_github_step_is_added_to(cli, summary, monkeypatch):
    Path("step").write_text("| a table |")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("step").absolute()))
    cli(*REPORT, "step")
    assert Path("step").read_text() == f"| a table |\n\n{summary}"


@pytest.mark.parametrize("named", [False, True])
def test_a_pipe_gets_it(cli, summary, named):
    os.mkfifo("pipe")
    ends = [os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)] if named else os.pipe()
    assert cli(*REPORT, "pipe" if named else f"/dev/fd/{ends[1]}").status == 0
    assert os.read(ends[0], 1 << 16).decode() == summary
    for end in ends:
        os.close(end)


def test_a_dash_leaves_standard_output_to_the_markdown(cli, summary):
    done = cli(*REPORT, "-")
    assert done.out == summary
    assert "report.json" in done.err


def test_a_file_behind_standard_output_keeps_what_it_held(summary):
    Path("log").write_text("earlier\n")
    # A link of our own, so that no fault here can replace the system's.
    Path("out").symlink_to("/dev/stdout")
    with Path("log").open("a") as log:
        subprocess.run([sys.executable, "-m", "reporter", *REPORT, "out"], stdout=log, check=True)
    assert Path("log").read_text() == f"earlier\n{summary}"


@pytest.mark.parametrize("target", [".", "predictions.csv/summary.md", "predictions.csv"])
def test_what_cannot_be_a_summary_is_refused(cli, summary, target):
    table, done = Path("predictions.csv").read_bytes(), cli(*REPORT, target)
    assert (done.status, Path("predictions.csv").read_bytes()) == (2, table)
    assert "Give --markdown another file" in done.err
