"""Goals and tables, as the measures print them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.stats import binom


@dataclass(frozen=True)
class Goal:
    text: str
    met: bool


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else "-"


def at_most(what: str, count: int, total: int, limit: float) -> Goal:
    return Goal(f"{what}: {share(count, total)}; at most {limit:.0%}", count <= limit * total)


def at_least(what: str, count: int, total: int, limit: float) -> Goal:
    return Goal(f"{what}: {share(count, total)}; at least {limit:.0%}", count >= limit * total)


def beyond_chance(count: int, total: int, limit: float, independent: int) -> bool:
    """Whether a rate is above the limit by more than chance explains, when only so many trials are independent."""
    trials = min(total, independent)
    return bool(total and binom.sf(round(count * trials / total) - 1, trials, limit) < 0.05)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title}", *lines, sep="\n  ")
