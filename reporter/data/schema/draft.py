"""The working state of inference, which ends as a TableSchema and never leaves this package."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

import polars as pl

from reporter.data import column_names as names
from reporter.data.engine.header_names import twin
from reporter.data.engine.table import is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.labels import CodeReader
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
from reporter.errors import InputError
from reporter.options import COSTS, Options


@dataclass
class ModelDraft:
    """The parts of one model, as far as they are known."""

    predicted: str | None = None
    score: str | None = None
    proba: dict[str, str] = field(default_factory=dict)
    quantiles: dict[float, str] = field(default_factory=dict)
    # Whether further columns that look like scores may be taken to belong to this model.
    open: bool = False
    detected: bool = False

    def numbers(self) -> list[str]:
        return self.freeze().numbers()

    def freeze(self) -> ModelColumns:
        proba, quantiles = MappingProxyType(self.proba), MappingProxyType(self.quantiles)
        return ModelColumns(self.predicted, self.score, proba, quantiles, self.detected)


@dataclass
class Draft:
    """The columns of one table, as far as they are known."""

    opened: OpenedTable
    options: Options
    columns: dict[Role, str] = field(default_factory=dict)
    models: list[ModelDraft] = field(default_factory=list)
    layout: Framework | None = None
    interval_assumed: bool = False
    output_columns: set[str] = field(default_factory=set)
    label_readers: dict[str, CodeReader] = field(default_factory=dict)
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
        costs = (getattr(self.options, name) for name in COSTS)
        priced = (match_column(cost, self.sample.columns) for cost in costs if isinstance(cost, str))
        return {*self.columns.values(), *parts, *filter(None, priced)}

    def free(self) -> list[str]:
        taken = self.taken()
        return [name for name in self.sample.columns if name not in taken and not is_internal(name)]

    def find(self, name: str, role: Role | ModelPart) -> str:
        return find_column(self.opened, name, role)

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
        return TableSchema(
            opened=self.opened,
            number=number,
            options=self.options,
            stored=self.stored,
            target=Target(actual, benchmark, tuple(model.freeze() for model in self.models)),
            keys=MappingProxyType(keys),
            weight=weight,
            label_readers=MappingProxyType(self.label_readers),
            unused=tuple(self.free()),
            output_columns=frozenset(self.output_columns),
            layout=self.layout,
            interval_assumed=self.interval_assumed,
        )


def start_draft(opened: OpenedTable, options: Options, *, own_actuals: bool = True) -> Draft:
    """A draft with the columns that the options choose."""
    draft = Draft(opened, options)
    for role in ROLES:
        if draft.chosen(role) and (own_actuals or role != "actual"):
            draft.columns[role] = draft.find(getattr(options, role), role)
    return draft
