"""The first pass: means to centre on, and a sample from which to choose bins."""

from functools import partial

import numpy as np
from msgspec import Struct, field

from reporter.dataset import Array, Batch, Dataset, Floats, SimpleForecast
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.blocks import Blocks, scramble
from reporter.metrics.core.merge import Constant, Extent
from reporter.metrics.core.terms import Centre, EvalContext, View
from reporter.metrics.estimation.level import Level
from reporter.metrics.estimation.request import scan

SAMPLE_ROWS = 50_000
# A sample of many classes' or models' values has fewer rows.
_SAMPLE_VALUES = 2_000_000
_FEWEST_CHANGES = 8


class Totals(Struct):
    """Of one quantity over some rows."""

    weight: float
    signed: float
    absolute: float
    extent: Extent

    @classmethod
    def of(cls, rows: NumericRows, values: Array, absolute: Array) -> "Totals":
        return cls(rows.total(), rows.total(values), rows.total(absolute), Extent.of(values))

    @property
    def mean(self) -> float:
        # Clipping makes the mean of equal values exact, and so their variance zero.
        return self.extent.clip(self.signed / self.weight)

    @property
    def mean_absolute(self) -> float:
        return self.absolute / self.weight


class Moments(Struct):
    actual: Totals
    predicted: Totals
    error: Totals

    @classmethod
    def of(cls, rows: NumericRows) -> "Moments":
        return cls(
            Totals.of(rows, rows.actual, rows.absolute_actual),
            Totals.of(rows, rows.predicted, rows.absolute_predicted),
            Totals.of(rows, rows.error, rows.absolute_error),
        )

    @property
    def centre(self) -> Centre:
        return Centre(self.actual.mean, self.predicted.mean, self.error.mean)


class Sample(Struct, frozen=True):
    """Values of the same randomly chosen rows."""

    parts: list[Array]

    @classmethod
    def of(cls, values: Array | None, chosen: Array) -> "Sample | None":
        return None if values is None else cls([values[chosen]])

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.parts + other.parts)

    @property
    def values(self) -> Floats:
        return np.concatenate(self.parts)


def distinct(sample: Sample | None) -> Floats | None:
    return None if sample is None else np.unique(sample.values)


class FirstPass(Struct):
    actual: Sample
    weight: Sample | None
    time: Sample | None
    cutoff: Sample | None
    horizon: Sample | None
    fractional_weights: int
    horizons: Extent | None
    times: Extent | None
    same_actual: Constant
    # By model: its probabilities or scores where it has them, else its predictions.
    same_output: dict[int, Constant]

    # Of amounts, by model.
    predicted: dict[int, Sample] = {}
    moments: dict[int, Moments] = {}
    # The weight of the rows that have a benchmark, and the sum of its absolute errors.
    benchmark_weight: float = 0
    benchmark_error: float = 0
    # The rows that each simple forecast has a value for.
    forecastable: dict[SimpleForecast, int] = {}
    zero_actuals: int = 0
    # Of a forecast: how many more actuals lie below the mean of their series than above it.
    below_series_mean: int = 0
    # With a history: how many changes over a season the rows hold, their sum, and what the history would have it be.
    changes: int = 0
    change: float = 0
    usual_change: float = 0
    level: Level = field(default_factory=Level)

    # Of classes. The scores are by model and class.
    scores: dict[tuple[int, int], Sample] = {}
    class_weights: Array | None = None
    class_rows: Array | None = None

    @property
    def benchmark_mae(self) -> float | None:
        return self.benchmark_error / self.benchmark_weight if self.benchmark_weight else None

    def level_reach(self, season: int, steps: float | None) -> float:
        # Only amounts have a level that errors can be in proportion to.
        return self.level.reach(season, steps) if self.level.rows and self.moments[0].actual.extent.low >= 0 else 1

    @property
    def change_to_history(self) -> float | None:
        return self.change / self.usual_change if self.changes >= _FEWEST_CHANGES and self.change else None


def run_first_pass(dataset: Dataset, view_type: type[View]) -> FirstPass:
    reading = dataset.reading
    wanted = min(SAMPLE_ROWS, _SAMPLE_VALUES // (len(dataset.models) * max(len(reading.labels), 2)))
    context = EvalContext(reading, view_type, Blocks("rows", 1, reading.rows))
    return scan(dataset, partial(_summarise, context, min(max(wanted, 1000) / reading.rows, 1)))


def _summarise(context: EvalContext, rate: float, batch: Batch) -> FirstPass:
    chosen = np.flatnonzero(scramble(batch.row, salt=1) <= int(rate * 2**53) * 2**11 - 1)
    found = FirstPass(
        actual=Sample([batch.actual[chosen]]),
        weight=Sample.of(batch.weight, chosen),
        time=Sample.of(batch.time, chosen),
        cutoff=Sample.of(batch.cutoff, chosen),
        horizon=Sample.of(batch.horizon, chosen),
        fractional_weights=0 if batch.weight is None else int(np.count_nonzero(batch.weight != np.rint(batch.weight))),
        horizons=None if batch.horizon is None else Extent.of(batch.horizon),
        times=None if batch.time is None else Extent.of(batch.time),
        same_actual=Constant.of(batch.actual),
        same_output={
            model: Constant.of(next(part for part in (each.proba, each.score, each.predicted) if part is not None))
            for model, each in enumerate(batch.predictions)
        },
    )
    (_add_classes if context.classifies else _add_amounts)(found, context, batch, chosen)
    return found


def _add_amounts(found: FirstPass, context: EvalContext, batch: Batch, chosen: Array) -> None:
    for model, prediction in enumerate(batch.predictions):
        rows = NumericRows(context, batch, prediction)
        found.moments[model], found.predicted[model] = Moments.of(rows), Sample([rows.predicted[chosen]])
    if batch.benchmark is not None:
        found.benchmark_weight, found.benchmark_error = rows.total(rows.has_benchmark), rows.total(rows.benchmark_error)
    found.zero_actuals = int(np.count_nonzero(batch.actual == 0))
    found.forecastable = {key: int(np.isfinite(each).sum()) for key, each in batch.simple_forecasts.items()}
    if batch.absolute_scale is not None:
        means = np.bincount(rows.series, batch.actual) / np.bincount(rows.series)
        found.below_series_mean = int(np.sign(means[rows.series] - batch.actual).sum())
        if batch.simple_forecasts:
            found.level = Level.of(rows)
        if context.reading.scale_from == "history":
            known, change = rows.seasonal_change()
            found.changes, found.change = int(known.sum()), rows.total(change * known)
            found.usual_change = rows.total(np.where(known, batch.absolute_scale, 0))


def _add_classes(found: FirstPass, context: EvalContext, batch: Batch, chosen: Array) -> None:
    classes = len(context.reading.labels)
    found.class_weights = np.bincount(batch.actual, batch.weight, classes)
    found.class_rows = np.bincount(batch.actual, minlength=classes)
    for model, prediction in enumerate(batch.predictions):
        if prediction.score is not None or prediction.proba is not None:
            sampled = context.view(batch, prediction, chosen)
            found.scores.update({(model, label): Sample([sampled.score_of(label)]) for label in range(classes)})
