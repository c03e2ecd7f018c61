"""The same model on other rows, set beside these; and these rows by period."""

from typing import Literal

import msgspec

from reporter.record.data_summary import Skipped
from reporter.record.diagnostics import Contrast
from reporter.record.measure import Measure, Measures, Part


class Shift(Measure, kw_only=True):
    """A column's PSI. Each pair has the reference first."""

    # Chance takes any of the report's columns beyond its level in at most 5% of reports. None where that is unknown.
    chance: float | None = None
    beyond_chance: bool = False
    # Beyond the lower level of independent rows: these rows do differ, if only by their days or their clusters.
    beyond_sampling: bool = False
    # Of numbers: the shares above the reference's median.
    above: tuple[float, float] | None = None
    missing: tuple[float, float] | None = None
    # Of categories: the share of these rows in those that the reference lacks. None is named, since it may be personal.
    new: float = 0.0


class BaseRate(Part, kw_only=True):
    """The share of the positive class, or of the class whose share moved most clearly; or the mean of the actuals."""

    label: str | None = None
    reference: float
    now: float
    difference: Measure
    # Two-sided, and corrected for the number of classes.
    p_value: float | None = None
    # As a shift's.
    beyond_sampling: bool = False
    # The change as a part of the rarer side's share; or of the reference's actuals' spread or mean size, the smaller.
    size: float


class ReferenceReading(Part, kw_only=True):
    """How the reference was read, and which columns the two tables share."""

    rows_left_out: int = 0
    features: dict[str, Literal["numbers", "categories"]] = {}
    only_now: list[str] = []
    only_reference: list[str] = []
    skipped: dict[str, Skipped | Literal["time"]] = {}
    classes_only_now: list[str] = []
    classes_only_reference: list[str] = []


class Reference(Part, kw_only=True):
    rows: int
    reading: ReferenceReading = msgspec.field(default_factory=ReferenceReading)
    # The first and the last, in seconds since 1970.
    dates: tuple[float, float] | None = None
    # Whether the levels under chance allow for swings over time.
    over_time: bool = False
    metrics: Measures
    # These rows minus the reference's.
    differences: Measures
    # What the two sides do not have alike, so that the metrics which rest on it are not compared.
    unlike: list[Literal["decisions", "scale"]] = []
    # By feature, the largest first.
    psi: dict[str, Shift] = {}
    # Of the score, or else of the prediction. The record's `metrics` has its value and interval too.
    output: Shift
    base_rate: BaseRate
    # These rows against the reference's. Of classes, the reference's are weighted to these rows' mix of classes.
    decline: Contrast | None = None


class Period(Part, kw_only=True):
    # Seconds since 1970.
    start: float
    rows: int
    measure: Measure


class Periods(Part, kw_only=True):
    """The primary metric in each calendar period that has enough rows."""

    unit: Literal["hour", "day", "week", "month", "quarter", "year"]
    periods: list[Period]
    rows_left_out: int = 0
