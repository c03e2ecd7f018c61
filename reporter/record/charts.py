"""The data behind the figures. Each part has a fixed greatest size."""

from reporter.record.measure import Part

TYPICAL_AMONG = 101


class Curve(Part, kw_only=True):
    """At most about 200 points, joined by lines."""

    x: list[float]
    y: list[float]


class Points(Part, kw_only=True):
    """Up to 400 rows, one point each."""

    x: list[float]
    y: list[float]


class Grid(Part, kw_only=True):
    """Rows counted in equal cells; counts[i][j] is for the i-th y cell from the bottom and the j-th x cell."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    counts: list[list[int]]
    # Rows beyond the ranges.
    outside: int = 0


class Cloud(Part, kw_only=True):
    """A scatter plot: points for a small table, otherwise a grid."""

    points: Points | None = None
    grid: Grid | None = None


class Histogram(Part, kw_only=True):
    edges: list[float]
    counts: list[int]
    outside: int = 0


class Timeline(Part, kw_only=True):
    """Means over the rows (of all series) in each of at most 200 stretches of time."""

    # As in Reading.time_kind; dates are seconds since 1970.
    time: list[float]
    actual: list[float]
    predicted: list[float]
    # Whether any point is the mean of several rows.
    averaged: bool
    # `time` holds steps ahead, because the series' forecasts cover different periods.
    by_horizon: bool = False


class Trace(Part, kw_only=True):
    """One series of a forecast, at its last 200 times or fewer. Of a time's several forecasts, the latest."""

    name: str
    # By SeriesRanking.by, over all its rows.
    error: float
    time: list[float]
    actual: list[float]
    predicted: list[float]
    # The ends of the widest prediction interval.
    low: list[float] = []
    high: list[float] = []
    # It has earlier evaluated times too.
    cut: bool = False
    # The end of its history; x is the time.
    history: Curve | None = None


class ReliabilityBin(Part, kw_only=True):
    """Binary: the positive class's probability. Multiclass: that of the likeliest class."""

    stated: float
    observed: float
    low: float
    high: float
    rows: int


class ThresholdRow(Part, kw_only=True):
    """What follows from calling every score at or above the threshold positive."""

    threshold: float
    flagged: float  # share of rows
    precision: float
    recall: float
    fpr: float
    f1: float
    lift: float


class Charts(Part, kw_only=True):
    actual_predicted: Cloud | None = None  # x: predicted, y: actual
    residuals: Cloud | None = None  # x: predicted, y: error
    errors: Histogram | None = None
    error_quantiles: Curve | None = None  # x: share of rows, y: absolute error they stay within
    timeline: Timeline | None = None
    # The "typical", the "best" and the "worst". The typical one is the median of up to TYPICAL_AMONG, drawn by name.
    series: dict[str, Trace] = {}
    # By class: the positive one, or up to six of the largest.
    roc: dict[str, Curve] = {}  # x: false positive rate, y: recall
    precision_recall: dict[str, Curve] = {}  # x: recall, y: precision
    reliability: list[ReliabilityBin] = []
    # Up to about 100 rows by rising threshold, evenly spread over the rows' scores.
    thresholds: list[ThresholdRow] = []
