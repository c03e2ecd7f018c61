"""Gives a dataset its column of rating grades."""

import msgspec

from reporter.data import limits
from reporter.data.build.batches import TableDataset
from reporter.data.engine.table import distinct_values
from reporter.data.schema.schema import TableSchema, find_column, match_column
from reporter.data.slicing.binning import bin_by_values, to_sortable
from reporter.dataset import GRADE
from reporter.errors import InputError


def add_grades(dataset: TableDataset, main: TableSchema) -> None:
    if dataset.reading.targets and (main.options.grade or main.options.bands):
        raise InputError("--bands and --grade serve one target at a time. Leave them out, or report on a single one.")
    if not (name := main.options.grade):
        return
    column = match_column(name, dataset.table.columns) or find_column(main.opened, name, "grade")
    values = distinct_values(dataset.table, column, limits.GRADES, to_sortable)
    limits.check_limit(len(values), limits.GRADES, f"grades in '{column}'", "Group them first, or give --bands 10.")
    dataset.binners[GRADE] = binner = bin_by_values(column, values, pooled=False)
    longest = max(map(len, binner.labels))
    limits.check_limit(longest, limits.TEXT, f"characters in a grade of '{column}'", "Choose another --grade.")
    columns = dataset.reading.columns | {"grade": [column]}
    dataset.reading = msgspec.structs.replace(dataset.reading, grades=list(binner.labels), columns=columns)
