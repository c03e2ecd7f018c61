"""What is known of the rows that have no prediction."""

from typing import Literal

from reporter.record.measure import Part


class Stake(Part, kw_only=True):
    """The share that some rows hold of the actuals' total, of their sum of squared deviations, or of a class."""

    of: Literal["total", "spread", "class"]
    label: str | None = None
    share: float
    # One-sided, for as many rows taken at random; corrected for the number of stakes.
    p_value: float


class Unpredicted(Part, kw_only=True):
    """The rows left out only for want of a prediction. Shares are of these and the evaluated rows together."""

    rows: int
    share: float
    # Series with no row evaluated.
    lost_series: int = 0
    # Of the total only where no actual is negative; of up to five classes, the least likely by chance first.
    stakes: list[Stake] = []
