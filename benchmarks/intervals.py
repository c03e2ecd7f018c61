"""How often the 95% intervals hold the true value, by seeded simulation.

    python benchmarks/intervals.py [--trials N] [--rows N ...] [--all] [SCENARIO ...]

The true value is the metric on 2 million rows from the same process; for large tables, its mean over the trials.
"""

import argparse
import os
from collections import defaultdict

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, logit, softmax

from reporter.data.build.open import open_dataset
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.tasks import TASKS
from reporter.options import Options
from reporter.source import local_source

TRUTH_ROWS = 2_000_000
# A share of fewer intervals than this says little.
ENOUGH_GIVEN = 0.2


def regression(noise, sort=False, weighted=False):
    def make(rng, rows):
        signal = rng.gamma(9, 5, rows) + 2000
        table = {"y_true": signal + 5 * noise(rng, rows), "y_pred": signal + 1}
        if sort:
            order = np.argsort(table["y_pred"] - table["y_true"])
            table = {name: column[order] for name, column in table.items()}
        if weighted:
            return table | {"w": rng.lognormal(0, 0.5, rows)}, {"weight": "w"}
        return table, {}

    return make


def proportional(rng, rows):
    signal = rng.lognormal(4, 0.4, rows)
    return {"y_true": signal * rng.lognormal(0, 0.15, rows), "y_pred": signal}, {}


def near_zero(rng, rows):
    signal = rng.normal(1, 2, rows)
    return {"y_true": signal + rng.normal(size=rows), "y_pred": signal}, {}


def autocorrelated(persistence):
    def make(rng, rows):
        noise = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.normal(size=rows + 100))[100:]
        signal = rng.normal(100, 15, rows)
        return {"y_true": signal + 5 * noise, "y_pred": signal + 1, "t": np.arange(rows)}, {"time": "t"}

    return make


def panel(rng, rows, steps=10):
    series = np.arange(rows) // steps
    level, bias, spread = (each[series] for each in rng.normal(size=(3, series[-1] + 1)))
    signal = 100 + 10 * level + rng.normal(0, 10, rows)
    actual = signal + 3 * bias + rng.normal(0, 4, rows) * np.exp(0.2 * spread)
    table = {"y_true": actual, "y_pred": signal + 1, "s": series, "t": np.arange(rows) % steps}
    return table, {"series": "s", "time": "t"}


def binary(prevalence, strength=1.5, clustered=False, sort=False):
    def make(rng, rows):
        actual = rng.random(rows) < prevalence
        noise, series = rng.normal(size=rows), np.arange(rows) // 5
        if clustered:
            noise = (noise + rng.normal(size=rows)[series]) / np.sqrt(2)
        score = expit(logit(prevalence) + strength * (noise + strength * (actual - 0.5)))
        order = np.argsort(score) if sort else slice(None)
        table = {"y_true": actual[order].astype(int), "p": score[order]}
        options = {"score": "p", "threshold": prevalence**0.5 / 1.5}
        return (table | {"s": series}, options | {"series": "s"}) if clustered else (table, options)

    return make


def multiclass(shares, strength=1.5):
    def make(rng, rows):
        actual = rng.choice(len(shares), rows, p=shares)
        evidence = strength * (rng.normal(size=(rows, len(shares))) + strength * np.eye(len(shares))[actual])
        proba = softmax(evidence + np.log(shares), axis=1)
        columns = {f"p{label}": proba[:, label] for label in range(len(shares))}
        return {"y_true": actual, **columns}, {"proba": {name[1:]: name for name in columns}}

    return make


def normal(rng, rows):
    return rng.normal(size=rows)


SCENARIOS = {
    "normal errors": regression(normal),
    "Laplace errors": regression(lambda rng, rows: rng.laplace(size=rows)),
    "skewed errors": regression(lambda rng, rows: rng.gamma(2, 0.7, rows) - 1.4),
    "t(5) errors": regression(lambda rng, rows: rng.standard_t(5, rows)),
    "t(3) errors": regression(lambda rng, rows: rng.standard_t(3, rows)),
    "lognormal errors": regression(lambda rng, rows: rng.lognormal(0, 1, rows) - 1.6),
    "proportional errors": proportional,
    "actuals near zero": near_zero,
    "sorted by error": regression(normal, sort=True),
    "weighted rows": regression(normal, weighted=True),
    "autocorrelated 0.5": autocorrelated(0.5),
    "autocorrelated 0.8": autocorrelated(0.8),
    "autocorrelated 0.95": autocorrelated(0.95),
    "panel": panel,
    "binary, balanced": binary(0.5),
    "binary, 10%": binary(0.1),
    "binary, 2%": binary(0.02),
    "binary, strong": binary(0.3, strength=2.8),
    "binary, sorted": binary(0.3, sort=True),
    "binary, clustered": binary(0.3, clustered=True),
    "4 classes": multiclass([0.55, 0.25, 0.15, 0.05]),
    "10 classes": multiclass([0.1] * 10),
    "50 classes": multiclass([0.02] * 50, strength=2.5),
}


def measure(table, given):
    options = Options.of(given | {"huber_delta": 5})
    dataset = open_dataset([local_source(table)], options, comparing=False, history=None, actuals=None)
    with np.errstate(all="ignore"):
        evaluator = Evaluator(dataset, options, TASKS[dataset.reading.task].terms)
        (result,) = evaluator.measure([evaluator.whole(0)]).values()
        return result.measures


def simulate(make, rows, trials, truth):
    """By metric: the share of trials that gave an interval, and the share of those that held the truth."""
    measures = defaultdict(list)
    for trial in range(trials):
        for key, found in measure(*make(np.random.default_rng([rows, trial]), rows)).items():
            if found.value is not None:
                measures[key].append(found)
    shares = {}
    for key, found in measures.items():
        true = np.mean([each.value for each in found]) if rows > TRUTH_ROWS / 100 else truth[key].value
        if true is not None and (held := [each.low <= true <= each.high for each in found if each.low is not None]):
            shares[key] = len(held) / trials, float(np.mean(held))
    return shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=[""])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--all", action="store_true", help="print every metric")
    arguments = parser.parse_args()
    print("| Scenario | Rows | Median | Range | Outside 93–97% | Mostly withheld |\n|---|---|---|---|---|---|")
    for name, make in SCENARIOS.items():
        if name.startswith(tuple(arguments.scenarios)):
            truth = measure(*make(np.random.default_rng(0), TRUTH_ROWS))
            for rows in arguments.rows:
                print_row(name, rows, simulate(make, rows, arguments.trials, truth), truth, arguments.all)


def print_row(name, rows, found, truth, every):
    shown = {key: 100 * held for key, (given, held) in found.items() if given >= ENOUGH_GIVEN}
    outside = [f"{key} {held:.0f}" for key, held in shown.items() if not 92.5 <= held < 97.5]
    withheld = [key for key, each in truth.items() if each.low is not None and found.get(key, (0,))[0] < 0.5]
    spread = (
        [f"{np.median(list(shown.values())):.1f}", f"{min(shown.values()):.1f}–{max(shown.values()):.1f}"]
        if shown
        else ["", ""]
    )
    cells = [name, f"{rows:,}", *spread, ", ".join(outside), ", ".join(withheld)]
    print("|", " | ".join(cells), "|", flush=True)
    if every:
        print("   ", ", ".join(f"{key} {100 * held:.1f} ({given:.0%})" for key, (given, held) in found.items()))


if __name__ == "__main__":
    main()
