"""Compares the decisions and errors of protected groups."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import numpy as np

from reporter.dataset import Grouping, ProtectedColumn
from reporter.metrics.analyses.fairness import gaps
from reporter.metrics.analyses.fairness.by_group import Rates
from reporter.metrics.analyses.fairness.criteria import Assessor, Criteria, bounded
from reporter.metrics.analyses.group_sums import Sums, cells, sum_by_groups
from reporter.metrics.catalogue.fairness import FAIRNESS
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup
from reporter.record.evaluation import Evaluation
from reporter.record.fairness import SMALL, Contrast, Fairness, ProtectedGroup
from reporter.record.gates import GateTerms

# Over all criteria, tables and models. It is under 5%, since the bounds of means are approximate.
FALSE_ALARMS = 0.04
# An intersection with more possible groups is not assessed.
MOST_CELLS = 1_200

Table = tuple[ProtectedColumn, ...]


def add_fairness(evaluation: Evaluation, evaluator: Evaluator, subject: int | None, gates: Sequence[GateTerms]) -> None:
    """For the model reported on, and for every other one under `models`."""
    dataset, least_rows = evaluator.dataset, {gate.min_rows for gate in gates if gate.kind == "fairness"} - {0}
    columns = tuple(dataset.protected)
    tables = list(dict.fromkeys([*combinations(columns, 1), *combinations(columns, 2), columns]))
    assessed = [table for table in tables if len(table) == 1 or cells(_groupings(table)) <= MOST_CELLS]
    # A champion's gaps are shown, but raise no finding.
    chance = FALSE_ALARMS / len(assessed) / (len(dataset.models) if subject is None else 1)
    for model, outputs in enumerate(dataset.models):
        assessor = Assessor(evaluator.reading, evaluator.context.blocks, model, outputs)
        sums = dict(
            zip(assessed, sum_by_groups(evaluator, list(map(_groupings, assessed)), assessor.terms), strict=True)
        )
        found = {
            table: _assess(assessor, table, sums[table], chance, least_rows)
            if table in sums
            else Fairness(columns=[each.name for each in table], metrics={}, groups={})
            for table in tables
        }
        named = {" & ".join(each.columns): each for each in found.values()}
        if model == subject:
            _add_from_catalogue(evaluator, model, found)
            evaluation.fairness = named
        else:
            list(evaluation.models.values())[model].fairness = named
        used = {key for each in found.values() for key in each.metrics}
        used |= {key for each in found.values() for group in each.groups.values() for key in group.metrics}
        evaluation.glossary |= {key: FAIRNESS[key] for key in FAIRNESS if key in used - evaluation.glossary.keys()}


def _groupings(table: Table) -> tuple[Grouping, ...]:
    return tuple(Grouping(each.key, each.labels, "declared") for each in table)


def _assess(assessor: Assessor, table: Table, sums: Sums, chance: float, least_rows: Collection[int]) -> Fairness:
    present = np.flatnonzero(sums["rows"])
    sums = {name: each[present] for name, each in sums.items()}
    criteria, rows = assessor.criteria(sums), sums["rows"]
    groups: dict[str, ProtectedGroup] = {}
    for at, codes in enumerate(zip(*np.unravel_index(present, [len(each.labels) for each in table]), strict=True)):
        values = [column.labels[code] for column, code in zip(table, codes, strict=True)]
        name = " & ".join(values)
        # Values that hold " & " themselves can spell one name in two ways.
        groups[f"{name} ({at})" if name in groups else name] = ProtectedGroup(
            values=values, rows=int(rows[at]), metrics={key: each[at] for key, each in criteria.shown.items()}
        )
    if rows.min() < SMALL and np.count_nonzero(rows >= SMALL) > 1:
        least_rows = {*least_rows, SMALL}
    metrics, actuals = criteria.measure_gaps(rows > 0), criteria.actuals
    if "selection_rate" in criteria.shown:
        together = assessor.criteria({name: each.sum(axis=0, keepdims=True) for name, each in sums.items()})
        metrics["selection_rate"] = together.shown["selection_rate"][0]
    return Fairness(
        columns=[each.name for each in table],
        metrics=metrics,
        groups=groups,
        contrasts=list(_contrasts(criteria, list(groups), chance)),
        actual_gap=bounded(gaps.difference([actuals]), actuals) if actuals and len(groups) > 1 else None,
        among_larger={least: criteria.measure_gaps(rows >= least) for least in sorted(least_rows)},
    )


def _contrasts(criteria: Criteria, names: list[str], chance: float) -> Iterator[Contrast]:
    compared = {key: each for key, each in criteria.compared.items() if gaps.is_comparable(each)}
    for (criterion, label), groups in compared.items():
        pairs = gaps.surest_pairs(groups, chance / len(compared))
        least = pairs.least_difference
        if least.max() <= 0 or (groups.dependent and groups.freedom.max() < 1):
            continue
        # The surest pair tends to be two large groups, but its gap may be too small to matter.
        sureness = np.where(least > 0, least / (pairs.one - pairs.other), 0)
        for place in dict.fromkeys((sureness.argmax(), least.argmax())):
            row, column = np.unravel_index(place, least.shape)
            both = [pairs.first[row, 0], pairs.second[column]]
            higher, lower = groups.value[both].tolist()
            # Which class is called positive must not decide whether a gap is large.
            scale = criteria.scales.get(criterion, min(lower, 1 - higher) if isinstance(groups, Rates) else lower)
            yield Contrast(
                criterion=criterion,
                label=label,
                higher=names[both[0]],
                lower=names[both[1]],
                values=(higher, lower),
                actuals=tuple(criteria.actuals.value[both].tolist()) if criteria.actuals else None,
                least=float(least[row, column]),
                relative=(higher - lower) / scale if scale else None,
            )


def _add_from_catalogue(evaluator: Evaluator, model: int, found: dict[Table, Fairness]) -> None:
    """For the groups that documents show: what takes a bootstrap or a ranking, as slices have it."""
    outputs, classifies = evaluator.dataset.models[model], evaluator.context.classifies
    if classifies and outputs.decisions:
        return
    shown = [(table, each.groups[name]) for table, each in found.items() for name in each.foremost()]
    selections = [
        InGroup({column.key: column.labels.index(value) for column, value in zip(table, group.values, strict=True)})
        for table, group in shown
    ]
    requests = evaluator.parts(model, selections, ["roc_auc"] if classifies else ["me", "mae"])
    results = evaluator.measure(requests)
    for (_, group), request in zip(shown, requests, strict=True):
        group.metrics |= results[request].measures
