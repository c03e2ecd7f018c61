"""A fitted model with its held-out rows, and how a user would hand some of them to the reporter."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import reporter

Task = Literal["regression", "binary", "multiclass", "forecast"]
Array = NDArray[Any]
Record = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Panel:
    """The whole of a forecast's series. The pool is its steps from `start` on, each with a row for every series."""

    values: pd.DataFrame
    start: int
    window: int
    season: int
    horizon: int

    @property
    def steps(self) -> int:
        return len(self.values) - self.start

    def pooled(self, frame: pd.DataFrame) -> Array:
        """A frame shaped like `values`, as one number for each row of the pool."""
        return frame.to_numpy()[self.start :].ravel()

    def lagged(self, steps: int) -> Array:
        return self.pooled(self.values.shift(steps))

    def moving_average(self, steps: int) -> Array:
        """The mean of the latest values that were known at the horizon."""
        return self.pooled(self.values.rolling(steps, min_periods=1).mean().shift(self.horizon))

    def rows(self, first: int, steps: int | None = None) -> Array:
        """The pool's rows in the window that begins at its step `first`."""
        width = self.values.shape[1]
        return np.arange(first * width, (first + (steps or self.window)) * width)

    def windows(self, most: int, rng: np.random.Generator) -> list[Array]:
        """The rows of windows that cover the period at most twice.

        Each starts at random within its stretch, since an even spacing can keep step with the calendar.
        """
        starts = np.arange(self.steps - self.window + 1)
        stretches = np.array_split(starts, min(most, 2 * self.steps // self.window - 1))
        return [self.rows(rng.choice(stretch)) for stretch in stretches]

    def history(self, rows: Array) -> pd.DataFrame:
        """The steps just before these rows: as many as precede the pool."""
        first = rows[0] // self.values.shape[1]
        return self.values.iloc[first : first + self.start]


@dataclass(frozen=True, kw_only=True)
class Case:
    """A model's predictions for a pool of rows that it was not fitted on.

    A prediction is a number, the positive class's probability, or a row of probabilities. Classes are numbered from 0.
    """

    name: str
    kind: str
    task: Task
    # `actual` and the features; `date`, `series` and `exposure` where the data have them.
    pool: pd.DataFrame
    model: Array
    # A model that knows less.
    weaker: Array
    test_rows: int
    # The feature whose values are the groups that faults are planted in.
    group: str | None = None
    # The training loss, where the user would state it.
    loss: str | None = None
    classes: list[str] = field(default_factory=list)
    labels_only: bool = False
    # A model that has memorised the pool's first `memorised` rows.
    overfitted: Array | None = None
    memorised: int = 0
    panel: Panel | None = None

    @property
    def actual(self) -> Array:
        return self.pool["actual"].to_numpy()

    @property
    def weight(self) -> Array:
        return self.pool["exposure"].to_numpy() if "exposure" in self.pool else np.ones(len(self.pool))

    @property
    def target(self) -> Array:
        """The actuals in the shape of a prediction."""
        return np.eye(len(self.classes))[self.actual] if self.task == "multiclass" else self.actual

    @property
    def is_numeric(self) -> bool:
        return self.task in ("regression", "forecast")

    @property
    def is_amount(self) -> bool:
        """Whether the actuals are never negative, so that a total can be off by a share."""
        return self.is_numeric and bool(self.actual.min() >= 0)

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator whose draws do not depend on which other cases and measures are run."""
        return np.random.default_rng(zlib.crc32(f"{self.name} {purpose}".encode()))

    def test_set(self) -> Array:
        """The rows that a user would report on: a forecast's last window, or else a random sample."""
        if self.panel:
            return self.panel.rows(self.panel.steps - self.panel.window)
        return np.sort(self.rng("test set").permutation(len(self.pool))[: self.test_rows])

    def constant(self) -> Array:
        """The mean of the actuals, for every row."""
        return np.broadcast_to(np.average(self.target, axis=0, weights=self.weight), self.model.shape).copy()

    def without_features(self) -> Self:
        return replace(self, pool=self.pool.filter(["actual", "date", "series", "exposure"]))

    def evaluate(self, predicted: Array, rows: Array, **options: Any) -> Record:
        """The reporter's record for these rows. An option set to None is left unstated."""
        return reporter.evaluate(self._table(predicted, rows), **self._options(rows, options)).to_dict()

    def compare(self, models: dict[str, Array], rows: Array, **options: Any) -> Record:
        tables = [self._table(predicted, rows) for predicted in models.values()]
        return reporter.compare(*tables, names=list(models), **self._options(rows, options)).to_dict()

    def _table(self, predicted: Array, rows: Array) -> pd.DataFrame:
        table, predicted = self.pool.iloc[rows].reset_index(drop=True), predicted[rows]
        if self.is_numeric:
            return table.assign(predicted=predicted)
        names = np.array(self.classes, dtype=object)
        table["actual"] = names[table["actual"]]
        if self.labels_only:
            missing = np.isnan(predicted).reshape(len(rows), -1).any(axis=1)
            return table.assign(predicted=np.where(missing, np.array(None), names[decide(predicted)]))
        if self.task == "binary":
            return table.assign(probability=predicted)
        return table.assign(**{f"p_{name}": column for name, column in zip(names, predicted.T, strict=True)})

    def _options(self, rows: Array, stated: dict[str, Any]) -> dict[str, Any]:
        options: dict[str, Any] = {"format": "json", "task": self.task, "actual": "actual", "loss": self.loss}
        roles = {"time": "date", "series": "series", "weight": "exposure"}
        options |= {role: column for role, column in roles.items() if column in self.pool}
        if self.is_numeric or self.labels_only:
            options["predicted"] = "predicted"
        elif self.task == "binary":
            options["score"] = "probability"
        else:
            options["proba"] = {name: f"p_{name}" for name in self.classes}
        if self.panel:
            history = long_table(self.panel.history(rows))
            options |= {"history": history, "season": self.panel.season, "horizon": self.panel.horizon}
        return {name: value for name, value in (options | stated).items() if value is not None}


def decide(predicted: Array) -> Array:
    """The most probable class of each row."""
    return predicted.argmax(axis=1) if predicted.ndim == 2 else (predicted >= 0.5).astype(int)


def long_table(values: pd.DataFrame) -> pd.DataFrame:
    """A row for each date and series, in order of date. A lone series is not named."""
    steps, width = values.shape
    table = pd.DataFrame({"date": values.index.repeat(width), "actual": values.to_numpy().ravel()})
    return table.assign(series=np.tile(values.columns.astype(str), steps)) if width > 1 else table


def concerns(record: Record) -> list[Record]:
    """The findings that are warnings or worse."""
    return [finding for finding in record["findings"] if finding["severity"] in ("warning", "critical")]
