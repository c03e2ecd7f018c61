"""The per-row terms of regressions and forecasts."""

from typing import Any

import numpy as np

from reporter.dataset import Array
from reporter.metrics.core.terms import View, lazy, term


def widest_interval(levels: Any) -> tuple[float, float] | None:
    """The outermost pair of quantile levels that lie equally far from the median."""
    pairs = [(low, high) for low in levels for high in levels if low < high and abs(low + high - 1) < 1e-9]
    return min(pairs, default=None)


def _where(condition: Array, values: Array) -> Array:
    return np.where(condition, values, 0.0)


class NumericRows(View):
    classifies = False

    def as_user_values(self, values: Array) -> Array:
        return values.copy()

    @term(shared=True)
    def error(self) -> Array:
        return self.predicted - self.actual

    @term(shared=True)
    def absolute_error(self) -> Array:
        return np.abs(self.error)

    @term(shared=True)
    def squared_error(self) -> Array:
        return np.square(self.error)

    @term()
    def loss(self) -> Array:
        return self.absolute_error

    @term(shared=True)
    def absolute_actual(self) -> Array:
        return np.abs(self.actual)

    @term(shared=True)
    def absolute_predicted(self) -> Array:
        return np.abs(self.predicted)

    @term(shared=True)
    def magnitude(self) -> Array:
        """How large the row's values are. The smaller of the two, so that an error alone cannot raise it."""
        return np.minimum(self.absolute_actual, self.absolute_predicted)

    @term()
    def squared_actual(self) -> Array:
        return np.square(self.actual)

    @term()
    def squared_predicted(self) -> Array:
        return np.square(self.predicted)

    @term()
    def huber_loss(self) -> Array:
        capped = np.minimum(self.absolute_error, self.context.huber_delta or 0)
        return capped * (self.absolute_error - capped / 2)

    # Offsets from the means.

    @term(shared=True, centred=True)
    def actual_offset(self) -> Array:
        return self.actual - self.centre.actual

    @term(shared=True, centred=True)
    def predicted_offset(self) -> Array:
        return self.predicted - self.centre.predicted

    @term(shared=True, centred=True)
    def error_offset(self) -> Array:
        return self.error - self.centre.error

    @term(shared=True, centred=True)
    def squared_actual_offset(self) -> Array:
        return np.square(self.actual_offset)

    @term(centred=True)
    def squared_predicted_offset(self) -> Array:
        return np.square(self.predicted_offset)

    @term(centred=True)
    def squared_error_offset(self) -> Array:
        return np.square(self.error_offset)

    @term(centred=True)
    def offset_product(self) -> Array:
        return self.actual_offset * self.predicted_offset

    @term(centred=True)
    def potential_error(self) -> Array:
        return np.square(np.abs(self.predicted - self.centre.actual) + np.abs(self.actual_offset))

    # Relative to the row's own values.

    @term()
    def is_zero_actual(self) -> Array:
        return self.actual == 0

    @term()
    def is_negative(self) -> Array:
        return (self.actual < 0) | (self.predicted < 0)

    @term(shared=True)
    def relative_error(self) -> Array:
        return self.error / self.actual

    @term(shared=True)
    def absolute_relative_error(self) -> Array:
        return np.abs(self.relative_error)

    @term(shared=True)
    def fractional_error(self) -> Array:
        size = self.absolute_actual + self.absolute_predicted
        size[size == 0] = 1  # the error is 0 there too
        return 2 * self.error / size

    @term()
    def absolute_fractional_error(self) -> Array:
        return np.abs(self.fractional_error)

    @term()
    def squared_log_error(self) -> Array:
        return np.square(np.log1p(self.predicted) - np.log1p(self.actual))

    # Unit deviances, for counts and amounts.

    @term(shared=True)
    def is_outside_poisson(self) -> Array:
        return (self.actual < 0) | (self.predicted <= 0)

    @term()
    def is_outside_gamma(self) -> Array:
        return self.is_outside_poisson | self.is_zero_actual

    @lazy
    def _excess(self) -> Array:
        """r / p − 1, which keeps its digits where the two are close."""
        return -self.error / self.predicted

    @lazy
    def _log_ratio(self) -> Array:
        """ln(r / p), and 0 where r is."""
        near = np.abs(self._excess) < 0.5
        return np.where(
            near, np.log1p(self._excess), np.log(np.where(self.actual > 0, self.actual / self.predicted, 1))
        )

    @term()
    def poisson_deviance(self) -> Array:
        return 2 * (self.actual * self._log_ratio + self.error)

    @term()
    def gamma_deviance(self) -> Array:
        return 2 * (self._excess - self._log_ratio)

    @term()
    def tweedie_deviance(self) -> Array:
        rest = 2 - self.context.tweedie_power
        raised = np.where(self.is_zero_actual, -1, np.expm1(rest * self._log_ratio))
        return 2 * self.predicted**rest * (raised / rest - self._excess) / (rest - 1)

    # Against the benchmark; zero in rows that have none.

    @lazy
    def _benchmark_gap(self) -> Array:
        return np.abs(self.take(self.batch.benchmark) - self.actual)

    @term(shared=True)
    def has_benchmark(self) -> Array:
        return ~np.isnan(self._benchmark_gap)

    @term(shared=True)
    def benchmark_error(self) -> Array:
        return _where(self.has_benchmark, self._benchmark_gap)

    @term(shared=True)
    def signed_benchmark_error(self) -> Array:
        return _where(self.has_benchmark, self.take(self.batch.benchmark) - self.actual)

    @term(shared=True)
    def squared_benchmark_error(self) -> Array:
        return np.square(self.benchmark_error)

    @term()
    def error_beside_benchmark(self) -> Array:
        return self.absolute_error * self.has_benchmark

    @term(shared=True)
    def error_ratio(self) -> Array:
        return _where(self.has_benchmark, self.absolute_error / self._benchmark_gap)

    @term(shared=True)
    def log_error_ratio(self) -> Array:
        return _where(self.has_benchmark, np.log(self.error_ratio))

    @term()
    def beats_benchmark(self) -> Array:
        return self.absolute_error < self._benchmark_gap

    @term()
    def is_benchmark_exact(self) -> Array:
        return self._benchmark_gap == 0

    @term()
    def is_exact_beside_benchmark(self) -> Array:
        return (self.error == 0) & self.has_benchmark

    # Scaled by each series' usual change. The weighted shares of one series add up to its mean weight.

    @lazy
    def series(self) -> Array:
        return (
            np.zeros(len(self), np.intp) if self.batch.series is None else self.take(self.batch.series).astype(np.intp)
        )

    @lazy
    def has_scale(self) -> Array:
        return self.take(self.batch.absolute_scale) > 0

    @lazy
    def _window(self) -> Array:
        """Numbers the forecasts: one series from one cutoff."""
        if self.batch.cutoff is None:
            return self.series
        cutoffs, cutoff = np.unique(self.take(self.batch.cutoff), return_inverse=True)
        return np.unique(self.series * len(cutoffs) + cutoff, return_inverse=True)[1]

    def _window_total(self, values: Array) -> Array:
        return self.sums(values, self._window, 0)[self._window]

    @lazy
    def _window_weight(self) -> Array:
        return self._window_total(self.has_scale)

    @term(shared=True)
    def series_share(self) -> Array:
        share = _where(self.has_scale, 1 / self._window_weight)
        if self.batch.cutoff is not None:
            share = _where(self.has_scale, share / np.bincount(self.series, self.weighted(share))[self.series])
        if self.weights is not None:
            share *= (np.bincount(self.series, self.weights) / np.bincount(self.series))[self.series]
        return share

    @term(shared=True)
    def scaled_error(self) -> Array:
        scaled = _where(self.has_scale, self.absolute_error / self.take(self.batch.absolute_scale))
        return self.series_share * self._with_scale_noise(scaled, power=1)

    def _window_mean(self, values: Array) -> Array:
        return _where(self.has_scale, self._window_total(values) / self._window_weight)

    def seasonal_change(self) -> tuple[Array, Array]:
        """The rows that have a scale and a row of the same forecast one season before, and the change since then."""
        season = self.context.reading.season or 1
        known, change = np.zeros(len(self), bool), np.zeros(len(self))
        known[season:] = self.has_scale[season:] & (self._window[season:] == self._window[:-season])
        change[season:] = np.abs(self.actual[season:] - self.actual[:-season])
        return known, change

    def _with_scale_noise(self, scaled: Array, power: int) -> Array:
        """A scale taken from these same rows varies with them. This adds that effect, which is zero in each total."""
        own_scale = self.context.reading.scale_from == "actuals" and self.batch.cutoff is None and self.index is None
        if not own_scale or self.context.blocks.resampled != "time":
            return scaled
        known, change = self.seasonal_change()
        change **= power
        usual = self._window_mean(change * known) / self._window_mean(known)
        return scaled - _where(known & (usual > 0), self._window_mean(scaled) * (change / usual - 1))

    @term()
    def root_scaled_error(self) -> Array:
        squared = _where(self.has_scale, self.squared_error / self.take(self.batch.squared_scale))
        root = np.sqrt(self._window_mean(squared))
        # The tangent of the root: its mean over a window is the root itself, and it resamples as the root would.
        return _where(root > 0, self.series_share * (self._with_scale_noise(squared, power=2) / root + root) / 2)

    # Predicted quantiles.

    @term()
    def is_covered(self) -> Array:
        quantiles = self.prediction.quantiles
        lower, upper = (self.take(quantiles[level]) for level in widest_interval(quantiles) or ())
        return (lower <= self.actual) & (self.actual <= upper)

    @term()
    def pinball_loss(self) -> Array:
        total = np.zeros(len(self))
        for level, values in self.prediction.quantiles.items():
            shortfall = self.actual - self.take(values)
            total += np.maximum(level * shortfall, (level - 1) * shortfall)
        return total / len(self.prediction.quantiles)
