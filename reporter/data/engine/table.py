"""A table that is worked on chunk by chunk, so that the same code serves a frame, a huge file and Spark."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, TypeVar

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

CHUNK_ROWS = 200_000
CHUNK_CELLS = 10_000_000

Result = TypeVar("Result")
Work = Callable[[pl.DataFrame], Result]
Merge = Callable[[Result, Result], Result]
# Takes whole series of the rows and of their history; returns the rows, in any order, with further columns.
SeriesWork = Callable[[pl.DataFrame, pl.DataFrame | None], pl.DataFrame]


def internal_column(name: str) -> str:
    """The name of a column made here, which no user's column has."""
    return f"⟦{name}⟧"


def is_internal(name: str) -> bool:
    return name.startswith("⟦")


# Every table has it: the row's position in its source, from 1.
ROW = internal_column("row")
ACTUAL, WEIGHT, BENCHMARK, PART = (
    internal_column("actual"),
    internal_column("weight"),
    internal_column("benchmark"),
    internal_column("part"),
)
ID, FOLD, SERIES, TIME, CUTOFF = (
    internal_column("id"),
    internal_column("fold"),
    internal_column("series"),
    internal_column("time"),
    internal_column("cutoff"),
)
# Null where a row found no partner in the table of actuals.
MATCHED = internal_column("matched")


class Table(Struct, frozen=True):
    """Callables given to a table may run on other threads or machines."""

    # What messages call it.
    name: str
    columns: tuple[str, ...]
    height: int

    @abstractmethod
    def sample(self, columns: Sequence[str]) -> pl.DataFrame:
        """Seeded rows from all over the table, in its order; all of them if it is small."""

    @abstractmethod
    def map_reduce(self, columns: Sequence[str], work: Work[Result], merge: Merge[Result]) -> Result:
        """The results of `work` on every chunk, merged in order."""

    @abstractmethod
    def derive(self, inputs: Sequence[str], outputs: Sequence[str], work: Work[pl.DataFrame]) -> "Table":
        """The table with further or changed columns, which `work` makes row by row from the inputs."""

    @abstractmethod
    def where(self, column: str, value: int) -> "Table": ...

    @abstractmethod
    def join(
        self, other: "Table", on: Sequence[str], columns: dict[str, str], how: Literal["left", "inner"]
    ) -> "Table":
        """The table with the other's columns, under new names. Missing keys match nothing."""

    @abstractmethod
    def with_row_numbers(self, column: str) -> "Table":
        """The table with a column that counts the rows in the order of their source."""

    @abstractmethod
    def find_duplicate(self, keys: Sequence[str]) -> list[int]:
        """Two rows that have the same complete key, or none."""

    @abstractmethod
    def by_series(self, history: "Table | None", outputs: Sequence[str], work: SeriesWork) -> "Table":
        """The result of `work`, in chunks that never divide a series."""

    @abstractmethod
    def count_distinct(self, column: str) -> int: ...

    def without(self, columns: Collection[str]) -> "Table":
        return replace(self, columns=tuple(name for name in self.columns if name not in columns))

    def cache(self, columns: Sequence[str]) -> "Table":
        """The same table, with these columns quicker to read again where that costs little."""
        return self

    def map_reduce_series(
        self, names: Sequence[str], columns: Sequence[str], work: Work[Result], merge: Merge[Result]
    ) -> Result:
        """`map_reduce` over the rows of a few series."""
        return self.map_reduce(columns, lambda chunk: work(chunk.filter(of_series(chunk, names))), merge)


def of_series(chunk: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    return chunk[SERIES].is_in(pl.Series(names, dtype=pl.Categorical).implode())


class Distinct:
    """Distinct values, gathered from chunks in time linear in their number."""

    def __init__(self, values: pl.Series) -> None:
        self.parts = [values.drop_nulls().unique()]

    def merge(self, other: "Distinct") -> "Distinct":
        self.parts += other.parts
        if sum(map(len, self.parts)) > 2 * len(self.parts[0]):
            self.parts = [self.values()]
        return self

    def values(self) -> pl.Series:
        return pl.concat(self.parts).unique()


def distinct_values(table: Table, column: str, limit: int, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """A column's distinct values in order, or more than `limit`."""

    def merge(left: Distinct, right: Distinct) -> Distinct:
        return left if len(left.parts[0]) > limit else left.merge(right)

    def work(chunk: pl.DataFrame) -> Distinct:
        values = read(chunk[column]).unique().head(limit + 2)
        return Distinct(values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum, pl.Null) else values)

    return table.map_reduce([column], work, merge).values().sort()


def count_missing(table: Table, columns: Sequence[str]) -> int:
    """Rows that lack any of the columns."""
    return table.map_reduce(columns, lambda chunk: chunk.height - chunk.drop_nulls().height, operator.add)


def pick(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """`select`, without the cost of planning a query."""
    return pl.DataFrame([frame.get_column(name) for name in columns])


def chunk_rows(width: int) -> int:
    return max(1, min(CHUNK_ROWS, CHUNK_CELLS // width))


def sample_size(width: int) -> int:
    return max(2_000, min(10_000, 2_000_000 // max(width, 1)))


def distinct_names(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(name for name in names if name))
