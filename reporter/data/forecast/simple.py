"""Forecasts that take no model, each from the actuals up to a row's origin: the last step that was known."""

from functools import cached_property

import numpy as np
import polars as pl

from reporter.data.engine.table import internal_column
from reporter.data.forecast.timeline import Timeline
from reporter.dataset import Array, Floats, SimpleForecast
from reporter.record.data_summary import HorizonReading


def simple_column(forecast: SimpleForecast) -> str:
    return internal_column(f"{forecast.kind}:{forecast.assumes}")


def choose_simple_forecasts(season: int, *, horizon_known: bool, has_history: bool) -> tuple[SimpleForecast, ...]:
    """The first is the benchmark. Under an unknown horizon it knows as much as any model could, so it flatters none."""
    readings: list[HorizonReading | None] = [None] if horizon_known else ["one-step"]
    if has_history and not horizon_known:
        readings.append("all")
    return tuple(
        SimpleForecast(kind, reading)
        for reading in readings
        for kind in ("naive", "last-value", "past-mean")
        if kind != "last-value" or season > 1
    )


class SimpleForecaster:
    def __init__(self, line: Timeline, season: int, codes: Array, steps: Array) -> None:
        self.line, self.season, self.codes, self.steps = line, season, codes, steps

    def __call__(self, kind: str, origins: Array) -> Floats:
        """NaN where the tables lack the step it needs: the model may have known it, and an older one is no match."""
        if kind == "naive" and self.season > 1:
            seasons_back = -((origins - self.steps) // self.season)
            return self.line.value(self.line.points.values, self.codes, self.steps - seasons_back * self.season)
        return self._means(origins) if kind == "past-mean" else self.line.value(self._latest, self.codes, origins)

    @cached_property
    def _latest(self) -> Floats:
        """A step that is listed without an actual was unknown to the model too."""
        points = self.line.points
        if not self._missing.size:
            return points.values
        at = np.arange(len(points.values))
        at[self._missing] = self.line.starts[points.codes[self._missing]]
        return points.values[np.maximum.accumulate(at)]

    @cached_property
    def _missing(self) -> Array:
        return np.flatnonzero(np.isnan(self.line.points.values))

    @np.errstate(all="ignore")
    def _means(self, origins: Array) -> Floats:
        """The stretches between origins are added up first, as a history is far longer than what was forecast."""
        points, at = self.line.points, self.line.find(self.codes, origins)
        cuts = np.zeros(len(points.values) + 1, bool)
        cuts[self.line.starts] = cuts[at + 1] = True
        edges = np.flatnonzero(cuts)
        starts, counts = edges[:-1], np.diff(edges - np.searchsorted(self._missing, edges))
        totals = np.add.reduceat(np.nan_to_num(points.values) if self._missing.size else points.values, starts)
        stretch = np.searchsorted(starts, at, "right") - 1
        if ((at >= 0) & (starts[stretch] != self.line.starts[self.codes])).any():
            frame = pl.DataFrame({"code": pl.Series(points.codes[starts]).set_sorted(), "total": totals, "n": counts})
            # Summed within each series, since a large series would swamp the digits of a small one.
            totals, counts = frame.select(pl.col("total", "n").cum_sum().over("code")).to_numpy().T
        return np.where(at >= 0, (totals / counts)[stretch], np.nan)
