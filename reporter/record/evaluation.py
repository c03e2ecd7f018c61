"""The numbers: what `metrics` makes of a dataset."""

from typing import Literal

import msgspec

from reporter.record.bands import Bands
from reporter.record.charts import Charts, Curve
from reporter.record.decision import BestThreshold, Costs, Thresholds
from reporter.record.diagnostics import Diagnostics
from reporter.record.fairness import Fairness
from reporter.record.levels import Level, Omission
from reporter.record.measure import Difference, Measures, MetricInfo, Part
from reporter.record.reference import Periods, Reference
from reporter.record.skill import BaselineKind, Skill
from reporter.record.targets import ByTarget, Target


class Group(Part, kw_only=True):
    rows: int
    metrics: Measures


class Confusion(Part, kw_only=True):
    labels: list[str]
    # Row: actual. Sums of weights where there are weights.
    counts: list[list[int | float]] = []
    # In place of `counts` where the classes are many: the actual's place, the prediction's, and a count above 0.
    cells: list[tuple[int, int, int | float]] = []

    def rows(self) -> list[dict[int, int | float]]:
        """For each actual class, the counts by predicted class, without zeros."""
        rows = [{at: count for at, count in enumerate(row) if count} for row in self.counts]
        rows = rows or [{} for _ in self.labels]
        for actual, predicted, count in self.cells:
            rows[actual][predicted] = count
        return rows


class Baseline(Part, kw_only=True):
    """The same rows predicted with no model: by a constant, the most common class, or the benchmark."""

    kind: BaselineKind
    # The class, for "most-common".
    label: str | None = None
    metrics: Measures


class WorstRow(Part, kw_only=True):
    row: int
    id: str | None = None
    actual: float | str
    predicted: float | str
    # Of two classes, the probability of the last of DataSummary.labels; of more, that of the predicted one.
    score: float | None = None
    series: str | None = None
    # As in DataSummary.time_kind.
    time: float | None = None


class SeriesResult(Part, kw_only=True):
    name: str
    rows: int
    mae: float
    mase: float | None = None


class SeriesRanking(Part, kw_only=True):
    """Up to five each way, the most extreme first, with none in both."""

    by: Literal["mase", "mae"]
    best: list[SeriesResult]
    worst: list[SeriesResult]


# What the rows are grouped by: nothing, their ids, their series, stretches of time, or both of the last two.
Resampled = Literal["rows", "ids", "series", "time", "panel"]


class Uncertainty(Part, kw_only=True):
    """How the intervals were made."""

    resampled: Resampled
    blocks: int
    resamples: int
    # False where rank statistics come from a histogram: see Measure.error_bound.
    exact_ranks: bool
    # The period is too short to show how results vary from one to the next: intervals and tests hold for it alone.
    period_only: bool = False
    # The actuals' mean change over a season, divided by the history's. The intervals of the errors' mean size also
    # cover a period as calm or as wild as the history.
    change_to_history: float | None = None
    # They are wider still where the actuals' level has moved, and where rows close in time share their shocks.
    level_moved: bool = False
    shared_shocks: bool = False
    # They also reach higher where the history and the test together cover under a year.
    unseen_seasons: bool = False


class ModelResult(Part, kw_only=True):
    metrics: Measures
    skill: Skill | None = None
    levels: dict[str, Level] = {}
    # For the Taylor diagram, with metrics["pearson_r"] and Comparison.actual_sd.
    predicted_sd: float | None = None
    error_quantiles: Curve | None = None
    roc: Curve | None = None
    precision_recall: Curve | None = None
    # Of every model but the one reported on.
    fairness: dict[str, Fairness] = {}


class WorseSlice(Part, kw_only=True):
    """A group on which a model does worse than the reference, corrected for the number tried."""

    model: str
    column: str
    value: str
    rows: int
    metric: str
    reference_value: float
    model_value: float
    p_value: float


class Comparison(Part, kw_only=True):
    reference: str
    # The model the rest of the record describes, in a report against a champion.
    challenger: str | None = None
    # Best first by the primary metric; those without a value last.
    ranking: list[str]
    # The best model minus each other one on the primary metric; p_adjusted allows for every pair of models.
    lead: dict[str, Difference] = {}
    # Forecasts that the best one leads by less than the seasons outside the test period could undo.
    may_overtake: list[str] = []
    # Models whose predictions equal an earlier model's, to that model.
    identical: dict[str, str] = {}
    worse_slices: list[WorseSlice] = []
    slices_tried: int = 0
    actual_sd: float | None = None


class Evaluation(Part, kw_only=True):
    """In a comparison with no challenger, the fields about a single model are empty."""

    # The metric the model is judged by.
    primary: str
    primary_from: Literal["option", "costs", "loss", "default"] | None = None
    # The training loss, as --loss or the run's parameters name it, where it is a known one.
    loss: str | None = None
    tweedie_power: float | None = None
    # At least half of the actuals are zero, so absolute errors favour predicting zero.
    mostly_zero: bool = False
    # Of the model reported on; in a comparison, of the one ranked first.
    skill: Skill | None = None
    # In the catalogue's order. `vaf` repeats `r2`, and documents show the two as one row.
    metrics: Measures
    glossary: dict[str, MetricInfo]
    uncertainty: Uncertainty
    baseline: Baseline | None = None
    costs: Costs | None = None
    # Where costs, a capacity or a gate on decisions say what the threshold is for.
    best_threshold: BestThreshold | None = None
    thresholds: Thresholds | None = None
    classes: dict[str, Group] = {}
    # Each of several outputs or labels, weakest first. `metrics` then has their averages.
    targets: dict[str, Target] = {}
    by_target: ByTarget | None = None
    confusion: Confusion | None = None
    # Column to value to group: declared columns, folds, and those where the search found a weak group.
    slices: dict[str, dict[str, Group]] = {}
    # By protected column, and by intersection as the columns joined by " & ".
    fairness: dict[str, Fairness] = {}
    # By HorizonSpan.key; at most 60.
    horizons: dict[str, Group] = {}
    series: SeriesRanking | None = None
    # Of a forecast whose key has several columns: "total", then by the columns kept, down to the series themselves.
    levels: dict[str, Level] = {}
    bands: Bands | None = None
    omitted: list[Omission] = []
    # Of dated rows: the first and the last, in seconds since 1970.
    dates: tuple[float, float] | None = None
    periods: Periods | None = None
    reference: Reference | None = None
    worst_rows: list[WorstRow] = []
    diagnostics: Diagnostics = msgspec.field(default_factory=Diagnostics)
    charts: Charts = msgspec.field(default_factory=Charts)

    models: dict[str, ModelResult] = {}
    differences: dict[str, dict[str, Difference]] = {}
    comparison: Comparison | None = None
