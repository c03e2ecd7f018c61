"""Every option, declared once for the command line, Python and reporter.toml."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import msgspec

from reporter.errors import InputError, suggest

Task = Literal["regression", "forecast", "binary", "multiclass"]
Audience = Literal["review", "executive"]
Format = Literal["json", "html", "pdf"]
FORMATS: tuple[Format, ...] = ("json", "html", "pdf")


def _option(group: str, placeholder: str, description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description, extra={"group": group, "placeholder": placeholder})


def _column(description: str, placeholder: str = "COLUMN") -> msgspec.Meta:
    return _option("Columns", placeholder, description)


Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Steps = Annotated[int, msgspec.Meta(ge=1)]


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means not given, so that a lower layer of settings, or detection, decides."""

    tracking_uri: Annotated[str | None, _option("Where", "URI", "MLflow store (default: MLflow's own settings)")] = None
    config: Annotated[str | None, _option("Where", "FILE", "settings file (default: ./reporter.toml)")] = None
    out: Annotated[str | None, _option("Where", "DIR", "folder that receives the report's files")] = None
    no_log: Annotated[bool | None, _option("Where", "", "write nothing to MLflow")] = None

    task: Annotated[Task | None, _option("Task", "", "kind of prediction (default: detected)")] = None

    actual: Annotated[str | None, _column("what really happened")] = None
    predicted: Annotated[tuple[str, ...] | None, _column("the prediction; repeat it to compare models")] = None
    score: Annotated[tuple[str, ...] | None, _column("ranks the positive class; repeat it to compare models")] = None
    proba: Annotated[dict[str, str] | None, _column("a class's probability; repeats", "LABEL=COLUMN")] = None
    weight: Annotated[str | None, _column("row weights; never guessed")] = None
    id: Annotated[str | None, _column("names each row, and joins tables")] = None
    series: Annotated[str | None, _column("the series, or any cluster of rows that depend on each other")] = None
    time: Annotated[str | None, _column("orders the rows")] = None
    cutoff: Annotated[str | None, _column("the last time known when each forecast was made")] = None
    benchmark: Annotated[str | None, _column("another prediction to measure skill against")] = None
    slice: Annotated[tuple[str, ...] | None, _column("groups to report on; numbers are binned; repeats")] = None
    split: Annotated[str | None, _column("marks rows as train or test")] = None
    fold: Annotated[str | None, _column("the cross-validation fold")] = None
    quantile: Annotated[
        dict[str, str] | None, _column("a predicted quantile; 0.1 and 0.9 make an 80% interval; repeats", "Q=COLUMN")
    ] = None

    history: Annotated[str | None, _option("More data", "SOURCE", "training actuals, for MASE's scale")] = None
    actuals: Annotated[str | None, _option("More data", "SOURCE", "actuals, joined by id, or series and time")] = None
    against: Annotated[str | None, _option("More data", "SOURCE", "the champion to compare with")] = None
    artifact: Annotated[
        str | None, _option("More data", "PATH", "the table among the run's artifacts (default: searched for)")
    ] = None
    child_runs: Annotated[bool | None, _option("More data", "", "gather folds from the run's child runs")] = None
    predict_on: Annotated[
        str | None, _option("More data", "DATA", "load the model, which runs its code, and score this table")
    ] = None

    sheet: Annotated[str | None, _option("Reading", "NAME", "the worksheet of an Excel file")] = None
    encoding: Annotated[
        str | None, _option("Reading", "NAME", "of a text file with no byte-order mark (default: utf-8)")
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, _option("Reading", "", "decimal mark, where 1,234 could be read both ways")
    ] = None
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, _option("Reading", "", "where 01/02/2024 could be read both ways")
    ] = None

    positive: Annotated[str | None, _option("Meaning", "LABEL", "the positive class")] = None
    threshold: Annotated[float | None, _option("Meaning", "X", "positive when score >= X")] = None
    season: Annotated[Steps | None, _option("Meaning", "M", "steps in a season (default: 1)")] = None
    features: Annotated[Count | None, _option("Meaning", "K", "number of features, for adjusted R²")] = None
    huber_delta: Annotated[Positive | None, _option("Meaning", "X", "where the Huber loss turns linear")] = None
    loss: Annotated[str | None, _option("Meaning", "NAME", "the training loss (default: the run's parameters)")] = None
    primary: Annotated[str | None, _option("Meaning", "METRIC", "the metric the model is judged by")] = None
    unit: Annotated[str | None, _option("Meaning", "TEXT", "unit of the actuals, such as 'thousand USD'")] = None

    format: Annotated[
        tuple[Format, ...] | None, _option("Output", "LIST", "any of json,html,pdf (default: all; json always)")
    ] = None
    audience: Annotated[Audience | None, _option("Output", "", "who reads the documents (default: review)")] = None
    lang: Annotated[str | None, _option("Output", "en|vi", "language of the documents (default: en)")] = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Options from values as people write them in a call, a flag or a settings file."""
        values = {}
        for field in msgspec.structs.fields(cls):
            if given.get(field.name) is None:
                continue
            try:
                values[field.name] = msgspec.convert(_shaped(field.name, given[field.name]), field.type, strict=False)
            except (msgspec.ValidationError, TypeError) as error:
                raise InputError(f"{flag(field.name)} cannot be {given[field.name]!r}: {error}.") from None
        for name in given.keys() - set(cls.__struct_fields__):
            raise InputError(f"There is no option '{name}'.{suggest(name, cls.__struct_fields__)}")
        return cls(**values)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}

    def over(self, lower: "Options") -> "Options":
        """These options, with the gaps filled from a layer of lower precedence."""
        return msgspec.structs.replace(lower, **self.given())


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _shaped(name: str, value: Any) -> Any:
    """One value where several may stand, LABEL=COLUMN pairs, paths, NumPy numbers and labels of any type."""
    if name in ("proba", "quantile"):
        pairs = value.items() if isinstance(value, Mapping) else (_pair(name, text) for text in _several(value))
        return {str(key): str(column) for key, column in pairs}
    if name == "format":
        return [part.strip().lower() for text in _several(value) for part in text.split(",")]
    if name in ("predicted", "score", "slice"):
        return _several(value)
    if name == "positive" or isinstance(value, os.PathLike):
        return str(value)
    return value.item() if getattr(value, "shape", None) == () else value


def _several(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(each) for each in value]


def _pair(name: str, text: str) -> tuple[str, str]:
    key, equals, column = text.partition("=")
    if not equals:
        raise InputError(f"{flag(name)} takes a pair joined by '=', not '{text}'.")
    return key, column
