"""Comparing the trials of a sweep."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from runs import regression

import reporter
from reporter.errors import InputError
from reporter.record.provenance import Origin
from reporter.tracking.trial_names import differing_parameters, trial_names
from reporter.workflows import compare as sweeps

NOISES = (3, 2.5, 2, 1.02, 4, 1.01, 1, 5)


def rmse(frame):
    return float(np.sqrt(((frame["y_true"] - frame["y_pred"]) ** 2).mean()))


def compared(store, *sources, **options):
    return reporter.compare(*sources, tracking_uri=store.uri, format="json", no_log=True, **options).record


@pytest.fixture
def study(store):
    """With a final model on other rows, a trial that diverged, one that failed and one that predicted nothing."""
    parent = store.run(regression(rows=30), name="study")
    child = {"tags": {"mlflow.parentRunId": parent}, "name": None}
    frames = {f"noise={noise}": regression(seed, 200, noise) for seed, noise in enumerate(NOISES)}
    for noise, frame in zip(NOISES, frames.values(), strict=True):
        store.run(frame, params={"noise": noise, "kind": "same", "api_key": f"hunter{noise}"}, **child)
    diverged = {"predictions.csv": regression(rows=200).with_columns(y_pred=pl.lit(np.nan))}
    store.run(files=diverged, params={"noise": 99, "kind": "same", "api_key": "x"}, **child)
    store.run(**child)
    store.client.set_terminated(store.run(regression(30, 200, 0.1), **child), "FAILED")
    return parent, frames


def test_all_trials_are_ranked_and_the_best_compared_in_full(store, study, monkeypatch):
    parent, frames = study
    whole = compared(store, experiment=store.experiment)
    monkeypatch.setattr(sweeps, "_AT_ONCE", 3)
    record = compared(store, parent, top=3)
    sweep, ranking = record.sweep, sorted(frames, key=lambda name: rmse(frames[name]))
    assert [trial.name for trial in sweep.trials] == ranking
    assert [trial.value for trial in sweep.trials] == pytest.approx([rmse(frames[name]) for name in ranking])
    assert (record.comparison.ranking, sweep.parameters, sweep.left_out) == (ranking[:3], ["noise"], 3)
    assert {trial.name for trial in sweep.tied(0.04)} == set(ranking[1:3])
    # In batches, and cut to three, the tests are those of one comparison of all eight.
    expected = {name: lead.p_adjusted for name, lead in whole.comparison.lead.items()}
    assert {trial.name: trial.p_adjusted for trial in sweep.trials[1:]} == pytest.approx(expected)
    assert all(lead.p_adjusted == pytest.approx(expected[name]) for name, lead in record.comparison.lead.items())
    (finding,) = (each for each in record.findings if each.code == "best-of-many")
    assert (finding.evidence, record.recommended) == ({"trials": 8, "tied": 2}, None)


def test_the_first_page_counts_every_trial(store, tmp_path):
    for seed in range(7):
        store.run(regression(seed, 60), name=None, params={"seed": seed})
    report = reporter.compare(experiment=store.experiment, top=2, tracking_uri=store.uri, no_log=True)
    tied = len(report.record.sweep.tied(0.04))
    assert "The best 2 of 7 trials" in str(report)
    assert f"and {tied - 2} others is best" in report.record.summary["en"].headline


def test_a_parameter_without_effect_is_no_warning(store):
    for depth, noise in ((9, 1), (10, 1), (2, 3)):
        store.run(regression(0, 60, noise), name=None, params={"depth": depth})
    findings = {each.code: each for each in compared(store, experiment=store.experiment).findings}
    assert findings["identical-predictions"].severity == "caution"
    assert "had no effect" in findings["identical-predictions"].wording["en"].text


@pytest.mark.parametrize("own", [None, regression()])
def test_a_search_whose_trials_have_only_scores(store, own):
    parent = store.run(own)
    for _ in range(3):
        store.run(tags={"mlflow.parentRunId": parent})
    with pytest.raises(InputError, match=r"no finished trial has predictions \(3 left out"):
        compared(store, parent)


def test_a_champion_is_compared_however_it_ranks(store, study, tmp_path):
    regression(20, 200, 9).write_csv(champion := tmp_path / "old.csv")
    record = compared(store, study[0], against=champion, top=2)
    assert (record.comparison.reference, len(record.models), len(record.sweep.trials)) == ("old.csv", 3, 8)
    lead = record.comparison.lead["old.csv"]
    assert lead.p_adjusted == pytest.approx(36 * lead.p_value, abs=0)
    assert list(compared(store, study[0], against=regression(1, 30)).models) == ["model", "study"]


@pytest.mark.parametrize("options", [{"top": 1}, {"top": 51}, {"top": 3}])
def test_top_needs_a_sweep_and_a_sensible_number(options):
    with pytest.raises(InputError, match="--top"):
        reporter.compare(regression(0), regression(1), **options)


def test_trials_are_named_by_what_differs_unless_someone_named_them():
    runs = [{"m__rate": "0.0123456789", "rate_again": "0.0123456789", "depth": "3"}, {"m__rate": "0.2", "depth": "3"}]
    runs = [runs[0], runs[1] | {"rate_again": "0.2"}, runs[0] | {"depth": "4"}]
    assert differing_parameters(runs) == ["depth", "m__rate"]
    names = ("bold-ant-12", "calm-cat-7", "my-model-3")
    origins = [Origin(name=name, parameters=each) for name, each in zip(names, runs, strict=True)]
    assert trial_names(origins) == ["depth=3, rate=0.0123", "depth=3, rate=0.2", "my-model-3"]


@pytest.mark.slow
def test_an_unchanged_optuna_study(server, tmp_path):
    script = Path(__file__).parents[2] / "examples" / "sweep" / "optuna_study.py"
    Path("reporter.toml").write_text('format = "json"')
    where = {"MLFLOW_TRACKING_URI": server.uri, "MLFLOW_EXPERIMENT_ID": server.experiment}
    command = [sys.executable, "-m", "reporter", "run", script, "12"]
    done = subprocess.run(command, env=os.environ | where, capture_output=True, text=True, check=True)
    parent, best = done.stdout.split()[-2:]
    report = reporter.compare(parent, top=4, tracking_uri=server.uri, format="html", out=tmp_path / "out")
    trials = report.record.sweep.trials
    runs = [server.client.get_run(trial.run_id).data for trial in trials]
    assert (len(trials), len(report.record.models), trials[0].value) == (12, 4, pytest.approx(float(best)))
    assert [trial.value for trial in trials] == pytest.approx(sorted(run.metrics["rmse"] for run in runs))
    assert [trial.parameters for trial in trials] == [run.params for run in runs]
    assert all(trial.name.startswith("learning_rate=") for trial in trials)
    assert "RMSE by learning_rate" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
