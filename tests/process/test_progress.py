"""The progress bar, on a real pseudo-terminal."""

import logging
import os
import pty
import re
import subprocess
import sys
import termios
import threading
import time
from contextlib import contextmanager, redirect_stderr, suppress

import pytest
from runs import regression

import reporter
from reporter import progress
from reporter.cli.console import ConsoleHandler
from reporter.data.engine import local
from reporter.progress import counted, working


class Terminal:
    written = b""

    def read(self, end):
        with suppress(OSError):
            while more := os.read(end, 4096):
                self.written += more

    def wait_for(self, pattern):
        deadline = time.monotonic() + 30
        while not re.search(pattern.encode(), self.written):
            assert time.monotonic() < deadline, self.written
            time.sleep(0.01)

    def lines(self):
        """What is left to see, once each carriage return has had its line written over."""
        left = []
        for line in self.written.decode().split("\n"):
            shown = ""
            for part in line.split("\r"):
                shown = part + shown[len(part) :]
            left.append(shown.rstrip())
        return left


@contextmanager
def on_a_terminal():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    terminal = Terminal()
    reader = threading.Thread(target=terminal.read, args=(ours,), daemon=True)
    reader.start()
    with os.fdopen(theirs, "w", encoding="utf-8") as stream, redirect_stderr(stream):
        yield terminal
    reader.join()
    os.close(ours)


@pytest.fixture
def no_delay(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)


def test_passes_over_a_large_table_add_up_and_promise_no_end(no_delay, monkeypatch):
    chunks = local.LocalTable._chunks

    def slowly(*given):
        for at, result in enumerate(chunks(*given)):
            if at == 5:
                terminal.wait_for(r"Evaluating \|[ =]+\| \d\d:\d\d, \d+\.\d passes")
            yield result

    table = regression()
    monkeypatch.setattr(local, "chunk_rows", lambda width: table.height // 20)
    monkeypatch.setattr(local.LocalTable, "_chunks", slowly)
    with on_a_terminal() as terminal:
        reporter.evaluate(table)
    passes = [float(each) for each in re.findall(rb"([\d.]+) passes", terminal.written)]
    assert (passes == sorted(passes), b"%" in terminal.written) == (True, False)
    assert terminal.lines() == [""]


def test_a_model_that_predicts_for_long_shows_a_clock(no_delay):
    from reporter.model_outputs import predict

    class Slow:
        def predict(self, rows):
            terminal.wait_for(r"Scoring \|[ =]+\| 00:\d\d")
            return rows

    with on_a_terminal() as terminal:
        assert predict(Slow(), [1.5])["predicted"] == [1.5]
    assert terminal.lines() == [""]


def test_runs_are_counted_and_messages_keep_their_lines(no_delay):
    with on_a_terminal() as terminal, pytest.raises(KeyboardInterrupt), working("Fetching the runs"):
        for run in counted(range(4)):
            with working("Downloading"):
                if run == 3:
                    terminal.wait_for(r"Fetching the runs +75%")
                    ConsoleHandler().emit(logging.makeLogRecord({"msg": "Logged"}))
                    raise KeyboardInterrupt
    assert terminal.lines() == ["Logged", ""]


def test_a_part_of_a_step_is_counted_under_its_own_name(no_delay):
    with on_a_terminal() as terminal, working("Evaluating"):
        for block in counted(range(4), part="Reading the file"):
            if block == 2:
                terminal.wait_for(r"Reading the file +50%")
        terminal.wait_for(r"50%[^%]*Evaluating \|")
    assert terminal.lines() == [""]


def test_short_work_draws_nothing(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 600)
    with on_a_terminal() as terminal:
        reporter.evaluate(regression())
    assert terminal.written == b""


def test_without_a_terminal_nothing_is_drawn_or_loaded():
    script = (
        "import sys, time, reporter.progress as progress; progress.DELAY = 0\n"
        "with progress.working('Scoring'): time.sleep(0.3)\n"
        "print('tqdm' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")
