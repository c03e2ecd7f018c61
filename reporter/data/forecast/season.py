"""Finds which of the calendar's seasons the actuals show, if any."""

from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from reporter.data.engine.series import series_codes
from reporter.data.engine.table import ACTUAL, ROW, SERIES, TIME, Table
from reporter.data.forecast.frequency import WEEK, number_steps
from reporter.data.parse.dates import DAY
from reporter.dataset import Array, Floats

# So many series are looked at, each by its latest steps.
_SERIES, _STEPS = 40, 2_500
_YEAR = 365.25 * DAY
_STEPS_IN_A_YEAR = (52, 26, 12, 4, 2)
# A p-value and its normal score; and the least share of the variation that a season must explain.
_CHANCE, _SIGNIFICANT, _EXPLAINED = 0.001, 3.09, 0.05


def detect_season(table: Table, history: Table | None) -> int:
    """The season that a third of the series show, or 1. Series that move together would mislead a pooled test."""
    names = (
        table.map_reduce([SERIES], _names, lambda *both: _drawn(pl.concat(both))) if SERIES in table.columns else None
    )
    series = _latest(history or table, names)
    # A history without times keeps the rhythm of the predictions.
    undated = history is not None and TIME not in history.columns
    calendars = [_calendar_seasons(*each[:2]) for each in _latest(table, names)] if undated else []
    votes = Counter[int]()
    for times, steps, values in series:
        seasons = max(calendars, key=len, default=[]) if undated else _calendar_seasons(times, steps)
        known = np.isfinite(values)
        # Two rounds are the least that can show anything.
        if seasons := [each for each in seasons if known.sum() > 2 * each]:
            votes[_best_season(steps[known], values[known], seasons)] += 1
    seasonal = Counter({season: count for season, count in votes.items() if season > 1})
    return max(sorted(seasonal), key=seasonal.__getitem__) if 3 * seasonal.total() >= votes.total() > 0 else 1


def _names(chunk: pl.DataFrame) -> pl.Series:
    return _drawn(chunk[SERIES].drop_nulls().unique().cast(pl.String))


def _drawn(names: pl.Series) -> pl.Series:
    """The same few, in whatever order and chunks they come."""
    names = names.unique()
    return names.gather(names.hash().arg_sort().head(_SERIES))


def _latest(table: Table, names: pl.Series | None) -> list[tuple[Floats, Array, Floats]]:
    """The times, steps and actuals of each of these series."""
    time = TIME if TIME in table.columns else ROW
    keys = [SERIES, time] if names is not None and SERIES in table.columns else [time]

    def keep(rows: pl.DataFrame) -> pl.DataFrame:
        return _keep_latest(rows, keys) if rows.height > 2 * _SERIES * _STEPS else rows

    def work(chunk: pl.DataFrame) -> pl.DataFrame:
        return keep((chunk.cast({SERIES: pl.String}) if SERIES in keys else chunk).drop_nulls(keys))

    read = table.map_reduce if names is None or SERIES not in keys else partial(table.map_reduce_series, list(names))
    rows = _keep_latest(read([*keys, ACTUAL], work, lambda *both: keep(pl.concat(both))), keys)
    if rows.is_empty():
        return []
    rows = rows.sort(*keys, ACTUAL, nulls_last=True).unique(keys, keep="first", maintain_order=True)
    codes, _, count = series_codes(rows.cast({SERIES: pl.Categorical}) if SERIES in keys else rows)
    times, starts = rows[time].cast(pl.Float64).to_numpy(), np.searchsorted(codes, np.arange(count + 1))
    steps = number_steps(codes, times, starts, dates=True)[0] if time == TIME else None
    columns = times, np.arange(len(times)) if steps is None else steps, rows[ACTUAL].to_numpy()
    return list(zip(*(np.split(each, starts[1:-1]) for each in columns), strict=True))


