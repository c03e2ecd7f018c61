"""Numbers the times of each series in steps, so that a gap does not shift the seasons."""

import numpy as np
import polars as pl

from reporter.data.parse.dates import DAY
from reporter.dataset import Array, Floats

WEEK = 7 * DAY
# Months differ in length, and so do the days on which clocks change.
TOLERANCE = 0.15


def number_steps(codes: Array, times: Floats, starts: Array, *, dates: bool) -> tuple[Array | None, Floats]:
    """Rising step numbers, or None where they are the positions; and each series' time per step, if it has one."""
    gaps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=gaps[1:])
    gaps[starts[:-1]] = np.nan
    # Comparisons with NaN are false, so only a change within a series counts.
    if not ((gaps[1:] > gaps[:-1]).any() or (gaps[1:] < gaps[:-1]).any()):
        return None, gaps[starts[1:] - 1]
    code, gap, stride, jump = pl.col("code"), pl.col("gap"), pl.col("stride"), pl.col("jump")
    ratio = gap / stride
    is_multiple = ((ratio - ratio.round()).abs() <= TOLERANCE + 0.03 * (ratio - 1)) & (ratio > 0.5)
    regular = (is_multiple.all() & ((ratio.round() == 1).mean() >= 0.5)).over(code)
    frame = (
        pl.DataFrame({"code": codes, "gap": pl.Series(gaps, nan_to_null=True)})
        .with_columns(stride=gap.quantile(0.5, "lower").over(code))
        .with_columns(stride=pl.when(regular).then(stride))
        .with_columns(jump=ratio.round().fill_null(1).cast(pl.Int64))
    )
    if dates:
        frame = _without_closed_times(frame)
    return frame.select(jump.cum_sum()).to_series().to_numpy(), frame["stride"].to_numpy()[starts[:-1]]


def _without_closed_times(frame: pl.DataFrame) -> pl.DataFrame:
    """Times of the week at which a series never has a value, such as weekends and nights, are not steps."""
    code, slot, phase, per_week = pl.col("code"), pl.col("slot"), pl.col("phase"), pl.col("per_week")
    exact = WEEK / pl.col("stride")
    weekly = (exact >= 2) & ((exact - exact.round()).abs() < 0.01)
    open_step = slot // per_week * phase.max().over(code) + phase
    return (
        frame.with_columns(
            slot=pl.col("jump").cum_sum().over(code), per_week=pl.when(weekly).then(exact.round().cast(pl.Int64))
        )
        .with_columns(phase=(slot % per_week).rank("dense").over(code).cast(pl.Int64))
        .with_columns(open=pl.when(slot.max().over(code) > 2 * per_week).then(open_step))
        .with_columns(jump=pl.col("open").diff().over(code).fill_null(pl.col("jump")))
    )


def regular_gaps(times: pl.Series) -> Array:
    """How many gaps between distinct times have the usual length, and how many there are."""
    gaps = np.diff(times.drop_nulls().unique().sort().to_numpy())
    usual = np.abs(gaps / np.median(gaps) - 1) <= TOLERANCE if len(gaps) else gaps
    return np.array([usual.sum(), len(gaps)])
