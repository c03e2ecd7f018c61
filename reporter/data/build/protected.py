"""Gives a dataset the groups that are assessed for fairness."""

import msgspec

from reporter.data import limits
from reporter.data.build.batches import TableDataset
from reporter.data.engine.table import ROW, distinct_names, internal_column
from reporter.data.schema.schema import TableSchema, find_column, match_column
from reporter.data.slicing.binning import FEW_NUMBERS, bin_declared_slice
from reporter.dataset import ProtectedColumn
from reporter.errors import InputError
from reporter.options import flag


def add_protected(dataset: TableDataset, main: TableSchema) -> None:
    """They are binned as slices are, but kept apart from them, so that no other result changes."""
    table, columns = dataset.table, dict[str, str]()
    for name in distinct_names(main.options.protected or ()):
        columns.setdefault(match_column(name, table.columns) or find_column(main.opened, name, "protected"), name)
    if not columns:
        return
    limits.check_limit(len(columns), limits.PROTECTED_COLUMNS, "protected columns", "Name fewer.")
    for role in ("actual", "predicted", "score", "proba"):
        for column in columns.keys() & dataset.reading.columns.get(role, ()):
            raise InputError(
                f"'{column}' is protected, and was also read as {flag(role)}. Name another column for one of the two."
            )
    sample = table.sample(distinct_names([ROW, *columns]))
    marks = main.decimal_marks().including(sample)
    for column, name in columns.items():
        key = internal_column(f"protected:{name}")
        dataset.binners[key] = bin_declared_slice(table, sample, column, main.options, marks, "protected column")
        # Each such group's results would be one person's outcome, under their name.
        if len(dataset.binners[key].labels) > max(sample.height / 2, FEW_NUMBERS + 1):
            raise InputError(
                f"The protected column '{name}' has nearly as many values as rows, so it names people and not groups. "
                "Name another column, or group its values first."
            )
        dataset.protected.append(ProtectedColumn(name, key, dataset.binners[key].labels))
    named = dataset.reading.columns | {"protected": list(columns.values())}
    dataset.reading = msgspec.structs.replace(dataset.reading, columns=named)
