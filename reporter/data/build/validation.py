"""One pass that counts the rows to leave out and notes what the rest hold."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from reporter.data import limits
from reporter.data.engine.table import ACTUAL, MATCHED, ROW, SERIES, WEIGHT, Distinct, Table, distinct_names
from reporter.dataset import Array
from reporter.record.data_summary import LeftOut


class Requirements(Struct, frozen=True):
    """The typed columns that a row needs."""

    keys: tuple[str, ...]
    predictions: tuple[str, ...]
    weighted: bool
    joined: bool

    @property
    def columns(self) -> list[str]:
        extras = (WEIGHT if self.weighted else None, MATCHED if self.joined else None)
        return distinct_names([ROW, ACTUAL, *self.keys, *self.predictions, *extras])

    def usable(self, chunk: pl.DataFrame) -> tuple[pl.DataFrame, Counter[LeftOut]]:
        """The rows to evaluate, and the others counted by their first fault."""
        counts: Counter[LeftOut] = Counter()
        out = np.zeros(chunk.height, bool)
        for reason, rows in self._faults(chunk):
            counts[reason] += int(np.count_nonzero(rows & ~out))
            out |= rows
        return chunk.filter(~out) if out.any() else chunk, +counts

    def scorable(self, chunk: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
        """The rows that lack nothing but perhaps a prediction, and which of them do."""
        rows = replace(self, predictions=()).usable(chunk)[0]
        unpredicted = np.zeros(rows.height, bool)
        for _, faulty in self._faults(rows):
            unpredicted |= faulty
        return rows, unpredicted

    def _faults(self, chunk: pl.DataFrame) -> Iterator[tuple[LeftOut, Array]]:
        needed: list[tuple[LeftOut, tuple[str, ...]]] = [
            ("missing-key", self.keys),
            ("unmatched", (MATCHED,) if self.joined else ()),
            ("missing-actual", (ACTUAL,)),
            ("missing-prediction", self.predictions),
            ("missing-weight", (WEIGHT,) if self.weighted else ()),
        ]
        infinite = []
        for reason, names in needed:
            for values in map(chunk.get_column, names):
                if values.dtype.is_float() and not np.isfinite(numbers := values.to_numpy()).all():
                    yield reason, np.isnan(numbers)
                    infinite.append(np.isinf(numbers))
                elif values.has_nulls():
                    yield reason, values.is_null().to_numpy()
        yield from (("infinite", rows) for rows in infinite)
        if self.weighted:
            yield "zero-weight", chunk[WEIGHT].to_numpy() == 0


class RowCounts(Struct):
    rows: int = 0
    left_out: Counter[LeftOut] = field(default_factory=Counter)
    # Of those left out, the rows that lack only a finite prediction.
    unpredicted: int = 0
    # Codes of the classes in rows that are evaluated.
    classes: set[int] = set()
    # Scores with a value outside 0 to 1.
    unbounded: set[str] = set()
    series: Distinct | None = None

    def merge(self, other: "RowCounts") -> "RowCounts":
        self.rows += other.rows
        self.left_out += other.left_out
        self.unpredicted += other.unpredicted
        self.classes |= other.classes
        self.unbounded |= other.unbounded
        if self.series and other.series:
            self.series.merge(other.series)
            _check_series(len(self.series.parts[0]))
        return self

    def count_series(self) -> int | None:
        if self.series is None:
            return None
        count = len(self.series.values())
        _check_series(count)
        return count


def _check_series(count: int) -> None:
    limits.check_limit(count, limits.SERIES, "series", "Report on a part of them, or on larger groups.")


def distinct_series(series: pl.Series) -> Distinct:
    names = series.unique().cast(pl.String)
    longest = names.str.len_chars().to_numpy().max(initial=0)
    limits.check_limit(longest, limits.TEXT, "characters in a series' name", "Choose another --series.")
    return Distinct(names.hash())


def count_rows(table: Table, requirements: Requirements, labels: list[str], scores: list[str]) -> RowCounts:
    def work(chunk: pl.DataFrame) -> RowCounts:
        rows, left_out = requirements.usable(chunk)
        counts = RowCounts(rows.height, left_out)
        if left_out["missing-prediction"] or left_out["infinite"]:
            counts.unpredicted = int(requirements.scorable(chunk)[1].sum())
        for name in labels:
            counts.classes.update(np.flatnonzero(np.bincount(rows[name].to_numpy())).tolist())
        counts.unbounded = {name for name in scores if not rows[name].is_between(0, 1).all()}
        if SERIES in requirements.keys:
            counts.series = distinct_series(rows[SERIES])
        return counts

    return table.map_reduce(requirements.columns, work, RowCounts.merge)
