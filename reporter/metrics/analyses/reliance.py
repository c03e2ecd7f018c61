"""Permutation importance: how much a model's loss rises when one feature's values are dealt to other rows."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.core.intervals import critical_value
from reporter.progress import counted, working
from reporter.record.tracked import MOST_FEATURES, Importance, PermutationImportances

BUDGET = 50_000
FEWEST_ROWS = 100
_MOST_REPEATS = 5
# Each row's loss, given the rows, and for one feature the rows from which its values are taken instead.
Losses = Callable[[Array, int, Array], Floats]


@working("Shuffling features")
def permutation_importances(
    losses: Losses, loss: Literal["squared", "brier", "mistakes"], features: Sequence[str], usable: Array, budget: int
) -> PermutationImportances | None:
    """`usable` are the rows that have an actual. None where they or the budget are too few for an interval."""
    size = min(len(usable), budget // (len(features) + 1))
    if size < FEWEST_ROWS or len(features) < 2:
        return None
    repeats = min(_MOST_REPEATS, (budget // size - 1) // len(features))
    random = np.random.default_rng(0)
    rows = random.choice(usable, size, replace=False)
    unshuffled = losses(rows, 0, rows)
    # The rows are in random order, so a shift is a shuffle that leaves none with its own value.
    shifts = random.choice(size - 1, repeats, replace=False) + 1
    donors = np.concatenate([np.roll(rows, shift) for shift in shifts])
    found = []
    for at, name in enumerate(counted(features)):
        rises = losses(np.tile(rows, repeats), at, donors).reshape(repeats, size) - unshuffled
        if not np.isfinite(rises).all():
            return None
        # A row sways the mean both by its own loss and by the value that it lends.
        lent = np.mean([np.roll(each, -shift) for each, shift in zip(rises, shifts, strict=True)], axis=0)
        reach = float(critical_value(size - 1) * np.std(rises.mean(axis=0) + lent, ddof=1) / np.sqrt(size))
        value = float(rises.mean())
        found.append(Importance(feature=name, value=_kept(value), low=_kept(value - reach), high=_kept(value + reach)))
    return PermutationImportances(
        features=sorted(found, key=lambda each: -each.value)[:MOST_FEATURES],
        count=len(features),
        loss=loss,
        unshuffled=_kept(float(unshuffled.mean())),
        rows=size,
        repeats=repeats,
        predictions=size * (1 + repeats * len(features)),
        budget=budget,
    )


def _kept(value: float) -> float:
    """A model that sums in threads differs in its last digits, which must not make another report."""
    return float(f"{value:.5g}") if abs(value) > 1e-14 else 0.0
