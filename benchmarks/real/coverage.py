"""How often a test set's 95% interval misses the metric's value on the whole pool."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import oracle
from .case import Array, Case
from .results import Goal, at_most, beyond_chance, print_list, print_table, share

MOST_MISSED = 0.10


@dataclass
class Coverage:
    case: str
    metric: str
    # How many of the test sets could be drawn without overlap.
    independent: int
    withheld: int = 0
    covered: int = 0
    too_low: int = 0
    too_high: int = 0

    @property
    def missed(self) -> int:
        return self.too_low + self.too_high

    @property
    def given(self) -> int:
        return self.covered + self.missed

    @property
    def fails(self) -> bool:
        return beyond_chance(self.missed, self.given, MOST_MISSED, self.independent)

    def add(self, measure: dict[str, float], truth: float) -> None:
        if measure.get("low") is None or measure.get("high") is None:
            self.withheld += 1
        elif measure["high"] < truth - 1e-9:
            self.too_low += 1
        elif measure["low"] > truth + 1e-9:
            self.too_high += 1
        else:
            self.covered += 1


def headline_metrics(case: Case) -> list[str]:
    if case.is_numeric:
        # A window's R² is measured against that window's own mean, so the whole period's is not what it estimates.
        return ["mae", "rmse", "mase", "rmsse"] if case.panel else ["mae", "rmse", "r2"]
    of_decisions = ["f1", "recall", "precision"] if case.task == "binary" else ["f1_macro"]
    return ["accuracy", "balanced_accuracy", *of_decisions, *([] if case.labels_only else oracle.OF_PROBABILITIES)]


def test_sets(case: Case, repeats: int) -> list[Array]:
    rng = case.rng("coverage")
    if case.panel:
        return case.panel.windows(repeats, rng)
    return [rng.integers(len(case.pool), size=case.test_rows) for _ in range(repeats)]


def run(case: Case, repeats: int) -> Iterator[Coverage]:
    case = case.without_features()
    independent = case.panel.steps // case.panel.window if case.panel else repeats
    counts: dict[str, Coverage] = {}
    truths: dict[str, float] = {}
    for rows in test_sets(case, repeats):
        record = case.evaluate(case.model, rows)
        deviance = [record["primary"]] if record["primary"].endswith("_deviance") else []
        for metric in headline_metrics(case) + deviance:
            measure = record["metrics"].get(metric, {})
            if metric not in counts:
                check_definition(case, metric, rows, measure.get("value"))
                counts[metric] = Coverage(case.name, metric, independent)
            # The whole period's errors are put on the scale of this window's history.
            if metric not in truths or metric in oracle.SCALED:
                truths[metric] = oracle.value(case, metric, case.model, window=rows)
            counts[metric].add(measure, truths[metric])
    return (count for metric, count in counts.items() if np.isfinite(truths[metric]))


def check_definition(case: Case, metric: str, rows: Array, reported: float | None) -> None:
    """Coverage means nothing unless the reporter and the oracle compute the same thing."""
    if reported is not None:
        expected = oracle.value(case, metric, case.model, rows, window=rows)
        if not math.isclose(reported, expected, rel_tol=1e-4, abs_tol=1e-9):
            print(f"{case.name}: {metric} is reported as {reported:.6g}, but the oracle has {expected:.6g}")


def summarise(results: list[Coverage]) -> list[Goal]:
    def row(metric: str) -> list[object]:
        cells = [result for result in results if result.metric == metric]
        given, withheld = sum(cell.given for cell in cells), sum(cell.withheld for cell in cells)
        missed = share(sum(cell.missed for cell in cells), given)
        return [metric, len(cells), missed, share(withheld, given + withheld), sum(cell.fails for cell in cells)]

    metrics = dict.fromkeys(result.metric for result in results)
    print_table(["metric", "models", "missed", "withheld", "models failing"], map(row, metrics))
    over = [result for result in results if result.missed > MOST_MISSED * result.given]
    print_list(
        f"Missed more than {MOST_MISSED:.0%} of the time (* by more than chance explains)",
        [f"{r.case}, {r.metric}: {share(r.missed, r.given)}, {r.too_low} too low{' *' * r.fails}" for r in over],
    )
    print_list(
        "Withheld",
        [f"{r.case}, {r.metric}: {share(r.withheld, r.withheld + r.given)}" for r in results if r.withheld],
    )
    given, withheld = sum(result.given for result in results), sum(result.withheld for result in results)
    missed, failing = sum(result.missed for result in results), sum(result.fails for result in results)
    return [
        at_most(f"Intervals that miss, with {share(withheld, given + withheld)} withheld", missed, given, MOST_MISSED),
        at_most(
            f"Models' metrics shown to miss over {MOST_MISSED:.0%} ({len(over)} seen to)", failing, len(results), 0
        ),
    ]
