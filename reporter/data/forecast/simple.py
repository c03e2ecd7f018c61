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
        return self.line.value(self._means if kind == "past-mean" else self._latest, self.codes, origins)

    @cached_property
    def _latest(self) -> Floats:
        """A step that is listed without an actual was unknown to the model too."""
        points = self.line.points
        missing = np.isnan(points.values)
        if not missing.any():
            return points.values
        at = np.maximum.accumulate(np.where(missing, self.line.starts[points.codes], np.arange(len(missing))))
        return points.values[at]

    @cached_property
    def _means(self) -> Floats:
        """Summed within each series, since a large series would swamp the digits of a small one."""
        points, value = self.line.points, pl.col("value")
        columns = [pl.Series("code", points.codes).set_sorted(), pl.Series("value", points.values, nan_to_null=True)]
        means = (value.fill_null(0).cum_sum() / value.cum_count()).over("code")
        return pl.DataFrame(columns).select(means).to_series().to_numpy()