def _keep_latest(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    if rows.height <= _STEPS:
        return rows
    from_the_end = pl.col(keys[-1]).rank("dense", descending=True)
    return rows.filter((from_the_end.over(SERIES) if SERIES in keys else from_the_end) <= _STEPS)


def _calendar_seasons(times: Floats, steps: Array) -> list[int]:
    """The steps in a day and in a week, without the hours and days that are closed; for longer steps, in a year."""
    if len(times) < 2:
        return []
    stride = float(np.median(np.diff(times) / np.diff(steps)))
    if stride > 0.9 * WEEK:
        return [count for count in _STEPS_IN_A_YEAR if abs(count * stride / _YEAR - 1) < 0.04]
    seasons = []
    for period in (DAY, WEEK):
        before = np.searchsorted(times, times - period)
        lags = (steps - steps[before])[times[before] == times - period]
        if len(lags) and 2 * np.count_nonzero(lags == (lag := int(np.median(lags)))) > len(lags):
            seasons.append(lag)
        elif times[-1] - times[0] < period and period % stride == 0:
            seasons.append(int(period // stride))
    return [each for each in seasons if each > 1]


def _best_season(steps: Array, values: Floats, seasons: list[int]) -> int:
    """The shortest that shows, unless a longer one makes a clearly better naive forecast."""
    if values.min() == values.max():
        return 1
    values = values / np.abs(values).max()
    time, rest = steps - steps.mean(), values - values.mean()
    # Without the trend; and rounded, since the rounding errors of a straight line have a rhythm of their own.
    rest = (rest - time * (time @ rest) / (time @ time)).round(12)
    ranks, at = _ranked_surprises(steps, rest)
    best, least = 1, np.inf
    for season in seasons:
        before = np.searchsorted(steps, steps - season)
        changes = np.abs(values - values[before])[steps[before] == steps - season]
        is_better = len(changes) and changes.mean() < 0.9 * least
        if is_better and (_differs_by_phase(ranks, at % season) or _has_wave(steps, rest, season)):
            best, least = season, changes.mean()
    return best


def _ranked_surprises(steps: Array, rest: Floats) -> tuple[Floats, Array]:
    """What the step before does not foretell, which is noise for a random walk and for noise alike."""
    follows = np.diff(steps) == 1
    now, before = rest[1:][follows], rest[:-1][follows]
    carried = np.clip(now @ before / (before @ before), 0, 1) if before.any() else 0
    return pl.Series(now - carried * before).rank().to_numpy(), steps[1:][follows]


def _differs_by_phase(ranks: Floats, phases: Array) -> bool:
    """One-way analysis of variance."""
    counts = np.bincount(phases)
    groups = np.count_nonzero(counts)
    if groups < 2 or len(ranks) < 2 * groups or not ranks.var():
        return False
    centred, between_df, within_df = ranks - ranks.mean(), groups - 1, len(ranks) - groups
    share = (np.bincount(phases, centred) ** 2 / np.maximum(counts, 1)).sum() / (centred @ centred)
    left = max(1 - share, 1e-12) / within_df
    # Paulson's normal approximation to F.
    root, a, b = (share / between_df / left) ** (1 / 3), 2 / (9 * between_df), 2 / (9 * within_df)
    score = ((1 - b) * root - (1 - a)) / np.sqrt(a + b * root**2)
    return bool(score > _SIGNIFICANT and 1 - left * (len(ranks) - 1) >= _EXPLAINED)


def _has_wave(steps: Array, rest: Floats, season: int) -> bool:
    """A long, smooth season changes little in one step, but stands out from the frequencies beside it."""
    offsets = np.array([0, -3, -2, -1, 1, 2, 3]) / (np.ptp(steps) + 1)
    frequencies = 1 / season + offsets
    power = np.abs(np.exp(-2j * np.pi * np.outer(frequencies[frequencies > 0], steps)) @ rest) ** 2
    if 2 * power[0] <= _EXPLAINED * len(rest) * (rest @ rest):
        return False
    return bool((power[1:].sum() / power.sum()) ** (len(power) - 1) < _CHANCE)
