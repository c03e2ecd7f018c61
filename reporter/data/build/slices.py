"""Gives a dataset its groupings: declared slices and folds, or else candidates."""

from typing import Literal

import msgspec

from reporter.data import limits
from reporter.data.build.batches import TableDataset
from reporter.data.build.sources import JoinedSources
from reporter.data.engine.table import ROW, distinct_names, distinct_values, is_own
from reporter.data.schema.schema import match
from reporter.data.slicing.binning import Binner, by_values, declared_divider, plain
from reporter.data.slicing.candidates import SMALLEST_GROUP, Finder
from reporter.data.slicing.leakage import LeakageCheck
from reporter.dataset import Grouping


def add_groupings(dataset: TableDataset, assembly: JoinedSources) -> None:
    def add(name: str, divider: Binner, kind: Literal["declared", "candidate", "fold"]) -> None:
        dataset.groupings.append(Grouping(name, divider.labels, kind))
        dataset.dividers[name] = divider

    roles, table = assembly.main.roles, dataset.table
    # Groupings go by the names that the user gave, which gates refer to.
    slices = {
        name: match(name, table.columns) or roles.find(name, "slice")
        for name in distinct_names(roles.options.slice or ())
    }
    limits.check_limit(
        len(slices), limits.SLICE_COLUMNS, "slice columns", "Name none, and weak groups are searched for."
    )
    fold = roles.columns.get("fold")
    if slices:
        sample = table.sample(distinct_names([ROW, *slices.values()]))
        marks = assembly.main.marks.including(sample)
        for name, column in slices.items():
            if not (column == fold and roles.chosen("fold")):
                add(name, declared_divider(table, sample, column, roles.options, marks), "declared")
    if fold and (roles.chosen("fold") or fold not in slices.values()):
        folds = distinct_values(table, fold, limits.SLICE_VALUES, plain)
        limits.check_limit(len(folds), limits.SLICE_VALUES, f"folds in '{fold}'", "Say --fold '' to pool them.")
        add(next((name for name in slices if slices[name] == fold), fold), by_values(fold, folds, pooled=False), "fold")
    if roles.options.slice is None and dataset.reading.rows >= 2 * SMALLEST_GROUP:
        for divider in _candidates(dataset, assembly):
            add(divider.column, divider, "candidate")


def _candidates(dataset: TableDataset, assembly: JoinedSources) -> list[Binner]:
    roles, table, batcher = assembly.main.roles, dataset.table, dataset.batcher
    used = {name for names in dataset.reading.columns.values() for name in names}
    if assembly.actuals:
        used |= {assembly.actuals.roles.columns[role] for role in assembly.join_keys}
    columns = [name for name in table.columns if not is_own(name) and name not in used]
    if not columns:
        return []
    sample = batcher.requirements.usable(table.sample(distinct_names([*batcher.columns, *columns])))[0]
    if (batch := batcher(sample)) is None:
        return []
    subject = [each.parser for each in assembly.entrants].index(assembly.main)
    results = LeakageCheck(batch, subject, numeric=batcher.labelling is None)
    marks = assembly.main.marks.including(sample)
    dividers, skipped = Finder(table, sample, results, roles.options, marks).find(columns, roles.results)
    dataset.reading = msgspec.structs.replace(dataset.reading, skipped_columns=skipped)
    return dividers
