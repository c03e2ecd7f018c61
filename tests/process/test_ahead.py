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
    """Were it to fail while loading, the documents would still be made, only later."""
    script = """
import os
from reporter._process.ahead import rendering_ahead, wherever_ready

def make():
    yield "process", os.getpid()

with rendering_ahead(["html"]):
    assert dict(wherever_ready(make))["process"] != os.getpid()
assert dict(wherever_ready(make))["process"] == os.getpid()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
