"""Gives a dataset its groupings: repeated ids, and declared slices and folds or else candidates."""

from typing import Literal

import msgspec

from reporter.data import limits
from reporter.data.build.batches import TableDataset
from reporter.data.build.repeats import cluster_repeated_ids
from reporter.data.engine.table import ROW, distinct_names, distinct_values, is_internal
from reporter.data.schema.schema import Schema, find_column, match_column
from reporter.data.slicing.binning import Binner, bin_by_values, bin_declared_slice, to_sortable
from reporter.data.slicing.candidates import SMALLEST_GROUP, CandidateFinder
from reporter.data.slicing.leakage import LeakageCheck
from reporter.dataset import Grouping


def add_groupings(dataset: TableDataset, schema: Schema) -> None:
    def add(name: str, binner: Binner, kind: Literal["declared", "candidate", "fold"]) -> None:
        dataset.groupings.append(Grouping(name, binner.labels, kind))
        dataset.binners[name] = binner

    cluster_repeated_ids(dataset)
    main, table = schema.main, dataset.table
    # Groupings go by the names that the user gave, which gates refer to.
    slices = {
        name: match_column(name, table.columns) or find_column(main.opened, name, "slice")
        for name in distinct_names(main.options.slice or ())
    }
    limits.check_limit(
        len(slices), limits.SLICE_COLUMNS, "slice columns", "Name none, and weak groups are searched for."
    )
    fold = main.keys.get("fold")
    if slices:
        sample = table.sample(distinct_names([ROW, *slices.values()]))
        marks = main.decimal_marks().including(sample)
        for name, column in slices.items():
            if not (column == fold and main.chosen("fold")):
                add(name, bin_declared_slice(table, sample, column, main.options, marks), "declared")
    if fold and (main.chosen("fold") or fold not in slices.values()):
        folds = distinct_values(table, fold, limits.SLICE_VALUES, to_sortable)
        limits.check_limit(len(folds), limits.SLICE_VALUES, f"folds in '{fold}'", "Say --fold '' to pool them.")
        add(
            next((name for name in slices if slices[name] == fold), fold),
            bin_by_values(fold, folds, pooled=False),
            "fold",
        )
    if main.options.slice is None and dataset.reading.rows >= 2 * SMALLEST_GROUP:
        for binner in _candidates(dataset, schema):
            add(binner.column, binner, "candidate")


def _candidates(dataset: TableDataset, schema: Schema) -> list[Binner]:
    main, table, batcher = schema.main, dataset.table, dataset.batcher
    used = {name for names in dataset.reading.columns.values() for name in names}
    if schema.actuals:
        used |= {schema.actuals.keys[key] for key in schema.join_keys}
    columns = [name for name in table.columns if not is_internal(name) and name not in used]
    if not columns:
        return []
    sample = batcher.requirements.usable(table.sample(distinct_names([*batcher.columns, *columns])))[0]
    if (batch := batcher(sample)) is None:
        return []
    leakage = LeakageCheck(batch, schema.main_model, schema.task)
    marks = main.decimal_marks().including(sample)
    binners, skipped = CandidateFinder(table, sample, leakage, main.options, marks).find(columns, main.output_columns)
    dataset.reading = msgspec.structs.replace(dataset.reading, skipped_columns=skipped)
    return binners
