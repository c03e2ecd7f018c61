"""Tables in Spark. Only a sample and summaries reach the driver."""

import base64
import hashlib
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession, Window, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from reporter.data.engine import spark_worker
from reporter.data.engine.header_names import tidy_names
from reporter.data.engine.local import LocalTable
from reporter.data.engine.spark_worker import IS_HISTORY, Plan, Step
from reporter.data.engine.table import (
    ROW,
    SERIES,
    Merge,
    Result,
    SeriesWork,
    Table,
    Work,
    distinct_names,
    pick,
    sample_size,
)
from reporter.errors import InputError, RepeatedTimeError, ServiceError

# No task or driver holds more summaries than this at once.
FAN_IN = 16
ROWS_PER_SHUFFLE_PARTITION = 4_000_000
# monotonically_increasing_id puts the partition above this many bits.
_ID_BITS = 33
# Rows are counted in stretches of up to 2 to this power.
_STRETCH_BITS = 20


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        if found := re.search(f"{spark_worker.REFUSAL}([0-9A-F]+)", str(error)):
            kind, _, message = base64.b16decode(found[1]).decode().partition(" ")
            raise (RepeatedTimeError if kind == RepeatedTimeError.__name__ else InputError)(message) from None
        lines = str(error).strip().splitlines() or [type(error).__name__]
        if isinstance(error, AnalysisException):
            raise InputError(f"Spark cannot read the table: {lines[0]}") from None
        raise ServiceError(
            f"Spark failed: {lines[-1]}\nCheck that Java 17 is installed, and mlflow-reporter on every executor."
        ) from error


class _Stored(Struct, eq=False, dict=True, weakref=True):
    """A Spark frame whose columns c0, c1 and so on have these names, and whose rows stay where they are."""

    frame: DataFrame
    names: list[str]
    # Rows in each partition.
    sizes: list[int]
    # Stays persisted for as long as this frame may be computed from it.
    parent: "_Stored | None"
    is_persisted: bool = False

    @classmethod
    def of(cls, frame: DataFrame, names: Sequence[str], *, persist: bool, parent: "_Stored | None" = None) -> "_Stored":
        stored = cls(frame.toDF(*(f"c{at}" for at in range(len(names)))), list(names), [], parent)
        if persist:
            with suppress(PySparkException):  # serverless Spark forbids it
                if not (stored.frame.storageLevel.useMemory or stored.frame.storageLevel.useDisk):
                    weakref.finalize(stored, _release, stored.frame.persist())
                stored.is_persisted = True
        stored.sizes = _sizes(stored.frame, sql.spark_partition_id())
        return stored

    def select(self, names: Sequence[str]) -> DataFrame:
        return self.frame.select(*map(self.column, names))

    def column(self, name: str) -> Any:
        return self.frame[f"c{self.names.index(name)}"]

    def with_row_numbers(self, name: str) -> "_Stored":
        """With each row's position, from 1."""
        frame = self.frame.withColumn("id", sql.monotonically_increasing_id())
        position = _rows_before(self.sizes, sql.shiftright("id", _ID_BITS)) + frame["id"] % 2**_ID_BITS
        frame = frame.withColumn(f"c{len(self.names)}", position + 1).drop("id")
        return _Stored(frame, [*self.names, name], self.sizes, self)

    def is_steady(self) -> bool:
        """Whether computing the frame again, with all its columns or none, gives the same rows in the same places."""

        def prints() -> dict[int, tuple[int, Any]]:
            placed = _hash_of_row(self.frame, sql.monotonically_increasing_id()).alias("hash")
            parts = self.frame.select(sql.spark_partition_id().alias("part"), placed).groupBy("part")
            return {part: (rows, total) for part, rows, total in parts.agg(sql.count("*"), sql.sum("hash")).collect()}

        with _plain_errors():
            first = prints()
            return [
                first.get(at, (0,))[0] for at in range(max(first, default=0) + 1)
            ] == self.sizes and first == prints()

    @cached_property
    def sample(self) -> pl.DataFrame:
        drawn = sql.pmod(sql.xxhash64(self.column(ROW)), sql.lit(sum(self.sizes))) < sample_size(len(self.names))
        with _plain_errors():
            return spark_worker.from_arrow(self.frame.where(drawn).toArrow(), self.names).sort(ROW)


def _sizes(frame: DataFrame, part: Any) -> list[int]:
    """The rows in each part, of parts numbered from 0."""
    with _plain_errors():
        counts = {row[0]: row[1] for row in frame.groupBy(part).count().collect()}
    return [counts.get(at, 0) for at in range(max(counts, default=0) + 1)]


