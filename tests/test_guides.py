"""The guides' code and commands work as printed, one guide after another."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from periods import days, loans
from reviewing import ANA, needs_ssh
from sklearn.metrics import roc_auc_score

import reporter

DOCS = Path(__file__).parents[1] / "docs"


def follow(guide, cli):
    page = (DOCS / f"guide-{guide}.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("reporter.toml").write_text(f'format = "json"\n{code}')
        else:
            for line in code.splitlines():
                if line.startswith("reporter "):
                    done = cli(*shlex.split(line)[1:])
                    assert done.status == 0, (line, done.err)
                else:
                    subprocess.run(["sh", "-ec", line], check=True)


def test_the_periodic_review_of_a_model_in_use(cli):
    june = loans(1, 4000, income=0.6).with_columns(loan_id=np.arange(4000), date=days(4000, "2026-06-01", 30))
    june.drop("y_true").write_csv("june.csv")
    june.select("loan_id", "y_true").reverse().write_csv("outcomes.csv")
    loans(0, 4000).write_csv("development.csv")
    follow("monitoring", cli)
    record = reporter.load("review").record
    assert (record.verdict, next(iter(record.reference.psi)), record.periods.unit) == ("pass", "income", "week")
    assert record.reference.differences["roc_auc"].value == pytest.approx(
        roc_auc_score(june["y_true"], june["y_prob"]) - record.reference.metrics["roc_auc"].value
    )
    assert [each.code for each in record.findings if each.severity == "warning"] == ["input-shift"]


@needs_ssh
def test_from_training_through_review_to_stakeholders(training, keys, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "mlflow.set_experiment", lambda name: training.client.rename_experiment(training.experiment, name)
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    Path(".ssh").mkdir()
    for suffix in ("", ".pub"):
        shutil.copy(keys[ANA].with_suffix(suffix), f".ssh/id_ed25519{suffix}")
    Path("reporter.toml").write_text('format = "json"')

    follow("training", cli)
    (run,) = training.client.search_runs([training.experiment], "tags.reporter_report LIKE '%'")
    training.version("diabetes", run.info.run_id)
    follow("review", cli)
    assert reporter.verify("models:/diabetes@champion").status == "approved"
    Path("reporter.toml").unlink()
    follow("stakeholders", cli)
    assert all(
        map(Path.is_file, map(Path, ["for-management/report.pdf", "for-hanoi/report.html", "overview/index.html"]))
    )
