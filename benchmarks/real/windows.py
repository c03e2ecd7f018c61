"""Compares forecasts on real windows: two that are equal over the whole period, and one with half as much error again.

The equal ones are a stale value and a short moving average. The worse of them is blended with the fitted forecast until
their errors over the whole period match, so both meet the series' real shocks and neither has made-up noise.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

from scipy.optimize import brentq

from . import oracle
from .case import Array, Case, Record
from .results import Goal, at_least, at_most, print_list, print_table, share

MOST_TOLD_APART = 0.08
LEAST_FOUND = 0.80
WORSE_BY = 1.5


@dataclass(frozen=True)
class Window:
    case: str
    label: str
    told_apart: bool
    # Of the pair that differs: "better", "worse" or None.
    leader: str | None


def blend(case: Case, other: Array, error: Callable[[Array], float], target: float) -> Array:
    """The fitted forecast, moved towards the other one, or past it, until its error is the target."""

    def moved(weight: float) -> Array:
        forecast = case.model + weight * (other - case.model)
        return forecast.clip(0) if case.is_amount else forecast

    return moved(brentq(lambda weight: error(moved(weight)) - target, 0, 50, xtol=1e-5))


def leader(record: Record) -> str | None:
    """The forecast that the report shows to be ahead. It may still go unrecommended, for losing to a naive one."""
    tied = any(finding["code"] == "no-real-difference" for finding in record["findings"])
    return None if tied else record["comparison"]["ranking"][0]


def compare(case: Case, rows: Array, metric: str) -> Window:
    panel = case.panel
    assert panel

    def error(forecast: Array) -> float:
        return oracle.value(case, metric, forecast, window=rows)

    simple = {"stale": panel.lagged(max(panel.season, panel.horizon + 4)), "average": panel.moving_average(3)}
    # Where a simple forecast is nearly as good as the fitted one, both are moved on: twins would be too easy a test.
    target = max(min(map(error, simple.values())), 1.1 * error(case.model))
    equal = {name: blend(case, forecast, error, target) for name, forecast in simple.items()}
    unequal = [("better", case.model), ("worse", blend(case, simple["stale"], error, WORSE_BY * error(case.model)))]
    label = f"{case.pool['date'].iloc[rows[0]]:%Y-%m-%d} {metric}"
    return Window(
        case.name,
        label,
        leader(case.compare(equal, rows, primary=metric)) is not None,
        leader(case.compare(dict(unequal[:: case.rng(label).choice([1, -1])]), rows, primary=metric)),
    )


def run(case: Case, repeats: int) -> Iterator[Window]:
    if case.panel:
        metrics = ["rmsse", "rmse"] if case.kind == "intermittent" else ["mase", "rmse", "mae"]
        for rows, metric in zip(case.panel.windows(repeats, case.rng("windows")), cycle(metrics)):
            yield compare(case.without_features(), rows, metric)


def summarise(results: list[Window]) -> list[Goal]:
    cases = {result.case: [each for each in results if each.case == result.case] for result in results}

    def row(name: str, windows: list[Window]) -> list[object]:
        chosen = [window.leader for window in windows]
        told_apart = sum(window.told_apart for window in windows)
        return [
            name,
            share(told_apart, len(windows)),
            share(chosen.count("better"), len(windows)),
            chosen.count("worse"),
        ]

    def listed(missed: Callable[[Window], bool]) -> list[str]:
        labels = {name: [window.label for window in windows if missed(window)] for name, windows in cases.items()}
        return [f"{name}: {', '.join(each)}" for name, each in labels.items() if each]

    print_table(["series", "equal told apart", "better found", "worse chosen"], (row(*case) for case in cases.items()))
    print_list("Equal forecasts told apart", listed(lambda window: window.told_apart))
    print_list("Better forecast not found", listed(lambda window: window.leader != "better"))
    found = sum(result.leader == "better" for result in results)
    return [
        at_most("Equal forecasts told apart", sum(r.told_apart for r in results), len(results), MOST_TOLD_APART),
        at_least("Half as much error again found", found, len(results), LEAST_FOUND),
    ]