def _rows_before(sizes: Sequence[int], part: Any) -> Any:
    # As one text, since each literal is a call to the JVM.
    offsets = sql.from_json(sql.lit(str([0, *accumulate(sizes)])), "array<long>")
    return sql.element_at(offsets, (part + 1).cast("int"))


def _release(frame: DataFrame) -> None:
    # The session may have ended first.
    with suppress(Exception):
        frame.unpersist()


class SparkTable(Table, frozen=True):
    stored: _Stored
    steps: tuple[Step, ...] = ()
    whole_series: bool = False

    def sample(self, columns: Sequence[str]) -> pl.DataFrame:
        plan = self._plan(columns)
        return plan.apply(pick(self.stored.sample, plan.held))

    def map_reduce(self, columns: Sequence[str], work: Work[Result], merge: Merge[Result]) -> Result:
        plan, places = self._plan(columns), len(self.stored.sizes)
        summaries = self.stored.select(plan.held).mapInArrow(
            spark_worker.make_reduce_task(plan, work, merge), spark_worker.SUMMARY_SCHEMA
        )
        while places > FAN_IN:
            groups = summaries.withColumn("together", sql.floor(summaries["place"] / FAN_IN)).groupBy("together")
            summaries = groups.applyInArrow(spark_worker.make_merge_task(merge, FAN_IN), spark_worker.SUMMARY_SCHEMA)
            places = -(-places // FAN_IN)
        with _plain_errors():
            return (
                spark_worker.merge_summaries(summaries.toArrow(), merge) if self.height else work(self.sample(columns))
            )

    def derive(self, inputs: Sequence[str], outputs: Sequence[str], work: Work[pl.DataFrame]) -> "SparkTable":
        return replace(self, columns=(*self.columns, *outputs), steps=(*self.steps, Step(inputs, outputs, work)))

    def where(self, column: str, value: int) -> "SparkTable":
        frame = self._frame(self.columns)
        return self._new(frame.where(frame[self.columns.index(column)] == value), self.columns)

    def join(self, other: Table, on: Sequence[str], columns: dict[str, str], how: Literal["left", "inner"]) -> Table:
        theirs = distinct_names([*on, *columns])
        left = self._frame(self.columns)
        right = self._foreign(other, theirs).toDF(*(f"r{at}" for at in range(len(theirs))))
        joined = left.join(right, [left[self.columns.index(key)] == right[theirs.index(key)] for key in on], how)
        kept = joined.select(*left.columns, *(f"r{theirs.index(name)}" for name in columns))
        return self._new(kept, [*self.columns, *columns.values()])

    def with_row_numbers(self, column: str) -> "SparkTable":
        frame = self._frame(self.columns)
        row = frame[self.columns.index(ROW)]
        # Not by a sort's partitions, which differ each time unless they are persisted.
        stretch = sql.shiftright(row, _STRETCH_BITS)
        within = sql.row_number().over(Window.partitionBy(stretch).orderBy(row))
        position = _rows_before(_sizes(frame, stretch), stretch) + within
        return self._new(frame.select("*", position), [*self.columns, column])

    def find_duplicate(self, keys: Sequence[str]) -> list[int]:
        frame = self._frame([ROW, *keys]).dropna()
        twins = frame.groupBy(*frame.columns[1:]).agg(sql.min("c0").alias("one"), sql.max("c0").alias("other"))
        with _plain_errors():
            return list(twins.where("one < other").orderBy("one").select("one", "other").first() or ())

    def count_distinct(self, column: str) -> int:
        with _plain_errors():
            return self._frame([column]).dropna().distinct().count()

    def by_series(self, history: Table | None, outputs: Sequence[str], work: SeriesWork) -> "SparkTable":
        columns, past_columns = self.columns, history.columns if history else ()
        names = distinct_names([*columns, *past_columns, IS_HISTORY])

        def marked(frame: DataFrame, own: Sequence[str], is_history: bool) -> DataFrame:
            renamed = frame.toDF(*(f"c{names.index(name)}" for name in own))
            return renamed.withColumn(f"c{len(names) - 1}", sql.lit(is_history))

        both = marked(self._frame(columns), columns, False)
        if history:
            both = both.unionByName(marked(self._foreign(history, past_columns), past_columns, True), True)
        both = both.select(*(f"c{at}" for at in range(len(names))))
        if SERIES in columns:
            rows, series = self.height + (history.height if history else 0), f"c{names.index(SERIES)}"
            count = max(len(self.stored.sizes), rows // ROWS_PER_SHUFFLE_PARTITION)
            both = both.repartition(count, series).sortWithinPartitions(series)
        else:
            both = both.repartition(1)
        example = work(self.sample(columns).clear(), None)
        plan, separated = Plan(names, (), names, whole_series=True), spark_worker.on_series(work, columns, past_columns)
        return replace(self._new(_mapped(both, plan, separated, example), example.columns), whole_series=True)

    def _plan(self, columns: Sequence[str]) -> Plan:
        needed = dict.fromkeys([*columns, *([SERIES] if self.whole_series and SERIES in self.columns else [])])
        steps: list[Step] = []
        for step in reversed(self.steps):
            if not needed.keys().isdisjoint(step.outputs):
                steps.insert(0, step)
                needed.update(dict.fromkeys(step.inputs))
        held = set(self.stored.names)
        return Plan([name for name in needed if name in held], steps, columns, self.whole_series)

    def _frame(self, columns: Sequence[str]) -> DataFrame:
        plan = self._plan(columns)
        if not plan.steps:
            return self.stored.select(columns).toDF(*(f"c{at}" for at in range(len(columns))))
        return _mapped(self.stored.select(plan.held), plan, lambda chunk: chunk, self.sample(columns))

    def _foreign(self, other: Table, columns: Sequence[str]) -> DataFrame:
        if isinstance(other, SparkTable):
            return other._frame(columns)
        assert isinstance(other, LocalTable)
        return self.stored.frame.sparkSession.createDataFrame(spark_worker.to_arrow(other.collect(columns)))

    def _new(self, frame: DataFrame, names: Sequence[str]) -> "SparkTable":
        stored = _Stored.of(frame, names, persist=True, parent=self.stored)
        return SparkTable(self.name, tuple(names), sum(stored.sizes), stored)


def _mapped(frame: DataFrame, plan: Plan, work: Work[pl.DataFrame | None], example: pl.DataFrame) -> DataFrame:
    schema = from_arrow_schema(spark_worker.to_arrow(example.clear()).schema, prefer_timestamp_ntz=True)
    return frame.mapInArrow(spark_worker.make_map_task(plan, work, to_arrow_schema(schema)), schema)


def open_spark(source: Any, name: str) -> tuple[SparkTable, Callable[[], str]]:
    is_named = isinstance(source, str | os.PathLike)
    with _plain_errors():
        frame = _read(str(source).removeprefix("spark:")) if is_named else source
        names, fields = tidy_names(frame.columns), frame.schema.fields
    frame = frame.toDF(*(f"c{at}" for at in range(len(fields))))
    frame = frame.select(*(_plain(frame[at], fields[at].dataType) for at in names))
    # A frame may be the end of a long or random computation, and is passed over several times.
    stored = _Stored.of(frame, list(names.values()), persist=not is_named)
    if not (is_named or stored.is_persisted or stored.is_steady()):
        raise InputError(
            f"This Spark cannot persist {name}, whose rows or their order change each time it is computed. "
            "Write it to a table, and give spark:TABLE."
        )
    table = SparkTable(name, (ROW, *stored.names), sum(stored.sizes), stored.with_row_numbers(ROW))
    return table, partial(_digest, stored)


def _plain(column: Any, kind: types.DataType) -> Any:
    """A dense vector as an array. Classifiers give no sparse ones."""
    if kind.simpleString() != "vector":
        return column.cast("string") if isinstance(kind, types.UserDefinedType) else column
    vector = sql.unwrap_udt(column)
    return sql.when(vector["type"] == 1, vector["values"])


def _read(location: str) -> DataFrame:
    starts_session = SparkSession.getActiveSession() is None
    if starts_session and not {"SPARK_HOME", "SPARK_REMOTE"} & os.environ.keys():
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    session = SparkSession.builder.getOrCreate()
    if starts_session and "SPARK_REMOTE" not in os.environ:
        session.sparkContext.setLogLevel("OFF")
    return session.read.parquet(location) if "/" in location and "`" not in location else session.table(location)


def _digest(stored: _Stored) -> str:
    """From the sum of the rows' hashes, so that it does not depend on how they are partitioned."""
    with _plain_errors():
        total = stored.frame.select(sql.sum(_hash_of_row(stored.frame))).collect()[0][0]
    return hashlib.sha256(f"{stored.names} {sum(stored.sizes)} {total}".encode()).hexdigest()


def _hash_of_row(frame: DataFrame, *more: Any) -> Any:
    cells = [
        sql.to_json(each.name) if "map<" in each.dataType.simpleString() else frame[each.name] for each in frame.schema
    ]
    return sql.xxhash64(*cells, *(cell.isNull() for cell in cells), *more).cast("decimal(38,0)")
