"""Every option, declared once for the command line, Python and reporter.toml.

After a change, `python docs/generate.py` rewrites the manual's table and the typed keywords of the Python calls.
"""

import operator
import os
from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec
from msgspec.structs import replace

from reporter.errors import InputError, suggest

Task = Literal["regression", "forecast", "binary", "multiclass", "multioutput", "multilabel"]
SEVERAL_TARGETS: tuple[Task, ...] = ("multioutput", "multilabel")
Audience = Literal["review", "executive"]
Format = Literal["json", "html", "pdf"]
FORMATS: tuple[Format, ...] = ("json", "html", "pdf")


class Option(msgspec.Struct, frozen=True):
    """An option's declaration. The defaults suit one that changes the numbers."""

    # A heading in --help, and nothing more.
    group: str
    placeholder: str
    description: str
    # It can change a gate's outcome, so sign-off holds a report to the policy's value.
    decisive: bool = True
    # `log_predictions` keeps it with the rows. A file from a run must not say where to read or write.
    stored: bool = True
    # It goes into the record. Where things are neither belongs in a shared document nor changes what it says.
    recorded: bool = True
    # It names a table: a path relative to reporter.toml, a source in MLflow, or in Python a frame.
    table: bool = False
    # It is a class's label, which Python and TOML may give as a number or a truth value.
    label: bool = False
    # The type of a given value, filled in from the field.
    kind: Any = None

    @property
    def repeats(self) -> bool:
        return any(get_origin(kind) in (tuple, dict) for kind in (self.kind, *get_args(self.kind)))

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()


def _column(description: str, placeholder: str = "COLUMN") -> Option:
    return Option("Columns", placeholder, description)


def _cost(mistake: str) -> Option:
    return Option("Costs", "X|COLUMN", f"cost of {mistake}")


def _location(group: str, placeholder: str, description: str, *, table: bool = False) -> Option:
    return Option(group, placeholder, description, decisive=False, stored=False, recorded=False, table=table)


def _table(placeholder: str, description: str) -> Option:
    return _location("More data", placeholder, description, table=True)


def _output(placeholder: str, description: str) -> Option:
    return Option("Output", placeholder, description, decisive=False, stored=False)


