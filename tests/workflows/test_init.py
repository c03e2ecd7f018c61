"""The policy that `reporter init` writes passes a good model and no useless one."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reviewing import ANA, needs_ssh
from runs import names_in, regression

import reporter

_random = np.random.default_rng(0)
SIGNAL = _random.normal(size=600)
LEVELS = SIGNAL + _random.normal(0, 0.5, 600)
CLASSES = np.array(list("abc"))
# The actuals, good predictions and useless ones.
TABLES = {
    "regression": (50 + LEVELS, 50 + SIGNAL, np.full(600, 50 + np.median(LEVELS))),
    "binary": ((LEVELS > 0).astype(int), 1 / (1 + np.exp(-3.4 * SIGNAL)), np.full(600, 0.49)),
    "multiclass": (*(CLASSES[np.digitize(each, [-0.5, 0.5])] for each in (LEVELS, SIGNAL)), np.full(600, "b")),
}


@pytest.mark.parametrize("task", TABLES)
def test_the_gates_suit_the_source_and_not_its_result(cli, task):
    actual, good, useless = TABLES[task]
    column = "probability" if task == "binary" else "y_pred"
    for name, predicted in {"good": good, "useless": useless}.items():
        pl.DataFrame({"truth": actual, column: predicted}).write_csv(f"{name}.csv")
    assert cli("init", "useless.csv", "--actual", "truth").status == 0
    assert (reporter.evaluate("good.csv").verdict, reporter.evaluate("useless.csv").verdict) == ("pass", "fail")
    assert reporter.evaluate("useless.csv").record.gates[1].outcome == "fail"


def test_nothing_is_overwritten(cli):
    assert cli("init").status == 0
    before = Path("reporter.toml").read_text()
    assert tomllib.loads(before)["signoff"]["rescore"] is True
    Path("reporter.toml").unlink()
    done = cli("init")
    assert (done.status, "reviewers exists" in done.err, names_in()) == (2, True, ["reviewers"])


@needs_ssh
def test_a_first_reviewer_is_listed_and_a_champion_gated(cli, store, keys):
    name = f"prices-{store.experiment}"
    old, new = (store.version(name, store.run(regression(rows=300, noise=noise))) for noise in (2, 1))
    store.client.set_registered_model_alias(name, "champion", "1")
    assert cli("init", new, "--as", ANA, "--key", keys[ANA], *store.flags).status == 2
    assert names_in() == []
    assert cli("init", new, "--as", ANA, "--key", keys[ANA].with_suffix(".pub"), *store.flags).status == 0
    assert (store.report(new).verdict, store.report(new, against=old).verdict) == ("inconclusive", "pass")
    how = {"identity": ANA, "role": "validator", "key": keys[ANA], "tracking_uri": store.uri}
    assert reporter.sign(new, decision="reject", **how).status == "rejected"
