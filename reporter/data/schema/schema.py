"""Which column plays which part: as the user says, else as was stored, else as the names say."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import polars as pl

from reporter.data import column_names as names
from reporter.data.engine.header_names import twin
from reporter.data.engine.table import is_own
from reporter.data.io.files import Opened
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.splits import marks_split
from reporter.data.parse.values import format_flag, listed
from reporter.data.schema.heuristics import lies_between
from reporter.errors import InputError, suggest
from reporter.options import Options, flag

SINGLE_ROLES = ("actual", "weight", "id", "series", "time", "cutoff", "benchmark", "split", "fold")
_MODEL_ROLES = ("predicted", "score", "proba", "quantile")


class ColumnsNotFoundError(InputError):
    """The table lacks actuals or predictions, as opposed to holding several readings of them."""


@dataclass
class ModelColumns:
    """The columns of one model."""

    predicted: str | None = None
    score: str | None = None
    # Label, as written, to column.
    proba: dict[str, str] = field(default_factory=dict)
    quantiles: dict[float, str] = field(default_factory=dict)
    # Whether further columns that look like scores may be taken to belong to this model.
    open: bool = False
    # The score or probabilities were found by name, not chosen.
    detected: bool = False

    def numbers(self) -> list[str]:
        return [*filter(None, [self.score]), *self.proba.values(), *self.quantiles.values()]


@dataclass
class Roles:
    opened: Opened
    options: Options
    # A role of SINGLE_ROLES to its column.
    columns: dict[str, str] = field(default_factory=dict)
    outputs: list[ModelColumns] = field(default_factory=list)
    layout: str | None = None
    interval_assumed: bool = False
    # Other models' columns, and other readings of this one.
    results: set[str] = field(default_factory=set)
    # What was stored with the table and still holds.
    stored: Options = field(default_factory=Options)

    @property
    def name(self) -> str:
        return self.opened.table.name

    @property
    def sample(self) -> pl.DataFrame:
        return self.opened.sample

    def chosen(self, role: str) -> bool:
        return bool(getattr(self.options, role))

    def taken(self) -> set[str]:
        models = (name for output in self.outputs for name in (output.predicted, *output.numbers()) if name)
        return {*self.columns.values(), *models}

    def free(self) -> list[str]:
        taken = self.taken()
        return [name for name in self.sample.columns if name not in taken and not is_own(name)]

    def find(self, name: str, role: str) -> str:
        """The column the user means, whatever its case or spacing."""
        if found := match(name, self.sample.columns):
            return found
        present = [column for column in self.sample.columns if not is_own(column)]
        raise InputError(
            f"{flag(role)} names the column '{name}', which {self.name} does not have.{suggest(name, present)} "
            f"Its columns are {listed(present, 20)}."
        )

    def named_like(self, usual: Sequence[str]) -> list[str]:
        """Free columns with one of these names, the most telling first."""
        found = [name for name in self.free() if names.squashed(name) in usual]
        return sorted(found, key=lambda name: usual.index(names.squashed(name)))

    def different(self, columns: Sequence[str]) -> list[str]:
        """Copies of a column are one reading."""
        kept: list[str] = []
        for name in dict.fromkeys(columns):
            if len(kept) > 60 or not any(self.sample[name].equals(self.sample[other]) for other in kept):
                kept.append(name)
        return kept

    def refuse_twins(self) -> None:
        for name in sorted(self.taken()):
            if twin(name) in self.sample.columns and not self.sample[name].equals(self.sample[twin(name)]):
                raise InputError(f"Two different columns of {self.name} are called '{name}'. Rename one.")


def match(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    alike = [column for column in columns if names.squashed(column) == names.squashed(name) and not is_own(column)]
    return alike[0] if len(alike) == 1 else None


def inherited(options: Options, stored: Options) -> Options:
    """The stored options, without those stored for columns that the user replaces."""
    stale = set() if options.threshold is None else {"threshold"}
    if options.predicted and options.predicted != stored.predicted:
        stale |= {*_MODEL_ROLES, "threshold"}
    if options.score or options.proba:
        theirs = {*(stored.score or ()), *(stored.proba or {}).values()}
        same_model = {*(options.score or ()), *(options.proba or {}).values()} <= theirs
        stale |= {"score", "proba"} | (set() if same_model or not theirs else {"predicted", "threshold"})
    if options.actual and stored.actual and not match(options.actual, [stored.actual]) and not options.actuals:
        stale |= {"task", "positive", "benchmark", "unit", "huber_delta"}
    if options.task in ("regression", "forecast"):
        stale |= {"score", "proba", "positive", "threshold"}
    return msgspec.structs.replace(stored, **dict.fromkeys(stale))


def applicable(options: Options, columns: Sequence[str]) -> Options:
    """For a second table: the choices of columns that it has. Weights, slices and the like come from the first."""
    absent = {"weight", "benchmark", "slice"}
    for role in (*SINGLE_ROLES, *_MODEL_ROLES):
        value = getattr(options, role) or ()
        chosen = [value] if isinstance(value, str) else value.values() if isinstance(value, dict) else value
        if not all(match(name, columns) for name in chosen):
            absent.add(role)
    return msgspec.structs.replace(options, **dict.fromkeys(absent))


def chosen_roles(opened: Opened, options: Options, *, own_actuals: bool = True) -> Roles:
    roles = Roles(opened, options)
    for role in SINGLE_ROLES:
        if roles.chosen(role) and (own_actuals or role != "actual"):
            roles.columns[role] = roles.find(getattr(options, role), role)
    return roles


def detect_keys(roles: Roles) -> None:
    """An empty name, as in --time '', switches a role's detection off. Weights are never detected."""
    sample = roles.sample
    finders = {
        "cutoff": lambda: [name for name in roles.named_like(names.CUTOFF) if _is_cutoff(roles, name)],
        "time": lambda: _times(roles),
        "series": lambda: roles.named_like(names.SERIES) if _is_ordered(roles) else [],
        "split": lambda: [name for name in roles.named_like(names.SPLIT) if marks_split(sample[name])],
        "fold": lambda: [name for name in roles.named_like(names.FOLD) if 1 < sample[name].n_unique() <= 200],
        "id": lambda: roles.named_like(names.ID) or _identifiers(roles),
    }
    for role, finder in finders.items():
        if getattr(roles.options, role) is None and (found := [name for name in finder() if _may_be_key(sample[name])]):
            roles.columns[role] = found[0]
    if "time" not in roles.columns and not roles.chosen("cutoff"):
        roles.columns.pop("cutoff", None)


