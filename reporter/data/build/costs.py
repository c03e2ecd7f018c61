"""Gives a dataset the costs of its mistakes, from numbers or columns."""

from functools import partial

import polars as pl
from msgspec.structs import replace

from reporter.data.build.batches import TableDataset
from reporter.data.engine.table import ROW, internal_column
from reporter.data.parse.costs import CostReader
from reporter.data.parse.numbers import NumberReader
from reporter.data.parse.values import format_list
from reporter.data.schema.schema import TableSchema, find_column, match_column
from reporter.errors import ChoiceError, InputError
from reporter.options import AMOUNT_COSTS, CLASS_COSTS, COSTS, Options, flag
from reporter.record.data_summary import DataSummary


def add_costs(dataset: TableDataset, main: TableSchema) -> None:
    """A column may also have come with the actuals."""
    names = _stated(main.options, dataset.reading)
    if not names:
        return
    table, columns, places = dataset.table, {}, {}
    sources = [getattr(main.options, name) for name in names]
    for at, (name, source) in enumerate(zip(names, sources, strict=True)):
        if isinstance(source, str):
            column = match_column(source, table.columns) or find_column(main.opened, source, name)
            read = main.decimal_marks().including(table.sample([column])).reader(column)
            sources[at] = typed = internal_column(name)
            table = table.derive([ROW, column], [typed], partial(_numbers, read, column, typed)).cache([typed])
            columns[name], places[typed] = [column], read.place
    reader = CostReader(tuple(sources), places)
    dataset.table, dataset.batcher = table, replace(dataset.batcher, costs=reader)
    dataset.reading = replace(dataset.reading, columns=dataset.reading.columns | columns)
    if dataset.training and not columns:
        dataset.training.batcher = replace(dataset.training.batcher, costs=reader)


def _numbers(read: NumberReader, column: str, typed: str, chunk: pl.DataFrame) -> pl.DataFrame:
    return read(chunk[column], chunk[ROW]).alias(typed).to_frame()


def _stated(options: Options, reading: DataSummary) -> tuple[str, ...]:
    """The pair of options that holds the costs, if any does."""
    given = [name for name in COSTS if getattr(options, name) not in (None, "")]
    own = {"binary": CLASS_COSTS, "multiclass": ()}.get(reading.task, AMOUNT_COSTS)
    of_decisions = [name for name in given if name in CLASS_COSTS] + (["capacity"] if options.capacity else [])
    if reading.task == "multiclass" and (wishes := given or of_decisions):
        raise InputError(
            f"{flag(wishes[0])} cannot serve a multiclass task, and the classes are {format_list(reading.labels)}. "
            "Leave it out, or report on one class against the rest."
        )
    if own == AMOUNT_COSTS and of_decisions:
        raise InputError(
            f"{flag(of_decisions[0])} is for a binary task, and this is a {reading.task}. "
            "Leave it out; the costs of amounts are --cost-over and --cost-under."
        )
    if foreign := [name for name in given if name not in own]:
        raise InputError(
            f"{flag(foreign[0])} is for amounts, and this task is binary. Give --cost-miss and --cost-false-alarm."
        )
    if of_decisions and reading.positive is None:
        raise ChoiceError(
            f"{flag(of_decisions[0])} needs to know which class is flagged.",
            ({"positive": label} for label in reading.labels),
        )
    if len(given) == 1:
        (other,) = set(own) - set(given)
        raise InputError(f"{flag(given[0])} needs {flag(other)} too. Give it a number, which may be 0, or a column.")
    if given and all(getattr(options, name) == 0 for name in given):
        raise InputError(f"{flag(given[0])} and {flag(given[1])} are both 0, so no mistake would count. Raise one.")
    return own if given else ()
