"""Tables on this machine: in memory where they fit, and read from disk in stretches where they do not."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from reporter.data.engine.series import series_codes, sort_by_codes
from reporter.data.engine.spill import Store
from reporter.data.engine.table import (
    CHUNK_CELLS,
    ROW,
    SERIES,
    Merge,
    Result,
    SeriesWork,
    Table,
    Work,
    chunk_rows,
    internal_column,
    of_series,
    pick,
    sample_size,
)
from reporter.errors import InputError
from reporter.progress import one_pass

# Tables up to this size stay in memory.
MEMORY_CELLS = 40_000_000
SAMPLED_CHUNKS = 24
_FEWEST_READS, _LONGEST_READ = 8, 1_000_000

Item = TypeVar("Item")
Read = Callable[[Sequence[str], int, int], pl.DataFrame]


def map_in_order(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on a few threads, which never run far ahead of the consumer."""
    if len(items) == 1:
        yield work(items[0])
        return
    threads = min(4, pl.thread_pool_size(), os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in one_pass(items):
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class LocalTable(Table, frozen=True):
    # Columns, start and stop to those rows.
    read: Read
    # Where a chunk may start, if not anywhere.
    starts: np.ndarray | None = None

    def collect(self, columns: Sequence[str]) -> pl.DataFrame:
        # Longer stretches than a pass takes, since each read decodes a Parquet row group from its start.
        rows = min(self.height // _FEWEST_READS, _LONGEST_READ, CHUNK_CELLS // len(columns))
        spans = self._spans_of(max(rows, chunk_rows(len(columns))))
        return pl.concat(map_in_order(lambda span: self.read(columns, *span), spans))

    def sample(self, columns: Sequence[str]) -> pl.DataFrame:
        size = sample_size(len(columns))
        if self.height <= size:
            return self.collect(columns)
        spans, random = self._spans(len(columns)), np.random.default_rng(0)
        spans = [spans[at] for at in np.unique(np.linspace(0, len(spans) - 1, SAMPLED_CHUNKS).round().astype(int))]
        share = min(1, size / sum(stop - start for start, stop in spans))
        draws = [
            (start, stop, np.sort(random.choice(stop - start, round((stop - start) * share), replace=False)))
            for start, stop in spans
        ]

        def drawn(draw: tuple[int, int, np.ndarray]) -> pl.DataFrame:
            return self.read(columns, draw[0], draw[1])[draw[2]]

        return pl.concat(map_in_order(drawn, draws), rechunk=True)

    def map_reduce(self, columns: Sequence[str], work: Work[Result], merge: Merge[Result]) -> Result:
        return reduce(merge, self._chunks(columns, work))

    def map_reduce_series(
        self, names: Sequence[str], columns: Sequence[str], work: Work[Result], merge: Merge[Result]
    ) -> Result:
        def worked(span: tuple[int, int]) -> list[Result]:
            # Where the series lie one after another, the other columns of most rows are never read.
            at = of_series(self.read([SERIES], *span), names).arg_true()
            return [work(self.read(columns, span[0] + at[0], span[0] + at[-1] + 1)[at - at[0]])] if len(at) else []

        results = chain.from_iterable(map_in_order(worked, self._spans_of(_series_rows())))
        return reduce(merge, results, work(self.read(columns, 0, 1).clear()))

    def derive(self, inputs: Sequence[str], outputs: Sequence[str], work: Work[pl.DataFrame]) -> "LocalTable":
        made, parent = set(outputs), self.read

        def read(columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
            if made.isdisjoint(columns):
                return parent(columns, start, stop)
            passed = [name for name in columns if name not in made]
            chunk = parent(list(dict.fromkeys([*inputs, *passed])), start, stop)
            return pick(pick(chunk, passed).hstack(work(chunk)) if passed else work(chunk), columns)

        return replace(self, columns=(*self.columns, *outputs), read=read)

    def cache(self, columns: Sequence[str]) -> "LocalTable":
        if not columns or self.height * len(columns) > 1.5 * MEMORY_CELLS:
            return self
        return self._with_columns(self.collect(columns))

    def _with_columns(self, frame: pl.DataFrame) -> "LocalTable":
        """With these columns, which replace any of the same name."""
        held, parent = frame.to_dict(), self.read

        def read(columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
            others = [name for name in columns if name not in held]
            rest = {column.name: column for column in parent(others, start, stop)} if others else {}
            return pl.DataFrame(
                [rest[name] if name in rest else held[name].slice(start, stop - start) for name in columns]
            )

        return replace(self, columns=tuple(dict.fromkeys([*self.columns, *held])), read=read)

    def count_distinct(self, column: str) -> int:
        return self.collect([column])[column].drop_nulls().n_unique()

    def where(self, column: str, value: int) -> "LocalTable":
        return from_chunks(self.name, self._chunks(self.columns, lambda chunk: chunk.filter(chunk[column] == value)))

    def join(self, other: Table, on: Sequence[str], columns: dict[str, str], how: Literal["left", "inner"]) -> Table:
        right = self._local(other).collect(list(dict.fromkeys([*on, *columns])))
        keys, their_keys, at = self.collect(on), right.select(on), internal_column("partner")
        right = pick(right, list(columns)).rename(columns)
        if keys.equals(their_keys, null_equal=False):
            return self._with_columns(right)
        partners = keys.join(their_keys.with_row_index(at), on=on, how="left", maintain_order="left")[at]
        right = right.rechunk()

        def joined(span: tuple[int, int]) -> pl.DataFrame:
            found = partners[span[0] : span[1]]
            chunk = self.read(self.columns, *span).hstack(right.select(pl.all().gather(found)))
            return chunk.filter(found.is_not_null()) if how == "inner" else chunk

        return from_chunks(self.name, map_in_order(joined, self._spans(len(self.columns) + len(columns))))

    def with_row_numbers(self, column: str) -> "LocalTable":
        return replace(self, columns=(*self.columns, column), read=_counting(self.read, column, self.height))

    def find_duplicate(self, keys: Sequence[str]) -> list[int]:
        rows = self.collect([ROW, *keys]).drop_nulls()
        if rows.select(keys).hash_rows().n_unique() == rows.height:
            return []
        twins = rows.filter(rows.select(keys).is_duplicated())
        return twins.join(twins.select(keys).head(1), on=keys, maintain_order="left")[ROW].head(2).to_list()

    def by_series(self, history: Table | None, outputs: Sequence[str], work: SeriesWork) -> "LocalTable":
        lengths = []

        def worked() -> Iterator[pl.DataFrame]:
            for chunk in _series_chunks(self, self._local(history) if history else None, work):
                single = SERIES not in chunk.columns
                lengths.append([chunk.height] if single else _run_lengths(chunk[SERIES]))
                yield chunk

        table = from_chunks(self.name, worked())
        return replace(table, starts=np.cumsum(np.concatenate([[0], *lengths]), dtype=np.int64))

    def _local(self, other: Table) -> "LocalTable":
        if not isinstance(other, LocalTable):
            raise InputError(f"{other.name} is in Spark, and {self.name} is not. Give both through Spark.")
        return other

    def _partition_by_series(self, count: int) -> Iterator["LocalTable"]:
        """The table in parts that each hold whole series, by way of the disk."""
        share = internal_column("share")

        def divide(chunk: pl.DataFrame) -> dict[tuple[int, ...], pl.DataFrame]:
            marked = chunk.with_columns((chunk[SERIES].cast(pl.String).hash() % count).alias(share))
            return marked.partition_by(share, include_key=False, as_dict=True)

        with tempfile.TemporaryDirectory(prefix="reporter-") as folder:
            files: list[list[Path]] = [[] for _ in range(count)]
            for number, parts in enumerate(self._chunks(self.columns, divide)):
                for (index,), part in parts.items():
                    files[index].append(Path(folder, f"{index}-{number}"))
                    part.write_ipc(files[index][-1], compression="uncompressed")
            empty = self.read(self.columns, 0, 1).clear()
            for paths in files:
                yield from_frame(self.name, pl.concat([empty, *(pl.read_ipc(path.read_bytes()) for path in paths)]))

    def _chunks(self, columns: Sequence[str], work: Work[Result]) -> Iterator[Result]:
        return map_in_order(lambda span: work(self.read(columns, *span)), self._spans(len(columns)))

    def _spans(self, width: int) -> list[tuple[int, int]]:
        return self._spans_of(chunk_rows(width))

    def _spans_of(self, rows: int) -> list[tuple[int, int]]:
        count = -(-self.height // rows)
        cuts = np.linspace(0, self.height, count + 1).astype(np.int64)
        if self.starts is not None:
            cuts = np.unique(self.starts[np.searchsorted(self.starts, cuts)])
        return list(pairwise(cuts.tolist())) or [(0, 0)]


def _series_rows() -> int:
    """Series are read in longer stretches than a pass takes, as they have few columns."""
    return 3 * chunk_rows(1)


def _run_lengths(series: pl.Series) -> np.ndarray:
    return series.to_physical().rle().struct.field("len").to_numpy()


def from_frame(name: str, frame: pl.DataFrame) -> LocalTable:
    by_name = {column.name: column for column in frame.get_columns()}

    def read(columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
        return pl.DataFrame([by_name[column] for column in columns]).slice(start, stop - start)

    return _numbered(name, frame.columns, frame.height, read)


def from_scan(name: str, scan: pl.LazyFrame) -> LocalTable:
    columns, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    # A short table is about one row group, which each stretch of it would decode again.
    if height * len(columns) <= (1.5 if height <= chunk_rows(1) else 0.6) * MEMORY_CELLS:
        return from_frame(name, scan.collect())

    def read(columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
        return scan.select(pl.selectors.by_name(columns)).slice(start, stop - start).collect()

    return _numbered(name, columns, height, read)


def from_chunks(name: str, chunks: Iterable[pl.DataFrame]) -> LocalTable:
    """A table of at least one chunk. What outgrows memory waits on disk."""
    store = Store(chunks, MEMORY_CELLS)
    if not store.files:
        return from_frame(name, pl.concat(store.held))
    return replace(_numbered(name, store.held[0].columns, int(store.starts[-1]), store.read), starts=store.starts)


def _numbered(name: str, columns: Sequence[str], height: int, read: Read) -> LocalTable:
    if ROW in columns:
        return LocalTable(name, tuple(columns), height, read)
    return LocalTable(name, (ROW, *columns), height, _counting(read, ROW, height))


def _counting(parent: Read, counter: str, height: int) -> Read:
    def read(columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
        if counter not in columns:
            return parent(columns, start, stop)
        numbers = pl.Series(counter, np.arange(start + 1, min(stop, height) + 1))
        others = [name for name in columns if name != counter]
        return pick(parent(others, start, stop).hstack([numbers]), columns) if others else numbers.to_frame()

    return read


class _Runs(Struct, frozen=True):
    """A table with each series in one run of rows, which is empty for some."""

    table: LocalTable
    names: pl.Series
    # Where each run starts, and the last one ends.
    starts: np.ndarray

    def read(self, first: int, end: int) -> pl.DataFrame:
        first, end = (int(self.starts[min(at, len(self.names))]) for at in (first, end))
        return self.table.read(self.table.columns, first, end)


def _in_runs(table: LocalTable, leading: pl.Series, may_sort: bool) -> _Runs | None:
    """With the leading series first. None if that takes sorting, and the table is too large to sort."""
    runs: list[pl.DataFrame] = []
    spans = table._spans_of(_series_rows())
    for chunk in map_in_order(lambda span: table.read([SERIES], *span)[SERIES].rle().struct.unnest(), spans):
        runs.append(chunk)
        if chunk["value"].n_unique() < chunk.height:
            break
    else:
        names, codes = _code_after(leading, pl.concat(runs)["value"])
        if (np.diff(codes) >= 0).all():
            ends = np.cumsum(np.append(0, pl.concat(runs)["len"].to_numpy()), dtype=np.int64)
            return _Runs(table, names, ends[np.searchsorted(codes, np.arange(len(names) + 1))])
    if not may_sort and table.height * len(table.columns) > MEMORY_CELLS:
        return None
    frame = table.collect(table.columns)
    names, codes = _code_after(leading, frame[SERIES])
    frame, starts = sort_by_codes(frame, codes, len(names))
    return _Runs(from_frame(table.name, frame), names, starts)


def _code_after(leading: pl.Series, series: pl.Series) -> tuple[pl.Series, np.ndarray]:
    names = pl.concat([leading, series.unique(maintain_order=True).alias(SERIES)]).unique(maintain_order=True)
    return names, series_codes(names.to_frame(), series.to_frame(SERIES))[1]


def _series_chunks(
    table: LocalTable, history: LocalTable | None, work: SeriesWork, may_sort: bool = False
) -> Iterator[pl.DataFrame]:
    """Tables that list their series one after another are read in stretches, and never held."""
    if SERIES not in table.columns:
        yield work(table.collect(table.columns), history.collect(history.columns) if history else None)
        return
    table, history = table.cache([SERIES]), history.cache([SERIES]) if history else None
    nothing = pl.Series(SERIES, dtype=pl.Categorical)
    past = _in_runs(history, nothing, may_sort) if history else None
    rows = None if history and not past else _in_runs(table, past.names if past else nothing, may_sort)
    if rows is None:
        cells = sum(each.height * len(each.columns) for each in (table, history) if each)
        count = 1 + 2 * cells // MEMORY_CELLS
        pasts = history._partition_by_series(count) if history else [None] * count
        for share, its_past in zip(table._partition_by_series(count), pasts, strict=True):
            yield from _series_chunks(share, its_past, work, may_sort=True) if share.height else ()
        return
    load = rows.starts + (np.pad(past.starts, (0, len(rows.names) - len(past.names)), "edge") if past else 0)
    cuts = np.unique(np.searchsorted(load, [*range(0, load[-1], _series_rows()), load[-1]])).tolist()
    spans = [(first, end) for first, end in pairwise(cuts) if rows.starts[first] < rows.starts[end]]
    yield from map_in_order(lambda span: work(rows.read(*span), past.read(*span) if past else None), spans)