Positive = Annotated[float, msgspec.Meta(gt=0)]
TweediePower = Annotated[float, msgspec.Meta(gt=1, lt=2)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Fraction = Annotated[float, msgspec.Meta(gt=0, le=1)]
# A number, or the name of a column.
Cost = float | str
LARGEST_COST = 1e30
# Each pair has first the cost of a prediction that is too low.
CLASS_COSTS, AMOUNT_COSTS = ("cost_miss", "cost_false_alarm"), ("cost_under", "cost_over")
COSTS = (*CLASS_COSTS, *AMOUNT_COSTS)
Steps = Annotated[int, msgspec.Meta(ge=1)]
Horizon = Annotated[int, msgspec.Meta(ge=1, le=10**9)] | Literal["all"]


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means not given, so that a lower layer of settings, or detection, decides."""

    tracking_uri: Annotated[str | None, _location("Where", "URI", "MLflow store (default: MLflow's own settings)")] = (
        None
    )
    config: Annotated[str | None, _location("Where", "FILE", "settings file (default: ./reporter.toml)")] = None
    out: Annotated[str | None, _location("Where", "DIR", "folder that receives the report's files")] = None
    no_log: Annotated[bool | None, _location("Where", "", "write nothing to MLflow")] = None

    task: Annotated[Task | None, Option("Task", "", "kind of prediction (default: detected)")] = None

    actual: Annotated[
        tuple[str, ...] | str | None, _column("what really happened; repeat it, with --predicted, for several targets")
    ] = None
    predicted: Annotated[tuple[str, ...] | None, _column("the prediction; repeat it to compare models")] = None
    score: Annotated[tuple[str, ...] | None, _column("ranks the positive class; repeat it to compare models")] = None
    proba: Annotated[dict[str, str] | None, _column("a class's probability; repeats", "LABEL=COLUMN")] = None
    weight: Annotated[str | None, _column("row weights; never guessed")] = None
    id: Annotated[str | None, _column("names each row, and joins tables")] = None
    series: Annotated[
        tuple[str, ...] | str | None, _column("the series, or any cluster of rows that depend on each other; repeats")
    ] = None
    time: Annotated[str | None, _column("orders the rows")] = None
    cutoff: Annotated[str | None, _column("the last time known when each forecast was made")] = None
    benchmark: Annotated[str | None, _column("another prediction to measure skill against")] = None
    slice: Annotated[tuple[str, ...] | None, _column("groups to report on; numbers are binned; repeats")] = None
    protected: Annotated[tuple[str, ...] | None, _column("groups to assess for fairness; repeats")] = None
    grade: Annotated[str | None, _column("rating grades, in each of which predicted is tested against observed")] = None
    keep: Annotated[
        tuple[str, ...] | None,
        Option("Columns", "COLUMN", "search and store a column that looks personal; repeats", decisive=False),
    ] = None
    split: Annotated[str | None, _column("marks rows as train or test")] = None
    fold: Annotated[str | None, _column("the cross-validation fold")] = None
    model_column: Annotated[str | None, _column("names each row's model, where models are stacked")] = None
    only_model: Annotated[str | None, _column("the one to report on, of stacked models", "NAME")] = None
    quantile: Annotated[
        dict[str, str] | None, _column("a predicted quantile; 0.1 and 0.9 make an 80% interval; repeats", "Q=COLUMN")
    ] = None

    history: Annotated[str | None, _table("SOURCE", "training actuals, for MASE's scale")] = None
    actuals: Annotated[str | None, _table("SOURCE", "actuals, joined by id, or series and time")] = None
    against: Annotated[str | None, _table("SOURCE", "the champion to compare with")] = None
    reference: Annotated[str | None, _table("SOURCE", "the same model on earlier rows, to compare periods")] = None
    artifact: Annotated[
        str | None, _location("More data", "PATH", "the table among the run's artifacts (default: searched for)")
    ] = None
    child_runs: Annotated[
        bool | None, Option("More data", "", "gather folds from the run's child runs", decisive=False, stored=False)
    ] = None
    predict_on: Annotated[str | None, _table("DATA", "load the model, which runs its code, and score this table")] = (
        None
    )

    importance_budget: Annotated[
        Annotated[int, msgspec.Meta(ge=0)] | None,
        Option(
            "More data",
            "N",
            "most predictions for permutation importance (default: 50000)",
            decisive=False,
            stored=False,
        ),
    ] = None

    sheet: Annotated[str | None, Option("Reading", "NAME", "the worksheet of an Excel file")] = None
    encoding: Annotated[
        str | None, Option("Reading", "NAME", "of a text file with no byte-order mark (default: utf-8)")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Option("Reading", "", "decimal mark, where 1,234 could be read both ways")
    ] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Option("Reading", "", "where 01/02/2024 could be read both ways")
    ] = None

    positive: Annotated[str | None, Option("Meaning", "LABEL", "the positive class", label=True)] = None
    threshold: Annotated[float | None, Option("Meaning", "X", "positive when score >= X")] = None
    season: Annotated[Steps | None, Option("Meaning", "M", "steps in a season (default: the calendar's, else 1)")] = (
        None
    )
    horizon: Annotated[
        Horizon | None,
        Option("Meaning", "N|all", "each row predicted N steps ahead, or all from the history's end"),
    ] = None
    features: Annotated[Count | None, Option("Meaning", "K", "number of features, for adjusted R²")] = None
    huber_delta: Annotated[Positive | None, Option("Meaning", "X", "where the Huber loss turns linear")] = None
    tweedie_power: Annotated[
        TweediePower | None, Option("Meaning", "P", "of the Tweedie deviance (default: the run's, else 1.5)")
    ] = None
    loss: Annotated[str | None, Option("Meaning", "NAME", "the training loss (default: the run's parameters)")] = None
    primary: Annotated[
        str | None, Option("Meaning", "METRIC", "the metric the model is judged by (default: by the loss)")
    ] = None
    bands: Annotated[
        Annotated[int, msgspec.Meta(ge=2, le=50)] | None,
        Option("Meaning", "N", "test predicted against observed in N bands; 10 gives deciles"),
    ] = None
    unit: Annotated[
        str | None, Option("Meaning", "TEXT", "unit of the actuals, such as 'thousand USD'", decisive=False)
    ] = None

    cost_miss: Annotated[Cost | None, _cost("a missed positive")] = None
    cost_false_alarm: Annotated[Cost | None, _cost("a false alarm")] = None
    cost_under: Annotated[Cost | None, _cost("each unit too low")] = None
    cost_over: Annotated[Cost | None, _cost("each unit too high")] = None
    currency: Annotated[str | None, Option("Costs", "CODE", "of the costs, such as EUR")] = None
    capacity: Annotated[
        Fraction | None, Option("Costs", "SHARE", "largest share that can be flagged, such as 0.05")
    ] = None

    format: Annotated[
        tuple[Format, ...] | None, _output("LIST", "any of json,html,pdf (default: all; json always)")
    ] = None
    audience: Annotated[Audience | None, _output("", "who reads the documents (default: review)")] = None
    lang: Annotated[str | None, _output("en|vi", "language of the documents (default: en)")] = None

    def __post_init__(self) -> None:
        # One column is stored as its name, so it must be equal however it was given.
        for name in ("actual", "series"):
            if isinstance(columns := getattr(self, name), tuple) and len(columns) < 2:
                msgspec.structs.force_setattr(self, name, "".join(columns))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Options from values as people write them in a call, a flag or a settings file."""
        values = {}
        for name, option in OPTIONS.items():
            if given.get(name) is None:
                continue
            try:
                values[name] = msgspec.convert(_shaped(name, given[name]), option.kind | None, strict=False)
            except (msgspec.ValidationError, TypeError) as error:
                raise InputError(f"{flag(name)} cannot be {given[name]!r}: {error}.") from None
        for name in given.keys() - OPTIONS.keys():
            raise InputError(f"There is no option '{name}'.{suggest(name, OPTIONS)}")
        return cls(**values)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}

    @property
    def actual_columns(self) -> tuple[str, ...]:
        return self.actual if isinstance(self.actual, tuple) else (self.actual,) if self.actual else ()

    @property
    def has_several_targets(self) -> bool:
        return self.task in SEVERAL_TARGETS or len(self.actual_columns) > 1

    @property
    def has_costs(self) -> bool:
        return any(getattr(self, name) not in (None, "") for name in COSTS)

    def over(self, lower: "Options") -> "Options":
        """These options, with the gaps filled from a layer of lower precedence."""
        return replace(lower, **self.given())


