"""How often the findings are wrong: false warnings on sound models, missed faults, and equal models called different.

    nice python benchmarks/findings.py [sound] [faults] [equal] [--trials N] [--seed N]

Every trial draws a table from findings_tables.py and passes it through the public calls. Prints Markdown, and exits
with 1 if a target is missed.
"""

import argparse
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from findings_tables import EQUAL, FAULTS, SOUND, Trial

import reporter

MOST_FALSE = 0.05
LEAST_FOUND = 0.95
# Rows, and the share of --trials run at that size.
ALL_SIZES = {100: 1, 500: 1, 2_000: 1, 20_000: 0.4, 200_000: 0.05, 1_000_000: 0.02}
FAULT_SIZES = {2_000: 0.6, 20_000: 0.1, 200_000: 0.01}
EQUAL_SIZES = {100: 4, 500: 4, 2_000: 4, 20_000: 0.4, 200_000: 0.05}
Draw = Callable[[np.random.Generator, int], Trial]


def trials(name: str, draw: Draw, sizes: dict[int, float], settings: argparse.Namespace) -> Iterator[tuple[int, Any]]:
    """Each trial's size and record. A trial's seed does not depend on which others are run."""
    for rows, share in sizes.items():
        for number in range(max(1, round(share * settings.trials))):
            table, options = draw(np.random.default_rng([settings.seed, zlib.crc32(name.encode()), rows, number]), rows)
            compared = isinstance(options.get("predicted") or options.get("score"), list)
            yield rows, (reporter.compare if compared else reporter.evaluate)(table, **options).record


def tally(outcomes: Sequence[tuple[int, bool]], sizes: dict[int, float]) -> tuple[list[str], float]:
    cells = [[hit for rows, hit in outcomes if rows == size] for size in sizes]
    rate = sum(map(sum, cells)) / len(outcomes)
    return [*(f"{sum(cell)}/{len(cell)}" for cell in cells), f"{rate:.1%}"], rate


def line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(first: str, sizes: dict[int, float], *last: str) -> None:
    print()
    line(first, *(f"{rows:,}" for rows in sizes), "All", *last)
    line(*["---"] * (len(sizes) + len(last) + 2))


def sound(settings: argparse.Namespace) -> bool:
    heading("Sound model", ALL_SIZES, "Warnings raised")
    rates = []
    for name, draw in SOUND.items():
        outcomes, raised = [], Counter[str]()
        for rows, record in trials(name, draw, ALL_SIZES, settings):
            grave = [each for each in record.findings if each.severity in ("warning", "critical")]
            outcomes.append((rows, bool(grave)))
            raised.update(each.code for each in grave)
        cells, rate = tally(outcomes, ALL_SIZES)
        line(name, *cells, ", ".join(f"`{code}` {count}" for code, count in raised.most_common()))
        rates.append(rate)
    return max(rates) <= MOST_FALSE


def faults(settings: argparse.Namespace) -> bool:
    heading("Planted fault", FAULT_SIZES)
    rates = []
    for (code, fault), draw in FAULTS.items():
        records = trials(code + fault, draw, FAULT_SIZES, settings)
        cells, rate = tally([(rows, any(f.code == code for f in each.findings)) for rows, each in records], FAULT_SIZES)
        line(f"`{code}`: {fault}", *cells)
        rates.append(rate)
    return min(rates) >= LEAST_FOUND


def equal(settings: argparse.Namespace) -> bool:
    heading("Equal models", EQUAL_SIZES)
    everything = []
    for name, draw in EQUAL.items():
        outcomes = [(rows, called_different(record)) for rows, record in trials(name, draw, EQUAL_SIZES, settings)]
        line(name, *tally(outcomes, EQUAL_SIZES)[0])
        everything += outcomes
    cells, rate = tally(everything, EQUAL_SIZES)
    line("All", *cells)
    # The true rate is close to the target, so a single row of the table is too noisy to judge.
    return rate <= MOST_FALSE


def called_different(record: Any) -> bool:
    """Whether the narrative puts the first model ahead of any other by a margin that it says matters."""
    undecided = next((each.evidence for each in record.findings if each.code == "no-real-difference"), None)
    return undecided is None or (undecided["outcome"] != "slight" and len(undecided["tied"]) < len(record.models) - 1)


def main() -> int:
    parts = {part.__name__: part for part in (sound, faults, equal)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help="any of sound, faults and equal (default: all)")
    parser.add_argument(
        "--trials", type=int, default=60, help="trials of a sound model at each small size; the rest scale with it"
    )
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
    met = [parts[name](settings) for name in settings.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
