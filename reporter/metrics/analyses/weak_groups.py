"""Looks for groups of rows, by one column or two, that the model fails or finds much harder than the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Grouping
from reporter.metrics.analyses.failures import KEPT, Check, Failures, failures_of
from reporter.metrics.analyses.group_sums import (
    MIN_ROWS,
    Columns,
    Sides,
    Sums,
    cells,
    regrouped,
    rounded,
    searchable,
    stacked,
    sum_by_groups,
    the_rest,
)
from reporter.metrics.analyses.yardstick import Yardstick, bounded
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup, Where
from reporter.record.diagnostics import GroupSearch, WeakGroup

SIGNIFICANCE = 0.01
SHOWN = 10
# What holds for nearly all rows is said of the model, not of a group.
_LARGEST_SHARE = 0.9
# A weak pair of values shows in each of its columns too, so pairs are tried among the most suspect columns.
_PAIRED_COLUMNS = 6
_PAIR_CELLS = 500
_STACKED_GROUPS = 200
_TELLING = ("total", "rate", "skill", "benchmark", "errors")
_GUESSING = {"roc_auc": 0.5, "balanced_accuracy": 0.5, "kappa": 0}


def find_weak_groups(evaluator: Evaluator, model: int, yardstick: Yardstick) -> GroupSearch | None:
    groupings = searchable(evaluator)
    if not groupings:
        return None
    failures = failures_of(evaluator, model, yardstick)

    # Where all pairs will be tried, theirs is the only pass: a column's sums follow from any pair that has it.
    candidates = [each for each in groupings if each.kind != "declared"]
    foreseen = _pairs(candidates) if len(candidates) <= _PAIRED_COLUMNS else []
    summed: dict[Columns, Sums] = {}

    def search(tables: Sequence[Columns]) -> list[_Table]:
        known = [*summed, *foreseen]
        wider = [next((each for each in known if all(one in each for one in columns)), columns) for columns in tables]
        needed = [each for each in dict.fromkeys([*foreseen, *wider]) if each not in summed]
        summed.update(zip(needed, sum_by_groups(evaluator, needed, failures.terms), strict=True))
        sums = [regrouped(summed[source], source, columns) for columns, source in zip(tables, wider, strict=True)]
        found = [_Table(failures, *each) for each in zip(tables, map(failures.completed, sums), strict=True)]
        for _, alike in groupby(found, lambda each: each.declared):
            _check_together(failures, list(alike))
        return found

    singles = search([(grouping,) for grouping in groupings])
    suspects = sorted((each for each in singles if not each.declared), key=lambda each: -rounded(each.suspicion))
    doubles = search(_pairs([each.columns[0] for each in suspects[:_PAIRED_COLUMNS]]))

    # Pairs are chosen by looking at the data, so the correction counts every pair that could have been chosen.
    sizes = np.array([len(each.columns[0].labels) for each in suspects])
    possible_pairs = int(sizes.sum() ** 2 - np.square(sizes).sum()) // 2 * len(singles[0].checks)
    # Single columns and pairs each get half of the significance level.
    families = 2 if doubles else 1
    tests = {1: sum(each.tried * len(each.checks) for each in singles) * families, 2: possible_pairs * families}
    found = [weak for each in (*singles, *doubles) for weak in each.weak(tests[len(each.columns)])]
    found = sorted(_distinct(found), key=lambda each: (each.check.kind == "errors", -each.statistic))
    by_group: dict[str, list[WeakGroup]] = defaultdict(list)
    for group in _described(evaluator, model, yardstick, found[: 3 * SHOWN]):
        by_group[repr(group.where)].append(group)
    # One entry each, so a sure failure must not give way to what may be only a harder group.
    weak = [min(kinds, key=lambda each: (each.foreseen, _TELLING.index(each.kind))) for kinds in by_group.values()]
    tried = sum(each.tried for each in (*singles, *doubles))
    return GroupSearch(columns=len(groupings), groups_tried=tried, weak=weak[:SHOWN])


def _pairs(groupings: Sequence[Grouping]) -> list[Columns]:
    return [pair for pair in combinations(groupings, 2) if cells(pair) <= _PAIR_CELLS]


class _Found(NamedTuple):
    table: "_Table"
    group: int
    check: Check
    p_value: float

    @property
    def statistic(self) -> float:
        return rounded(self.check.test.statistic[self.group, 0])

    @property
    def codes(self) -> dict[str, int]:
        codes = np.unravel_index(self.group, self.table.shape)
        return {grouping.column: int(code) for grouping, code in zip(self.table.columns, codes, strict=True)}


def _distinct(found: list[_Found]) -> Iterator[_Found]:
    """Several columns may mark the same rows, as by being empty together. A declared group is always named."""
    seen = set()
    for each in sorted(found, key=lambda each: not each.table.declared):
        key = each.check.kind, each.check.metric, each.table.sums["rows"][each.group], each.statistic
        if each.table.declared or key not in seen:
            yield each
        seen.add(key)


class _Table(Struct, dict=True):
    failures: Failures
    columns: Columns
    sums: Sums
    # Of each group against the table's other rows.
    checks: list[Check] = []

    def __post_init__(self) -> None:
        self.declared, self.shape = self.columns[0].kind == "declared", [len(each.labels) for each in self.columns]
        rows, least = self.sums["rows"], 1 if self.declared else MIN_ROWS
        self.eligible = (rows >= least) & (rows.sum() - rows >= least) & (rows <= _LARGEST_SHARE * rows.sum())
        self.tried = int(np.count_nonzero(self.eligible))

    def _against(self, others: Sums) -> list[Check]:
        return list(self.failures.checks(Sides(self.failures.context.blocks, self.sums, others), self.declared))

    @property
    def suspicion(self) -> float:
        return max(float(check.test.statistic[self.eligible].max(initial=-np.inf)) for check in self.checks)

    def weak(self, tests: int) -> Iterator[_Found]:
        p_values = np.hstack([np.where(check.large, check.test.p_value * tests, 1) for check in self.checks])
        significant = (p_values < SIGNIFICANCE) & self.eligible[:, None]
        if significant.any() and len(self.columns) == 2:
            significant &= self._worse_than_each_column_alone()
        for group, place in np.argwhere(significant).tolist():
            yield _Found(self, group, self.checks[place], float(p_values[group, place]))

    def _worse_than_each_column_alone(self) -> Array:
        """Otherwise every part of one weak group would be reported as a weak pair."""
        grid = {name: each.reshape(*self.shape, *each.shape[1:]) for name, each in self.sums.items()}
        verdicts = []
        for axis in (0, 1):
            neighbours = {name: each.reshape(self.sums[name].shape) for name, each in the_rest(grid, axis).items()}
            p_values = np.hstack([np.where(each.large, each.test.p_value, 1) for each in self._against(neighbours)])
            verdicts.append(p_values * self.tried < SIGNIFICANCE / 2)
        return np.all(verdicts, axis=0)


def _check_together(failures: Failures, tables: list[_Table]) -> None:
    """Gives the tables their checks. One table's are too small a job for NumPy, so many are stacked."""
    count = min(len(tables), -(-sum(len(each.eligible) for each in tables) // _STACKED_GROUPS))
    for places in np.array_split(range(len(tables)), count):
        stack = [tables[at] for at in places]
        these, others = stacked([each.sums for each in stack]), stacked([the_rest(each.sums) for each in stack])
        checks = list(failures.checks(Sides(failures.context.blocks, these, others), stack[0].declared))
        start = 0
        for table in stack:
            own = slice(start, start := start + len(table.eligible))
            table.checks = [check.of(own) for check in checks]


def _described(evaluator: Evaluator, model: int, yardstick: Yardstick, found: list[_Found]) -> Iterator[WeakGroup]:
    """Sums cannot give every metric, so those are measured now. A group that they do not bear out is dropped."""
    requests = {}
    for place, each in enumerate(found):
        if "value" not in each.check.facts:
            inside = InGroup(each.codes)
            outside = Where(lambda batch, inside=inside: ~inside.mask(batch), inside.columns)  # type: ignore[misc]
            requests[place] = evaluator.parts(model, [inside, outside], [each.check.metric], intervals=False)
    results = evaluator.measure([request for pair in requests.values() for request in pair])
    for place, each in enumerate(found):
        check, table = each.check, each.table
        facts: dict[str, Any] = {
            name: values[each.group, 0].item() if name in ("value", "others", "actual", "predicted", "foreseen")
            else bounded(values[each.group, 0])
            for name, values in check.facts.items()
        }  # fmt: skip
        if place in requests:
            value, others = (results[request].measures[check.metric].value for request in requests[place])
            if value is None or others is None:
                continue
            facts |= {"value": value, "others": others}
            if check.kind == "skill":
                ours, theirs = value - _GUESSING[check.metric], others - _GUESSING[check.metric]
                if theirs <= 0 or ours > KEPT * theirs:
                    continue
                facts["skill"] = max(facts["skill"], ours / theirs)
            elif not yardstick.error(value) > facts["size_ratio"] * yardstick.error(others):
                continue
        yield WeakGroup(
            kind=check.kind,
            where={grouping.column: grouping.labels[each.codes[grouping.column]] for grouping in table.columns},
            declared=table.declared,
            metric=check.metric,
            rows=int(table.sums["rows"][each.group]),
            p_value=each.p_value,
            **facts,
        )
