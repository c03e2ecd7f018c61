"""What inference found: the task, and which column of each table is what.

A table holds a target, the models that predict it, and keys. Each model has parts: a predicted class or quantity,
a score, a probability for each class, quantiles. Later steps read a part or a key only through the typed column that
casting makes of it, so they do not depend on how the table laid it out.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data.engine.table import distinct_names, internal_column, is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.labels import Classes, CodeReader
from reporter.data.parse.numbers import DecimalMarks
from reporter.data.parse.values import format_list
from reporter.errors import InputError, suggest
from reporter.options import Options, flag

TaskKind = Literal["classification", "regression", "forecast"]
Framework = Literal["PyCaret", "MLflow", "Nixtla", "Prophet", "AutoGluon", "Ludwig", "Spark"]
# Each role and each part is also the name of the option that chooses its column.
Role = Literal["actual", "weight", "id", "series", "time", "cutoff", "benchmark", "split", "fold"]
ModelPart = Literal["predicted", "score", "proba", "quantile"]
ROLES: tuple[Role, ...] = get_args(Role)
MODEL_PARTS: tuple[ModelPart, ...] = get_args(ModelPart)
# These may come with the actuals.
JOINED_ROLES: tuple[Role, ...] = ("weight", "benchmark", "split")


class ModelColumns(Struct, frozen=True):
    """The parts of one model's prediction of one target."""

    predicted: str | None
    score: str | None
    # Label, as written, to column.
    proba: Mapping[str, str]
    quantiles: Mapping[float, str]
    # The score or probabilities were found by name, not chosen.
    detected: bool
    # The score runs from 0 to 100.
    percent: bool

    def numbers(self) -> list[str]:
        """The columns that hold numbers in any task."""
        return [*filter(None, [self.score]), *self.proba.values(), *self.quantiles.values()]


class Target(Struct, frozen=True):
    """One output, and everything in the table that predicts it."""

    # None where the actuals are joined from another table.
    actual: str | None
    benchmark: str | None
    models: tuple[ModelColumns, ...]


class TableSchema(Struct, frozen=True, eq=False):
    """The columns of one table."""

    opened: OpenedTable
    # Its place among the sources, which sets its models' typed columns apart from theirs.
    number: int
    # The user's, over those stored with the table.
    options: Options
    # What was stored with the table and still holds.
    stored: Options
    target: Target
    # What names, orders or divides the rows: id, series, time, cutoff, split and fold.
    keys: Mapping[Role, str]
    # The columns that the series' key is made of.
    series_columns: tuple[str, ...]
    weight: str | None
    # In a classification, how each column of labels is coded.
    label_readers: Mapping[str, CodeReader]
    # Columns that have no role.
    unused: tuple[str, ...]
    # Other models' columns, and other readings of this one. They are no features.
    output_columns: frozenset[str]
    # Those among them that a user may expect to see evaluated.
    unused_outputs: tuple[str, ...]
    # The column of actuals or predictions that was found by its values alone.
    deduced: str | None
    layout: Framework | None
    interval_assumed: bool

    @property
    def name(self) -> str:
        return self.opened.table.name

    @property
    def sample(self) -> pl.DataFrame:
        return self.opened.sample

    def chosen(self, role: Role | ModelPart) -> bool:
        """Whether an option names the column, which was therefore not detected."""
        return bool(getattr(self.options, role))

    def columns_by_role(self) -> dict[Role, str]:
        """Every column but the models', the chosen ones first."""
        every: dict[Role, str | None] = {"actual": self.target.actual, "benchmark": self.target.benchmark}
        every |= {"weight": self.weight, **self.keys}
        return {role: name for role in (*filter(self.chosen, ROLES), *every) if (name := every.get(role))}

    def typed_name(self, column: str) -> str:
        """What a model's column is called once it is cast."""
        return internal_column(f"{self.number}:{column}")

    def decimal_marks(self) -> DecimalMarks:
        return DecimalMarks(self.sample.to_dict(), self.name, self.options.decimal, self.opened.semicolons)


class Model(Struct, frozen=True):
    """A model under its name in the report, and the table it came from."""

    name: str
    source: TableSchema
    parts: ModelColumns

    def typed_columns(self) -> list[str]:
        return [self.source.typed_name(name) for name in distinct_names([self.parts.predicted, *self.parts.numbers()])]


class Schema(Struct, frozen=True):
    """The task, and the tables and models that are evaluated together."""

    # The joined rows say the rest: how many classes they show, and whether a regression's dates move in even steps.
    task: TaskKind
    # Every class in any table. Empty for quantities.
    classes: Classes
    sources: tuple[TableSchema, ...]
    # The source that gives the weights, slices and other columns that are not a model's.
    main: TableSchema
    # The reference comes first.
    models: tuple[Model, ...]
    # The table of actuals, where they are joined from one, and the keys that join it.
    actuals: TableSchema | None
    join_keys: tuple[Role, ...]

    @property
    def task_detected(self) -> bool:
        return self.main.options.task is None

    @property
    def main_model(self) -> int:
        """The position among `models` of the main source's first model."""
        return [model.source for model in self.models].index(self.main)


def find_column(opened: OpenedTable, name: str, option: str) -> str:
    """The column that an option names, whatever its case or spacing."""
    if found := match_column(name, opened.sample.columns):
        return found
    present = [column for column in opened.sample.columns if not is_internal(column)]
    raise InputError(
        f"{flag(option)} names the column '{name}', which {opened.table.name} does not have.{suggest(name, present)} "
        f"Its columns are {format_list(present, 20)}."
    )


def match_column(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    alike = [column for column in columns if names.squash(column) == names.squash(name) and not is_internal(column)]
    return alike[0] if len(alike) == 1 else None