def _declaration(annotation: Any) -> Option:
    optional, option = get_args(annotation)
    return replace(option, kind=reduce(operator.or_, get_args(optional)[:-1]))


OPTIONS = {field.name: _declaration(field.type) for field in msgspec.structs.fields(Options)}
DECISIVE = tuple(name for name, option in OPTIONS.items() if option.decisive)
TABLES = tuple(name for name, option in OPTIONS.items() if option.table)
NOT_STORED = frozenset(name for name, option in OPTIONS.items() if not option.stored)
NOT_RECORDED = frozenset(name for name, option in OPTIONS.items() if not option.recorded)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _shaped(name: str, value: Any) -> Any:
    """One value where several may stand, LABEL=COLUMN pairs, paths, NumPy numbers and labels of any type."""
    option = OPTIONS[name]
    if get_origin(option.kind) is dict:
        pairs = value.items() if isinstance(value, Mapping) else (_pair(name, text) for text in _several(value))
        columns: dict[str, str] = {}
        for key, column in pairs:
            if columns.setdefault(str(key), str(column)) != str(column):
                raise InputError(f"{flag(name)} gives '{key}' two columns. Keep one.")
        return columns
    if option.kind == tuple[Format, ...]:
        return [part.strip().lower() for text in _several(value) for part in text.split(",")]
    if option.repeats:
        return _several(value)
    if name in COSTS:
        return _number_or_column(name, value)
    if name == "currency":
        return _currency(str(value))
    if option.kind == Horizon and isinstance(value, str):
        return int(value) if value.isdecimal() else value.lower()
    if option.label or isinstance(value, os.PathLike):
        return str(value)
    return value.item() if getattr(value, "shape", None) == () else value


def _number_or_column(name: str, value: Any) -> Any:
    try:
        number = float(value)
    except ValueError:
        return value
    if not 0 <= number <= LARGEST_COST:
        raise InputError(f"{flag(name)} cannot be {value}. Give a cost from 0 to {LARGEST_COST:g}, or a column.")
    return number


def _currency(code: str) -> str:
    from babel.numbers import is_currency

    if code and not is_currency(code.upper()):
        raise InputError(f"--currency cannot be {code!r}. Give an ISO 4217 code, such as USD, EUR or VND.")
    return code.upper()


def _several(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(each) for each in value]


def _pair(name: str, text: str) -> tuple[str, str]:
    key, equals, column = text.partition("=")
    if not equals:
        raise InputError(f"{flag(name)} takes a pair joined by '=', not '{text}'.")
    return key, column
