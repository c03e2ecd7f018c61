"""A refusal's commands work when pasted, its keywords in Python, and its numbers in a terminal."""

import os
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import reporter
from reporter.cli import main
from reporter.errors import ChoiceError

RANDOM = np.random.default_rng(0)
CHANCE = RANDOM.random(200)
# Neither the actuals' name nor the positive class is known.
TABLE = pl.DataFrame({"it's $over": np.where(RANDOM.random(200) < CHANCE, "-gone", "kept"), "probability": CHANCE})


@pytest.fixture
def path(tmp_path):
    TABLE.write_csv(tmp_path / "my table.csv")
    return str(tmp_path / "my table.csv")


@pytest.mark.parametrize("command", ["inspect", "report"])
def test_each_printed_command_settles_the_table(path, command, tmp_path, capsys):
    assert main([command, path, "--format", "json", "--out", str(tmp_path / "a b"), "--no-log"]) == 2
    commands = [shlex.split(line) for line in capsys.readouterr().err.splitlines() if line.startswith("  reporter ")]
    assert [words[-1] for words in commands] == ["--positive=-gone", "kept"]
    for words in commands:
        assert {command, path, str(tmp_path / "a b"), "--no-log", "it's $over"} <= set(words)
        assert main(words[1:]) == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_shell_runs_the_command_as_printed(path):
    start = shlex.join([sys.executable, "-m"])
    refused = subprocess.run(
        f"{start} reporter inspect {shlex.quote(path)}", shell=True, capture_output=True, text=True
    )
    command = next(line for line in refused.stderr.splitlines() if line.startswith("  reporter "))
    assert "'-gone'" in subprocess.run(start + command, shell=True, capture_output=True, text=True, check=True).stdout


def test_a_printed_command_holds_no_password(path, capsys):
    assert main(["inspect", path, "--tracking-uri", "http://ann:hunter2@127.0.0.1:9"]) == 2
    printed = capsys.readouterr().err
    assert "--tracking-uri http://127.0.0.1:9" in printed
    assert "hunter2" not in printed


def test_python_is_given_keywords():
    with pytest.raises(ChoiceError) as caught:
        reporter.evaluate(TABLE)
    assert """  actual="it's $over", positive='-gone'\n""" in str(caught.value)
    assert reporter.evaluate(TABLE, **caught.value.choices[0]).metrics["roc_auc"].value > 0.7


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "status"), [(b"7\n2\n", 0), (b"\n", 2)])
def test_a_terminal_offers_the_choices_and_goes_on(path, typed, status):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    command, environment = [sys.executable, "-m", "reporter", "inspect", path], os.environ | {"CI": ""}
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=environment, timeout=60)
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "  2. --actual" in shown
    assert (done.returncode, b"Positive class  'kept'" in done.stdout) == (status, status == 0)


@pytest.mark.parametrize("words", [["inspect", "t.csv", "--time"], ["compare", "--experiment"], ["sign", "x", "--key"]])
def test_no_repeated_flag_keeps_its_last_value(words, capsys):
    with pytest.raises(SystemExit) as caught:
        main([*words, "a", words[-1], "b"])
    assert (caught.value.code, "takes one value" in capsys.readouterr().err) == (2, True)
