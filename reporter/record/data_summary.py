"""How the table was read."""

from typing import Literal

from reporter.options import Task
from reporter.record.measure import Part
from reporter.record.overlap import Overlap
from reporter.record.unpredicted import Unpredicted

LeftOut = Literal[
    "missing-actual",
    "missing-prediction",
    "missing-weight",
    "missing-key",  # id, series, time or cutoff
    "infinite",
    "unmatched",  # no row in --actuals
    "zero-weight",
    "other-split",  # marked as neither training nor test rows
]
# Every row predicted at once from the end of the history, or each with all earlier actuals known.
HorizonReading = Literal["all", "one-step"]
Skipped = Literal["id-like", "personal", "free-text", "restates", "constant", "unsupported"]


class Repeats(Part, kw_only=True):
    """Ids that occur in several rows."""

    # How many distinct ones there are; an estimate for a large table.
    ids: int
    # The rows of an id agree in their actual and time, so they are one case predicted several times.
    same_case: bool


class DataSummary(Part, kw_only=True):
    task: Task
    task_detected: bool
    # Those evaluated.
    rows: int
    rows_left_out: int
    left_out: dict[LeftOut, int] = {}
    unpredicted: Unpredicted | None = None
    # The file's name or artifact path, never a path on the user's machine; None for a frame.
    file: str | None = None
    # Option name to columns, such as {"actual": ["y"], "proba": ["a", "b"]}.
    columns: dict[str, list[str]] = {}
    # Columns that look like a model's output, and are not evaluated.
    unused_outputs: list[str] = []
    # The column of actuals or predictions that was found by its values alone.
    deduced: str | None = None
    # The framework whose layout was recognised, such as "PyCaret".
    layout: str | None = None
    # SHA-256 of each input by its part: "predictions", "history", "actuals", or "predictions of" a compared model.
    digests: dict[str, str] = {}
    training_rows: int = 0
    # Rows of --actuals that no prediction matched.
    unused_actuals: int = 0
    # What they hold, where they were joined by id and are fewer than those used.
    unmatched_actuals: Unpredicted | None = None
    # Columns that the search for weak groups passed over.
    skipped_columns: dict[str, Skipped] = {}
    aligned_by: Literal["key", "position"] | None = None
    # Of tables paired by position: the columns besides the actuals that show their rows to be the same.
    agreeing_columns: list[str] = []
    overlap: Overlap | None = None

    # The outputs or labels, where a row has several.
    targets: list[str] = []
    # Every class among actuals and predictions. In a binary task the positive class, if known, is last.
    labels: list[str] = []
    positive: str | None = None
    # Set where decisions were made from the score.
    threshold: float | None = None
    # Each model's, where they differ; None for one that brought its decisions.
    thresholds: dict[str, float | None] = {}
    # The score column held the confidence in the predicted class, and was turned into the positive class's.
    confidence: bool = False
    # The table does not say how wide its prediction interval is, so its framework's default was taken.
    interval_assumed: bool = False

    # The values of --grade; the last stands for none.
    grades: list[str] = []

    repeats: Repeats | None = None
    series: int | None = None
    time_kind: Literal["date", "datetime", "number", "position"] | None = None
    season: int | None = None
    # The season is the calendar's, found in the actuals, and was not given.
    season_detected: bool = False
    # How far ahead each row was predicted: so many steps, all at once, or from its cutoff. None where unknown.
    horizon: int | Literal["all", "cutoff"] | None = None
    scale_from: Literal["history", "actuals"] | None = None
    # The first time of a dated history, in seconds since 1970.
    history_start: float | None = None
    benchmark: Literal["column", "naive"] | None = None
    # Where the horizon is unknown, the reading under which the naive benchmark was made.
    benchmark_assumes: HorizonReading | None = None
