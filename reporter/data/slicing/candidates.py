"""The columns that the search for weak groups may try."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.engine.table import Table
from reporter.data.parse.dates import date_reader, holds_dates
from reporter.data.parse.numbers import Decimal, DecimalMarks, to_numbers
from reporter.data.parse.values import Place, is_text
from reporter.data.personal import declared_columns, sensitivity
from reporter.data.slicing.binning import (
    FEW_NUMBERS,
    Binner,
    bin_by_ranges,
    bin_by_values,
    bin_dates,
    is_quantity,
    to_sortable,
)
from reporter.data.slicing.leakage import LeakageCheck
from reporter.options import Options
from reporter.record.data_summary import Skipped

# The search reports no smaller group.
SMALLEST_GROUP = 30
MOST_VALUES = 100


class _Lenient(Struct, frozen=True):
    """A column that nobody asked for must not stop the report."""

    decimal: Decimal

    def __call__(self, values: pl.Series, rows: pl.Series) -> pl.Series:
        return to_numbers(values, self.decimal)


class CandidateFinder(Struct, frozen=True):
    table: Table
    # Of usable rows.
    sample: pl.DataFrame
    leakage: LeakageCheck
    options: Options
    marks: DecimalMarks

    def find(self, columns: Sequence[str], output_columns: Collection[str]) -> tuple[list[Binner], dict[str, Skipped]]:
        binners, skipped = [], dict[str, Skipped]()
        for column in columns:
            try:
                is_result = column in output_columns or names.is_about_results(column)
                found = "restates" if is_result else self._judge(self.sample[column])
            except (ValueError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                found = "unsupported"
            if isinstance(found, Binner):
                binners.append(found)
            else:
                skipped[column] = found
        return binners, skipped

    @property
    def _enough(self) -> float:
        """Sampled rows that a group needs: half the smallest group's, since a sample's counts are rough."""
        return max(2, SMALLEST_GROUP / 2 * self.sample.height / self.table.height)

    def _judge(self, values: pl.Series) -> Binner | Skipped:
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration, pl.Time):
            return "unsupported"
        distinct = values.n_unique()
        if distinct == 1 or values.count() < self._enough:
            return "constant"
        if names.squash(values.name) not in declared_columns(self.options) and (why := sensitivity(values)):
            return why
        if holds_dates(values):
            reader = date_reader(values, Place(self.table.name, values.name), self.options.date_order, local=True)
            return bin_dates(self.table, values, reader.leniently)
        if distinct > FEW_NUMBERS and is_quantity(values):
            return self._ranges(values, distinct)
        return self._values(values, distinct)

    def _ranges(self, values: pl.Series, distinct: int) -> Binner | Skipped:
        decimal = self.marks.reader(values.name).decimal
        numbers = to_numbers(values, decimal).to_numpy()
        if distinct == len(numbers) and np.isfinite(numbers).all() and not np.any(numbers % 1):
            is_dense = np.ptp(numbers) < 1.05 * self.table.height
            if is_dense or (np.diff(numbers) > 0).all():
                return "id-like"
        if self.leakage.leaks_through_numbers(numbers):
            return "restates"
        return bin_by_ranges(values.name, numbers, _Lenient(decimal))

    def _values(self, values: pl.Series, distinct: int) -> Binner | Skipped:
        if is_text(values) and (values.cast(pl.String).str.len_chars() > limits.TEXT).any():
            return "free-text"
        ranks = to_sortable(values).rank("dense")
        codes = (ranks.fill_null(0) if ranks.has_nulls() else ranks).to_numpy()
        counts, examples = np.bincount(codes), np.zeros(codes.max() + 1, np.intp)
        examples[codes] = np.arange(len(codes))
        order = np.argsort(-counts, kind="stable")[:MOST_VALUES]
        common = values.gather(examples[order[counts[order] >= self._enough]])
        if distinct > len(values) / 2 or common.is_empty():
            return "id-like"
        return (
            "restates" if self.leakage.leaks_through_groups(codes) else bin_by_values(values.name, common, pooled=True)
        )
