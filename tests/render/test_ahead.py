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
