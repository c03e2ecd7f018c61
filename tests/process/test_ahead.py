"""The command line makes its documents in a second process."""

import subprocess
import sys

import reporter


def test_the_command_writes_the_bytes_that_the_call_does(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("y_true,y_pred\n" + "".join(f"{row * 1.5},{row * 1.5 + row % 7}\n" for row in range(50)))
    command = [sys.executable, "-m", "reporter", "report", table, "--out", tmp_path / "command"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    for path in reporter.load(tmp_path / "command").save(tmp_path / "call"):
        assert path.read_bytes() == (tmp_path / "command" / path.name).read_bytes()


def test_the_second_process_does_the_work():
    """Were it to fail, the documents would still be made, only later."""
    script = """
import os
from reporter._process.ahead import rendering_ahead, wherever_ready

def make():
    yield "process", os.getpid()

def prepare():
    yield
    raise ValueError

with rendering_ahead(prepare):
    assert dict(wherever_ready(make))["process"] != os.getpid()
assert dict(wherever_ready(make))["process"] == os.getpid()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_every_step_of_preparing_works_and_starts_no_compiler():
    """In the second process, a step that failed would only make the command slower."""
    script = """
import os, shutil, sys
from reporter.render import prepare

found, path = [], os.environ["PATH"]
sys.addaudithook(lambda event, values: event == "subprocess.Popen" and found.append(shutil.which(values[1][0])))
*_, page, document = prepare(["html", "pdf"], "vi")
assert b'lang="vi"' in page and document.startswith(b"%PDF") and os.environ["PATH"] == path
assert sys.platform != "linux" or not {shutil.which("gcc"), shutil.which("ld")} & set(found) - {None}, found
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
