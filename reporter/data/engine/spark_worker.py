"""What runs on Spark's executors: Arrow batches become chunks, which go through the same code as local ones."""

import base64
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import polars as pl
import pyarrow as pa
from msgspec import Struct
from pyspark import TaskContext

from reporter.data.engine.table import SERIES, Merge, SeriesWork, Work, chunk_rows, internal_column, pick
from reporter.errors import InputError

IS_HISTORY = internal_column("is history")
REFUSAL = "reporter-refusal:"
SUMMARY_SCHEMA = "place long, summary binary"


class Step(Struct, frozen=True):
    """A Table.derive that has not run yet."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    work: Work[pl.DataFrame]


class Plan(Struct, frozen=True):
    """How to make some columns from those that Spark holds."""

    held: Sequence[str]
    steps: Sequence[Step]
    columns: Sequence[str]
    whole_series: bool

    def apply(self, chunk: pl.DataFrame) -> pl.DataFrame:
        for step in self.steps:
            chunk = chunk.with_columns(step.work(chunk))
        return pick(chunk, self.columns)

    def chunks(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pl.DataFrame]:
        waiting: list[pl.DataFrame] = []
        size = goal = chunk_rows(len(self.columns))
        rows = 0
        for batch in batches:
            waiting.append(from_arrow(batch, self.held))
            rows += batch.num_rows
            if rows >= goal:
                frame = pl.concat(waiting, rechunk=True)
                cut = _last_series_start(frame) if self.whole_series else rows
                if cut:
                    yield self.apply(frame[:cut])
                waiting, rows = [frame[cut:]], rows - cut
                goal = max(size, 2 * rows)
        if rows:
            yield self.apply(pl.concat(waiting, rechunk=True))


def _last_series_start(frame: pl.DataFrame) -> int:
    return frame.height - frame[SERIES].rle()[-1]["len"] if SERIES in frame.columns else 0


def from_arrow(data: pa.RecordBatch | pa.Table, names: Sequence[str]) -> pl.DataFrame:
    frame = pl.DataFrame(data.rename_columns(list(names)))
    return frame.cast({name: pl.Categorical for name in (SERIES, internal_column(SERIES)) if name in names})


def to_arrow(frame: pl.DataFrame) -> pa.Table:
    """In types that Spark has, under names that need no quoting."""
    plain = {pl.Categorical: pl.String, pl.Enum: pl.String, pl.Null: pl.String, pl.UInt8: pl.Int16, pl.UInt16: pl.Int32}
    columns = [values.cast(plain.get(values.dtype.base_type(), values.dtype)) for values in frame]
    renamed = pl.DataFrame({f"c{at}": values for at, values in enumerate(columns)})
    return renamed.to_arrow(compat_level=pl.CompatLevel.oldest())


@contextmanager
def _refusals_marked() -> Iterator[None]:
    """Only an error's text reaches the driver, which looks for this mark in it."""
    try:
        yield
    except InputError as error:
        content = base64.b16encode(f"{type(error).__name__} {error}".encode()).decode()
        raise RuntimeError(REFUSAL + content) from None


Task = Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]]


def make_map_task(plan: Plan, work: Work[pl.DataFrame | None], schema: pa.Schema) -> Task:
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with _refusals_marked():
            for chunk in plan.chunks(batches):
                if (result := work(chunk)) is not None:
                    yield from to_arrow(result).cast(schema).to_batches()

    return task


def on_series(work: SeriesWork, columns: Sequence[str], past_columns: Sequence[str]) -> Work[pl.DataFrame | None]:
    """For chunks in which each series' rows and history lie together."""

    def separated(chunk: pl.DataFrame) -> pl.DataFrame | None:
        rows = pick(chunk.filter(~chunk[IS_HISTORY]), columns)
        past = pick(chunk.filter(chunk[IS_HISTORY]), past_columns) if past_columns else None
        return work(rows, past) if rows.height else None

    return separated


def make_reduce_task(plan: Plan, work: Work[Any], merge: Merge[Any]) -> Task:
    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with _refusals_marked():
            results = map(work, plan.chunks(batches))
            for first in results:
                context = TaskContext.get()
                yield _pack(context.partitionId() if context else 0, reduce(merge, results, first))

    return task


def make_merge_task(merge: Merge[Any], fan_in: int) -> Callable[[pa.Table], pa.Table]:
    def task(summaries: pa.Table) -> pa.Table:
        with _refusals_marked():
            place = summaries["place"][0].as_py() // fan_in
            return pa.Table.from_batches([_pack(place, merge_summaries(summaries, merge))])

    return task


def merge_summaries(summaries: pa.Table, merge: Merge[Any]) -> Any:
    # These pickles were made by this job's own tasks.
    return reduce(merge, (pickle.loads(each.as_buffer()) for each in summaries.sort_by("place")["summary"]))


def _pack(place: int, summary: Any) -> pa.RecordBatch:
    return pa.record_batch({"place": [place], "summary": pa.array([pickle.dumps(summary)], pa.binary())})
