"""Looks for groups of rows, by one column or two, on which the model does worse than on the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import Any

import msgspec
import numpy as np

from reporter.dataset import Array, Batch, Grouping
from reporter.metrics.analyses.contrasts import Sums, Tested, contrast, group_sums, the_rest
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import scan
from reporter.record.diagnostics import GroupSearch, WeakGroup

MIN_ROWS = 30
SIGNIFICANCE = 0.05
SHOWN = 10
# A weak pair of values shows in each of its columns too, so pairs are tried among the most suspect columns.
_PAIRED_COLUMNS = 8
_PAIR_CELLS = 500

Columns = tuple[Grouping, ...]


def searchable(evaluator: Evaluator) -> list[Grouping]:
    return [grouping for grouping in evaluator.dataset.groupings if grouping.kind != "fold"]


def find_weak_groups(evaluator: Evaluator, model: int) -> GroupSearch | None:
    groupings = searchable(evaluator)
    if not groupings or not evaluator.dataset.models[model].decisions:
        return None
    singles = _search(evaluator, model, [(grouping,) for grouping in groupings])
    suspects = sorted(
        (each for each in singles if each.columns[0].kind == "candidate"), key=lambda each: -each.suspicion
    )
    pairs = combinations([each.columns[0] for each in suspects[:_PAIRED_COLUMNS]], 2)
    doubles = _search(evaluator, model, [pair for pair in pairs if _cells(pair) <= _PAIR_CELLS])

    # Pairs are chosen by looking at the data, so the correction counts every pair that could have been chosen.
    sizes = np.array([len(each.columns[0].labels) for each in suspects])
    possible_pairs = int(sizes.sum() ** 2 - np.square(sizes).sum()) // 2 * len(singles[0].tests)
    # Single columns and pairs each get half of the significance level.
    families = 2 if doubles else 1
    tests = {1: sum(each.tried * len(each.tests) for each in singles) * families, 2: possible_pairs * families}
    found = [weak for each in (*singles, *doubles) for weak in each.weak(tests[len(each.columns)])]
    return GroupSearch(
        columns=len(groupings),
        groups_tried=sum(each.tried for each in (*singles, *doubles)),
        weak=[group for _, group in sorted(found, key=lambda pair: -pair[0])[:SHOWN]],
    )


def _cells(columns: Columns) -> int:
    return prod(len(grouping.labels) for grouping in columns)


def sum_by_columns(
    evaluator: Evaluator, tables: Sequence[Columns], summariser: Callable[[Batch], Callable[[Array, int, Array], Any]]
) -> dict[int, Any]:
    """One pass: for each table, what the batch's summariser makes of (each row's group, groups, each row's block)."""
    blocks = evaluator.context.blocks

    def summarise(batch: Batch) -> dict[int, Any]:
        block, summarise_groups = blocks.assign(batch) % blocks.few, summariser(batch)
        found = {}
        for position, columns in enumerate(tables):
            group = batch.groups[columns[0].column].astype(np.intp)
            for grouping in columns[1:]:
                group = group * len(grouping.labels) + batch.groups[grouping.column]
            found[position] = summarise_groups(group, _cells(columns), block)
        return found

    needed = sorted({grouping.column for columns in tables for grouping in columns})
    return scan(evaluator.dataset, summarise, needed) if tables else {}


def _search(evaluator: Evaluator, model: int, tables: Sequence[Columns]) -> list["_Table"]:
    context, probabilities = evaluator.context, evaluator.dataset.models[model].probabilities

    def summariser(batch: Batch) -> Callable[[Array, int, Array], Sums]:
        rows = context.view(batch, batch.predictions[model])
        expected = 1 - rows.probability_of(rows.predicted) if probabilities else None
        return lambda group, groups, block: group_sums(rows, group, groups, block, context.blocks.few, expected)

    found = sum_by_columns(evaluator, tables, summariser)
    return [_Table(tables[position], sums, contrast(sums, the_rest(sums))) for position, sums in found.items()]


@dataclass
class _Table:
    columns: Columns
    sums: Sums
    tests: list[Tested]

    @property
    def _eligible(self) -> Array:
        rows = self.sums["rows"]
        least = 1 if self.columns[0].kind == "declared" else MIN_ROWS
        return (rows >= least) & (rows.sum() - rows >= least)

    @property
    def tried(self) -> int:
        return int(np.count_nonzero(self._eligible))

    @property
    def suspicion(self) -> float:
        return max(float(test.statistic[self._eligible].max(initial=-np.inf)) for test in self.tests)

    def weak(self, tests: int) -> list[tuple[float, WeakGroup]]:
        """Each weak group, on the measure where that is clearest, with its test statistic."""
        significant = np.array([test.p_value * tests < SIGNIFICANCE for test in self.tests]) & self._eligible
        if significant.any() and len(self.columns) == 2:
            significant &= self._worse_than_each_column_alone()
        statistics = np.where(significant, [test.statistic for test in self.tests], -np.inf)
        found = []
        for group in np.flatnonzero(significant.any(axis=0)).tolist():
            clearest = self.tests[int(statistics[:, group].argmax())]
            codes = np.unravel_index(group, [len(grouping.labels) for grouping in self.columns])
            weak = WeakGroup(
                **msgspec.structs.asdict(clearest.contrast(group, tests)),  # type: ignore[arg-type]
                where={
                    grouping.column: grouping.labels[code] for grouping, code in zip(self.columns, codes, strict=True)
                },
                declared=self.columns[0].kind == "declared",
                foreseen=self._foreseen(group),
            )
            found.append((float(clearest.statistic[group]), weak))
        return found

    def _worse_than_each_column_alone(self) -> Array:
        """Otherwise every part of one weak group would be reported as a weak pair."""
        shape = [len(grouping.labels) for grouping in self.columns]
        grid = {name: each.reshape(*shape, *each.shape[1:]) for name, each in self.sums.items()}
        verdicts = []
        for axis in (0, 1):
            neighbours = {name: each.reshape(self.sums[name].shape) for name, each in the_rest(grid, axis).items()}
            verdicts.append([test.p_value * self.tried < SIGNIFICANCE / 10 for test in contrast(self.sums, neighbours)])
        return np.all(verdicts, axis=0)

    def _foreseen(self, group: int) -> bool:
        if "expected" not in self.sums:
            return False
        weight = self.sums["weight"][group].sum()
        observed, expected = self.sums["loss"][group].sum() / weight, self.sums["expected"][group] / weight
        chance = 3 * np.sqrt(expected * (1 - expected) / self.sums["rows"][group])
        return bool(observed - expected <= max(chance, expected / 10))
