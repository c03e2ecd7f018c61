"""Measures the reporter on real models. Exits with 1 if a goal is missed."""

import argparse
import os
import sys
import time
from pathlib import Path
from types import ModuleType

import reporter

from . import cache, conclusions, coverage, faults, windows
from .case import Case
from .catalogue import HALVES
from .results import Goal

MEASURES = {"conclusions": conclusions, "faults": faults, "coverage": coverage, "windows": windows}
REPEATS = 50
QUICK_REPEATS = 8
QUICK = [
    "concrete",
    "wages",
    "medical-costs",
    "bad-credit",
    "crash-deaths",
    "juice-brand",
    "tuna-brand",
    "victoria-power",
    "dow",
    "state-births",
    "cancellations",
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)} (default: all)")
    parser.add_argument("--half", choices=HALVES, default="tune", help="default: tune")
    parser.add_argument(
        "--only", action="append", metavar="TEXT", help="models with this in their name or kind; repeats"
    )
    parser.add_argument(
        "--repeats", type=int, help=f"most test sets a model, in coverage and windows (default: {REPEATS})"
    )
    parser.add_argument("--quick", action="store_true", help="a few models of the tune half, and few repeats")
    parser.add_argument("--cache", type=Path, default=cache.default_folder(), help="folder of the fitted models")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"no measure is called {', '.join(sorted(unknown))}; choose from {', '.join(MEASURES)}")
    if arguments.repeats is None:
        arguments.repeats = QUICK_REPEATS if arguments.quick else REPEATS
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def chosen_cases(arguments: argparse.Namespace) -> list[Case]:
    return [
        cache.fitted(model, kind, arguments.cache)
        for kind, models in HALVES[arguments.half].items()
        for model in models
        if (model.name in QUICK or not arguments.quick)
        and any(text in model.name or text in kind for text in arguments.only or [""])
    ]


def measure(module: ModuleType, cases: list[Case], repeats: int) -> list[Goal]:
    """Runs one measure and prints its results. A model that the reporter refuses is a missed goal."""
    results, refusals = [], []
    for case in cases:
        try:
            results += module.run(case, repeats)
        except reporter.ReporterError as error:
            refusals.append(Goal(f"{case.name} was refused: {error}", met=False))
    return (module.summarise(results) if results else []) + refusals


def main() -> int:
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
    arguments = parse_arguments()
    cases = chosen_cases(arguments)
    if not cases:
        print(f"No model of the {arguments.half} half matches.", file=sys.stderr)
        return 2
    goals = []
    for name in arguments.measures or MEASURES:
        print(f"\n== {name}: {len(cases)} models of the {arguments.half} half\n", flush=True)
        started = time.process_time()
        goals += measure(MEASURES[name], cases, arguments.repeats)
        print(f"\n{time.process_time() - started:.0f} s of CPU")
    print("\n== goals\n")
    for goal in goals:
        print("met   " if goal.met else "MISSED", goal.text)
    return int(not all(goal.met for goal in goals))


if __name__ == "__main__":
    sys.exit(main())