def _may_be_key(values: pl.Series) -> bool:
    return values.count() > 0 and not values.dtype.is_nested()


def _is_ordered(roles: Roles) -> bool:
    return "time" in roles.columns or roles.options.task == "forecast" or bool(roles.options.history)


def _is_cutoff(roles: Roles, name: str) -> bool:
    """A numeric `cutoff` is as often a classifier's threshold."""
    return holds_dates(roles.sample[name]) or roles.chosen("time") or bool(roles.named_like(("ds",)))


def _times(roles: Roles) -> list[str]:
    options, sample = roles.options, roles.sample
    expected = options.task == "forecast" or bool(options.history or options.season or options.cutoff)
    usual = [
        name
        for name in roles.named_like(names.TIME + names.STEP)
        if holds_dates(sample[name])
        or (numeric_share(sample[name]) > 0.5 and (expected or names.squashed(name) == "ds" or _in_panel(roles, name)))
    ]
    if usual:
        return usual
    likely = roles.free() if expected else [name for name in roles.free() if names.is_about_time(name)]
    dates = [name for name in likely if holds_dates(sample[name])]
    if len(dates) > 1 and expected:
        choices = " or ".join(format_flag("--time", name) for name in dates[:5])
        raise InputError(f"Several columns of {roles.name} could order the forecasts. Choose one: {choices}.")
    if expected and not dates:
        return _calendar_time(roles)
    return dates if len(dates) == 1 else []


def _calendar_time(roles: Roles) -> list[str]:
    """A year dates a row. A month or week may come round again, so it can only confirm the rows' own order."""
    sample = roles.sample
    parts = [name for unit in names.CALENDAR for name in roles.free() if names.calendar_unit(name) == unit]
    parts = [name for name in parts if numeric_share(sample[name]) > 0.5 and sample[name].n_unique() > 1]
    if not parts or (len(parts) == 1 and lies_between(sample[parts[0]], 1_000, float("inf"))):
        return parts
    series = [roles.columns["series"]] if "series" in roles.columns else roles.named_like(names.SERIES)[:1]
    rows = pl.DataFrame([*(loose_numbers(sample[name]).alias(name) for name in parts), *sample.select(series)])
    rises = pl.struct(parts).rank("dense").cast(pl.Int64).diff() > 0
    if rows.drop_nulls().select((rises.over(series) if series else rises).all()).item():
        return []
    if len(parts) == 1 and _goes_round(roles, rows[parts[0]]):
        return []
    choices = " or ".join(format_flag("--time", name) for name in parts)
    raise InputError(
        f"The rows of {roles.name} are not in the order of {listed(parts)}, or repeat it. Say {choices}, with "
        "--series COLUMN if there are several series; or --time '' if the rows are in order as they stand."
    )


def _goes_round(roles: Roles, numbers: pl.Series) -> bool:
    """As one series' months do. Where another column changes at each new round, that column names several series."""
    steps = numbers.diff()
    anew = steps < 0
    if not ((steps == 1) | (anew & (numbers == numbers.min()) & (numbers.shift() == numbers.max()))).all():
        return False
    others = (roles.sample[name] for name in roles.free() if name != numbers.name)
    return not any((each.ne_missing(each.shift()) == anew).all() for each in others if _may_be_key(each))


def _in_panel(roles: Roles, name: str) -> bool:
    return names.squashed(name) in ("timestamp", "date") and bool(
        roles.chosen("series") or roles.named_like(names.SERIES)
    )


def _identifiers(roles: Roles) -> list[str]:
    likely = [name for name in roles.free() if names.words(name)[-1:] == ("id",)]
    return [name for name in likely if roles.sample[name].n_unique() == roles.sample.height]
