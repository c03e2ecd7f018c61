"""The working state of inference, which ends as a TableSchema and never leaves this package."""

from collections.abc import Sequence
from functools import partial
from types import MappingProxyType

import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data.engine.header_names import twin
from reporter.data.engine.table import distinct_names, internal_column, is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.labels import CodeReader
from reporter.data.parse.values import Place, as_key, per_value, unwrap_values
from reporter.data.schema.schema import (
    ROLES,
    Framework,
    ModelColumns,
    ModelPart,
    Role,
    TableSchema,
    Target,
    find_column,
    match_column,
)
from reporter.dataset import KEY_SEPARATOR
from reporter.errors import InputError
from reporter.options import COSTS, Options


class ModelDraft(Struct):
    """The parts of one model, as far as they are known."""

    predicted: str | None = None
    score: str | None = None
    proba: dict[str, str] = {}
    quantiles: dict[float, str] = {}
    # Whether further columns that look like scores may be taken to belong to this model.
    open: bool = False
    detected: bool = False
    percent: bool = False

    def numbers(self) -> list[str]:
        return self.freeze().numbers()

    def freeze(self) -> ModelColumns:
        proba, quantiles = MappingProxyType(self.proba), MappingProxyType(self.quantiles)
        return ModelColumns(self.predicted, self.score, proba, quantiles, self.detected, self.percent)


class Draft(Struct):
    """The columns of one table, as far as they are known."""

    opened: OpenedTable
    options: Options
    columns: dict[Role, str] = {}
    models: list[ModelDraft] = []
    layout: Framework | None = None
    interval_assumed: bool = False
    output_columns: set[str] = set()
    # What says nothing new, and is no feature: labels in a second coding, and the terms that add up to a forecast.
    aside: set[str] = set()
    # Loosely named columns that gave way to plainly named ones.
    passed_over: set[str] = set()
    deduced: str | None = None
    series_columns: tuple[str, ...] = ()
    label_readers: dict[str, CodeReader] = {}
    stored: Options = field(default_factory=Options)

    @property
    def name(self) -> str:
        return self.opened.table.name

    @property
    def sample(self) -> pl.DataFrame:
        return self.opened.sample

    def chosen(self, role: Role | ModelPart) -> bool:
        return bool(getattr(self.options, role))

    def taken(self) -> set[str]:
        parts = (name for model in self.models for name in (model.predicted, *model.numbers()) if name)
        costs = (getattr(self.options, name) for name in (*COSTS, "grade"))
        priced = (match_column(cost, self.sample.columns) for cost in costs if isinstance(cost, str))
        return {*self.columns.values(), *self.series_columns, *self.aside, *parts, *filter(None, priced)}

    def free(self) -> list[str]:
        taken = self.taken() | self.passed_over
        return [name for name in self.sample.columns if name not in taken and not is_internal(name)]

    def find(self, name: str, role: Role | ModelPart) -> str:
        return find_column(self.opened, name, role)

    def set_series(self, columns: Sequence[str]) -> None:
        """A key of several columns becomes one more column."""
        self.series_columns = tuple(columns)
        self.columns["series"] = key = columns[0] if len(columns) == 1 else internal_column(" | ".join(columns))
        if key not in self.sample.columns:
            work = partial(_joined_key, places=[Place(self.name, name) for name in columns], key=key)
            table = self.opened.table.derive(columns, [key], work)
            self.opened = replace(self.opened, table=table, sample=self.sample.hstack(work(self.sample)))

    def named_like(self, usual: Sequence[str]) -> list[str]:
        """Free columns with one of these names, the most telling first."""
        found = [name for name in self.free() if names.squash(name) in usual]
        return sorted(found, key=lambda name: usual.index(names.squash(name)))

    def drop_copies(self, columns: Sequence[str]) -> list[str]:
        """The columns without copies of earlier ones, which are no other reading."""
        kept: list[str] = []
        for name in dict.fromkeys(columns):
            if len(kept) > 60 or not any(self.sample[name].equals(self.sample[other]) for other in kept):
                kept.append(name)
        return kept

    def refuse_twins(self) -> None:
        for name in sorted(self.taken()):
            if twin(name) in self.sample.columns and not self.sample[name].equals(self.sample[twin(name)]):
                raise InputError(f"Two different columns of {self.name} are called '{name}'. Rename one.")

    def freeze(self, number: int = 0) -> TableSchema:
        keys = dict(self.columns)
        actual, benchmark, weight = keys.pop("actual", None), keys.pop("benchmark", None), keys.pop("weight", None)
        free = replace(self, passed_over=set()).free()
        outputs = self.output_columns.union(filter(names.is_output, free), self.passed_over)
        used = [name for model in self.models for name in (model.predicted, *model.numbers()) if name]
        unused_outputs = self.drop_copies([*used, *(name for name in free if name in outputs)])
        return TableSchema(
            opened=self.opened,
            number=number,
            options=self.options,
            stored=self.stored,
            target=Target(actual, benchmark, tuple(model.freeze() for model in self.models)),
            keys=MappingProxyType(keys),
            series_columns=self.series_columns or tuple(filter(None, [keys.get("series")])),
            weight=weight,
            label_readers=MappingProxyType(self.label_readers),
            unused=tuple(free),
            output_columns=frozenset(outputs | self.aside),
            unused_outputs=tuple(name for name in unused_outputs if name not in used),
            deduced=self.deduced,
            layout=self.layout,
            interval_assumed=self.interval_assumed,
        )


def start_draft(opened: OpenedTable, options: Options, *, own_actuals: bool = True) -> Draft:
    """A draft with the columns that the options choose."""
    if len(options.actual_columns) > 1:
        raise InputError("Several --actual columns are outputs or labels, each with a --predicted or --score column.")
    draft = Draft(opened, options)
    for role in ROLES:
        if role == "series" and isinstance(options.series, tuple):
            draft.set_series(distinct_names(draft.find(name, role) for name in options.series))
        elif draft.chosen(role) and (own_actuals or role != "actual"):
            draft.columns[role] = draft.find(getattr(options, role), role)
    return draft


def _joined_key(chunk: pl.DataFrame, places: Sequence[Place], key: str) -> pl.DataFrame:
    """Missing where a part is. A bar within a part is doubled, so that different parts give different keys."""
    parts = pl.DataFrame({each.column: per_value(unwrap_values(chunk[each.column], each), as_key) for each in places})
    return parts.select(
        pl.concat_str(pl.all().str.replace_all("|", "||", literal=True), separator=KEY_SEPARATOR).alias(key)
    )
