"""Facts beside the metrics, which the rules read. They hold no judgement: thresholds are in the rules."""

from typing import Literal

from reporter.record.measure import Measure, Part
from reporter.record.skill import BaselineKind


class Subset(Part, kw_only=True):
    """A few rows, their share of some total, and metrics recomputed without them (where still defined)."""

    rows: int
    share: float
    without: dict[str, float] = {}


class Spread(Part, kw_only=True):
    mean: float
    sd: float
    minimum: float
    maximum: float
    mean_absolute: float


class ErrorFacts(Part, kw_only=True):
    """Regression and forecasts."""

    actual: Spread
    predicted: Spread
    share_too_high: float
    share_too_low: float
    median_error: float
    # Two-sided, for a mean error of zero. None where the rows are too few to say.
    bias_p_value: float | None = None
    # Of actual on predicted: 1 where the scale is right.
    slope: float | None = None
    # The fewest rows that make half the squared error, but at most ten, or one in twenty. Without: rmse, mae.
    largest_errors: Subset | None = None
    # Chosen in the same way by their share of the actuals' variance. Without: r2, rse.
    extreme_actuals: Subset | None = None
    zero_actuals: int = 0
    # Nonzero actuals under a tenth of the mean absolute actual; share of MAPE's sum. Without: mape.
    small_actuals: Subset | None = None
    # Benchmark errors under a tenth of their mean; share of MRAE's sum. Without: mrae.
    small_benchmark_errors: Subset | None = None
    # Errors under a tenth of MAE; share of the rows. Without: gmrae.
    small_errors: Subset | None = None
    # Rows that have a benchmark prediction, and its MAE on them.
    benchmark_rows: int = 0
    benchmark_mae: float | None = None
    # Series left out of MASE and RMSSE because they are flat or too short.
    series_without_scale: int = 0
    # What the widest prediction interval claims to cover, which `coverage` measures; one-sided test of covering less.
    nominal_coverage: float | None = None
    coverage_p_value: float | None = None


class ConfusedPair(Part, kw_only=True):
    actual: str
    predicted: str
    count: float
    share_of_class: float
    share_of_errors: float


class ClassTotal(Part, kw_only=True):
    """The share of a class that its probabilities add up to, against the share that it has."""

    label: str
    expected: float
    observed: float
    # The difference, as a share of the larger.
    gap: float
    # Two-sided; corrected for the number of classes.
    p_value: float


class Calibration(Part, kw_only=True):
    # As in ReliabilityBin.
    mean_stated: float
    mean_observed: float
    # Mean probability of the likeliest class, minus how often that class was right: above 0 is over-confident.
    overconfidence: float
    # The ECE that chance alone would give a perfectly calibrated model on these rows.
    chance_ece: float
    p_value: float | None = None
    # Up to five, the least likely by chance first. Of two classes, the rarer alone.
    totals: list[ClassTotal] = []


class ClassFacts(Part, kw_only=True):
    most_common: str
    most_common_share: float
    rarest: str  # among the classes that occur
    rarest_rows: int
    # Share of the positive class.
    prevalence: float | None = None
    # Classes that occur and are never predicted, largest first; and the reverse.
    never_predicted: list[str] = []
    never_occurring: list[str] = []
    # Up to ten, most frequent first.
    confused: list[ConfusedPair] = []
    calibration: Calibration | None = None


class Contrast(Part, kw_only=True):
    """Some rows against others, by the primary metric wherever that can be tested."""

    # A metric's key, or "error_rate".
    metric: str
    rows: int
    value: float
    others: float
    # How many times larger these rows' values are than the others', where the metric grows with them; at least 1.
    size_ratio: float = 1.0
    # How many times further from perfect these rows are, after allowing for that.
    ratio: float | None = None
    # By how much, for a rate or an AUC, which can differ severalfold and still be too close to matter; otherwise 1.
    rate_gap: float = 1.0
    # One-sided, for a ratio above 1; corrected for the number of groups and tests tried.
    p_value: float
    # The same, after also allowing for how much harder these rows are for a simple alternative.
    own_ratio: float | None = None
    own_p_value: float | None = None
    # Of amounts: each side's error as a multiple of that alternative's, which is the benchmark or else its own mean.
    relative: float | None = None
    others_relative: float | None = None
    # Of a forecast's drift: the simple forecast that is the alternative.
    rival: BaselineKind | None = None


Failure = Literal[
    "total",  # `value` and `others` are mean errors, of amounts or of probabilities
    "skill",  # the actuals do not follow the predictions as they do elsewhere
    "benchmark",  # `value` and `others` are the model's error as a multiple of the benchmark's
    "rate",  # FPR or FNR, of a declared group
    "errors",  # larger errors, which alone may only mean harder rows
]


class WeakGroup(Contrast, kw_only=True):
    kind: Failure = "errors"
    # Column to value: one column, or a pair. Record.slices has it under the columns and values joined by " & ".
    where: dict[str, str]
    declared: bool
    # The model's own probabilities predict such a rate here: these rows are harder, and it says so.
    foreseen: bool = False
    # Of a total: the two means. With over two classes, of making a mistake.
    actual: float | None = None
    predicted: float | None = None
    # The share of a simple alternative's error that the model removes here. For a classifier's "skill", the share
    # of its lead over guessing that it keeps here.
    skill: float | None = None
    # Of larger errors: one-sided, for predictions that swing further than the actuals follow. Noisy actuals do not.
    noise_p_value: float | None = None
    # Of lost skill in a group that the search found: the share of the model's whole squared error that predicting the
    # group's own mean would remove. It is 1 where the group's errors are also much larger than the others'.
    avoidable: float | None = None


class GroupSearch(Part, kw_only=True):
    columns: int
    groups_tried: int
    # Up to ten groups that stand out in size and beyond chance, strongest first, one entry each.
    weak: list[WeakGroup] = []


class FoldSpread(Part, kw_only=True):
    mean: float
    sd: float
    minimum: float
    maximum: float


class Folds(Part, kw_only=True):
    # Each fold's metrics are in Record.slices under this column.
    column: str
    count: int
    spread: dict[str, FoldSpread]


class Overreach(Part, kw_only=True):
    """How far the test rows' predictions, or probabilities, stray from the mean for nothing."""

    # Of actual on predicted, through the actuals' mean; one-sided test for less than 1.
    slope: float
    p_value: float
    # The share of the squared error that pulling them towards the mean would remove.
    share: float


class Training(Part, kw_only=True):
    rows: int
    metrics: dict[str, Measure]
    # Test rows against training rows.
    gap: Contrast | None = None
    overreach: Overreach | None = None


class ConstantModel(Part, kw_only=True):
    """A model whose output is the same in every row, although the actuals differ."""

    model: str
    # Its probabilities or scores where it has them, else its classes or numbers.
    output: Literal["score", "class", "number"]
    value: float | None = None


class Diagnostics(Part, kw_only=True):
    errors: ErrorFacts | None = None
    classes: ClassFacts | None = None
    # The model reported on, or any in a comparison.
    constant: list[ConstantModel] = []
    groups: GroupSearch | None = None
    # The last third of the time against the first, at like horizons. None where time and horizon cannot be told apart.
    drift: Contrast | None = None
    folds: Folds | None = None
    training: Training | None = None
