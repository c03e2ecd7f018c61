"""The metrics of regressions and forecasts. r is the actual, p the prediction, b the benchmark, e = p − r."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Array
from reporter.metrics.catalogue.classification import PROBABILITY_TOTAL
from reporter.metrics.catalogue.metric import NUMERIC, BestConstant, ErrorQuantile, Metric, OfMeans, Share
from reporter.metrics.catalogue.regression_terms import NumericRows as Rows

MEAN, MEDIAN = BestConstant.MEAN, BestConstant.MEDIAN
_size = partial(Metric, tasks=NUMERIC, layer="size", unit="value")
_percent = partial(Metric, tasks=NUMERIC, layer="percent", unit="percent", in_slices=True)
_normalised = partial(Metric, tasks=NUMERIC, layer="normalised", unit="fraction")
_variance = partial(
    Metric, tasks=NUMERIC, layer="variance", unit="number", degenerate="constant-actual", best_constant=MEAN
)
_benchmark = partial(Metric, tasks=NUMERIC, layer="benchmark", unit="number", needs=("no-benchmark",))
_scaled = partial(Metric, tasks=NUMERIC, layer="scaled", unit="number", needs=("no-order",), degenerate="no-scale")
_intervals = partial(Metric, tasks=NUMERIC, layer="intervals", shows_skill=False)
_deviance = partial(Metric, tasks=NUMERIC, layer="amounts", unit="number", best_constant=MEAN)

# The two moments that `variance` takes.
ACTUAL_SPREAD = (Rows.actual_offset, Rows.squared_actual_offset)
PREDICTED_SPREAD = (Rows.predicted_offset, Rows.squared_predicted_offset)
_ERROR_SPREAD = (Rows.error_offset, Rows.squared_error_offset)
_UNEXPLAINED = (Rows.squared_error, *ACTUAL_SPREAD)


def _in_percent(fraction: Array) -> Array:
    return 100 * fraction


def variance(deviation: Array, squared_deviation: Array) -> Array:
    return np.maximum(squared_deviation - deviation**2, 0)


def _relative_squared_error(squared_error: Array, actual_offset: Array, squared_actual_offset: Array) -> Array:
    return squared_error / variance(actual_offset, squared_actual_offset)


def _r2(squared_error: Array, actual_offset: Array, squared_actual_offset: Array) -> Array:
    return 1 - _relative_squared_error(squared_error, actual_offset, squared_actual_offset)


def _adjusted_r2(
    squared_error: Array, actual_offset: Array, squared_actual_offset: Array, size: float, features: int
) -> Array:
    unexplained = _relative_squared_error(squared_error, actual_offset, squared_actual_offset)
    return 1 - unexplained * (size - 1) / (size - features - 1)


def _explained_variance(
    error_offset: Array, squared_error_offset: Array, actual_offset: Array, squared_actual_offset: Array
) -> Array:
    return 1 - variance(error_offset, squared_error_offset) / variance(actual_offset, squared_actual_offset)


def _correlation(
    offset_product: Array,
    actual_offset: Array,
    squared_actual_offset: Array,
    predicted_offset: Array,
    squared_predicted_offset: Array,
) -> Array:
    actual_sd = np.sqrt(variance(actual_offset, squared_actual_offset))
    predicted_sd = np.sqrt(variance(predicted_offset, squared_predicted_offset))
    return (offset_product - actual_offset * predicted_offset) / actual_sd / predicted_sd


def _normalised_bias(error: Array, actual: Array, absolute_actual: Array) -> Array:
    # Actuals such as 0.1, 0.2 and -0.3 leave rounding noise where their sum is zero.
    return error / np.where(np.abs(actual) > 1e-13 * absolute_actual, actual, 0)


def _has_small_actuals(absolute_relative_error: Array, absolute_error: Array, absolute_actual: Array) -> Array:
    """MAPE is over twice NME."""
    return absolute_relative_error > 2 * absolute_error / absolute_actual


_relative = partial(
    OfMeans,
    unstable=OfMeans((Rows.absolute_relative_error, Rows.absolute_error, Rows.absolute_actual), _has_small_actuals),
)
_R2 = _variance(
    "r2", "R² / VAF", "Coefficient of determination, or variance accounted for",
    "The share of the actuals' variance that the model accounts for. Below 0 it does worse than their mean.",
    "1 − Σe² / Σ(r − mean r)²", OfMeans(_UNEXPLAINED, _r2), direction="higher", bounds=(None, 1), in_slices=True,
)  # fmt: skip

METRICS = [
    _size(
        "me", "ME", "Mean error", "How far predictions run high (above 0) or low on average. Opposite errors cancel.",
        "mean e", OfMeans((Rows.error,)), direction="zero", bounds=(None, None), in_slices=True,
    ),
    _size(
        "mae", "MAE", "Mean absolute error", "The average size of an error.",
        "mean |e|", OfMeans((Rows.absolute_error,)), in_slices=True, best_constant=MEDIAN,
    ),
    _size(
        "mse", "MSE", "Mean squared error", "The average squared error, in which large errors count most.",
        "mean e²", OfMeans((Rows.squared_error,)), unit="squared", in_slices=True, best_constant=MEAN,
    ),
    _size(
        "rmse", "RMSE", "Root mean squared error", "The size of an error when large ones count most. Never below MAE.",
        "√(mean e²)", OfMeans((Rows.squared_error,), np.sqrt), in_slices=True, best_constant=MEAN,
    ),
    _size(
        "crmsd", "CRMSD", "Centred root mean squared difference", "The RMSE that would remain with the bias removed.",
        "√(MSE − ME²)",
        OfMeans(_ERROR_SPREAD, lambda *moments: np.sqrt(variance(*moments))),
    ),
    _size(
        "medae", "MedAE", "Median absolute error", "The middle error by size. A few large misses do not move it.",
        "median |e|", ErrorQuantile(0.5),
    ),
    _size(
        "p90_error", "P90 error", "90th percentile of the absolute error", "About 1 error in 10 is larger.",
        "90th percentile of |e|", ErrorQuantile(0.9),
    ),
    _size(
        "p99_error", "P99 error", "99th percentile of the absolute error", "About 1 error in 100 is larger.",
        "99th percentile of |e|", ErrorQuantile(0.99),
    ),
    _size(
        "max_error", "Max error", "Largest absolute error", "The worst single miss.", "max |e|", ErrorQuantile(1),
        shows_skill=False,
    ),
    _size(
        "huber", "Huber", "Huber loss", "Counts small errors squared, and those beyond δ only in proportion.",
        "mean of e²/2 where |e| ≤ δ, else δ·|e| − δ²/2", OfMeans((Rows.huber_loss,)),
        unit="squared", needs=("no-delta",),
    ),
    _percent(
        "mape", "MAPE", "Mean absolute percentage error",
        "The average error as a percentage of its own actual. Small actuals inflate it.",
        "100 · mean |e / r|", _relative((Rows.absolute_relative_error,), _in_percent),
        guards={"zero-actual": Rows.is_zero_actual}, best_constant=BestConstant.RELATIVE_MEDIAN,
    ),
    _percent(
        "smape", "sMAPE", "Symmetric mean absolute percentage error",
        "The average error as a percentage of the mean size of actual and prediction. Where both are 0 it counts as 0.",
        "200 · mean(|e| / (|r| + |p|))", OfMeans((Rows.absolute_fractional_error,), _in_percent),
        bounds=(0, 200),
    ),
    _normalised(
        "mnb", "MNB", "Mean normalised bias", "The average signed error, each relative to its own actual.",
        "mean(e / r)", _relative((Rows.relative_error,)),
        direction="zero", bounds=(None, None), guards={"zero-actual": Rows.is_zero_actual},
    ),
    _normalised(
        "mnge", "MNGE", "Mean normalised gross error", "MAPE under the name that environmental models use.",
        "mean |e / r|", _relative((Rows.absolute_relative_error,)),
        guards={"zero-actual": Rows.is_zero_actual}, best_constant=BestConstant.RELATIVE_MEDIAN,
    ),
    _normalised(
        "nmb", "NMB", "Normalised mean bias", "How far the predicted total is from the actual total, relative to it.",
        "Σe / Σr", OfMeans((Rows.error, Rows.actual, Rows.absolute_actual), _normalised_bias),
        direction="zero", bounds=(None, None), degenerate="zero-sum",
    ),
    _normalised(
        "nme", "NME", "Normalised mean error (WAPE)",
        "All the errors as a share of all the actuals. A few small actuals cannot inflate it.",
        "Σ|e| / Σ|r|", OfMeans((Rows.absolute_error, Rows.absolute_actual), np.divide),
        degenerate="zero-sum", in_slices=True, best_constant=MEDIAN,
    ),
    _normalised(
        "fb", "FB", "Fractional bias", "The average signed error, relative to the mean of actual and prediction.",
        "mean(2e / (p + r))", OfMeans((Rows.fractional_error,)),
        direction="zero", bounds=(-2, 2), guards={"negative-value": Rows.is_negative},
    ),
    _normalised(
        "fge", "FGE", "Fractional gross error", "The average error, relative to the mean of actual and prediction.",
        "mean(2|e| / (p + r))", OfMeans((Rows.absolute_fractional_error,)),
        bounds=(0, 2), guards={"negative-value": Rows.is_negative},
    ),
    _normalised(
        "rmsle", "RMSLE", "Root mean squared logarithmic error",
        "RMSE on a log scale: it weighs ratios, so large values do not dominate.",
        "√(mean (ln(1 + r) − ln(1 + p))²)", OfMeans((Rows.squared_log_error,), np.sqrt),
        unit="number", guards={"negative-value": Rows.is_negative}, best_constant=BestConstant.LOG_MEAN,
    ),
    _variance(
        "rse", "RSE", "Relative squared error", "The squared error relative to that of always predicting the mean.",
        "Σe² / Σ(r − mean r)²", OfMeans(_UNEXPLAINED, _relative_squared_error),
    ),
    _R2,
    replace(_R2, key="vaf"),
    _variance(
        "explained_variance", "Explained variance", "Explained variance score",
        "Like R², but blind to bias. Some authors call this one VAF.",
        "1 − var e / var r", OfMeans((*_ERROR_SPREAD, *ACTUAL_SPREAD), _explained_variance),
        direction="higher", bounds=(None, 1),
    ),
    _variance(
        "adjusted_r2", "Adjusted R²", "R² adjusted for the number of features",
        "R² with a penalty for each of the k features, given n rows.",
        "1 − (1 − R²)(n − 1) / (n − k − 1)", OfMeans(_UNEXPLAINED, _adjusted_r2, takes_size=True),
        direction="higher", bounds=(None, 1), needs=("no-features", "too-few-rows-for-features"),
    ),
    _variance(
        "pearson_r", "Pearson r", "Correlation of actual and prediction",
        "How closely the two move together. It ignores a wrong level or scale.",
        "cov(r, p) / (sd r · sd p)", OfMeans((Rows.offset_product, *ACTUAL_SPREAD, *PREDICTED_SPREAD), _correlation),
        direction="higher", bounds=(-1, 1), needs=("constant-actual",), degenerate="constant-prediction",
        shows_skill=False,
    ),
    _variance(
        "ioa", "IOA", "Willmott's index of agreement", "Agreement from 0 (none) to 1 (every prediction exact).",
        "1 − Σe² / Σ(|p − mean r| + |r − mean r|)²",
        OfMeans((Rows.squared_error, Rows.potential_error), lambda error, potential: 1 - error / potential),
        direction="higher", bounds=(0, 1), shows_skill=False,
    ),
    _variance(
        "theil_u1", "Theil's U1", "Theil's inequality coefficient",
        "RMSE relative to the size of the values, from 0 (every prediction exact) to 1.",
        "RMSE / (√(mean r²) + √(mean p²))",
        OfMeans(
            (Rows.squared_error, Rows.squared_actual, Rows.squared_predicted),
            lambda error, actual, predicted: np.sqrt(error) / (np.sqrt(actual) + np.sqrt(predicted)),
        ),
        bounds=(0, 1), degenerate="zero-sum", shows_skill=False,
    ),
    _benchmark(
        "mrae", "MRAE", "Mean relative absolute error",
        "The average ratio of each error to the benchmark's. Tiny benchmark errors inflate it.",
        "mean(|e| / |b − r|)",
        # Wherever benchmark errors can come near zero, the ratio has no finite mean to estimate.
        OfMeans((Rows.error_ratio, Rows.has_benchmark), np.divide, no_interval="few-rows-dominate"),
        guards={"zero-benchmark-error": Rows.is_benchmark_exact}, shows_skill=False,
    ),
    _benchmark(
        "gmrae", "GMRAE", "Geometric mean relative absolute error",
        "The geometric mean of those ratios. Near-perfect rows pull it down.",
        "exp(mean ln(|e| / |b − r|))",
        OfMeans((Rows.log_error_ratio, Rows.has_benchmark), lambda log_ratio, share: np.exp(log_ratio / share)),
        guards={"zero-benchmark-error": Rows.is_benchmark_exact, "zero-error": Rows.is_exact_beside_benchmark},
    ),
    _benchmark(
        "relmae", "RelMAE", "Relative mean absolute error",
        "MAE divided by the benchmark's on the same rows. Below 1 the model beats the benchmark.",
        "Σ|e| / Σ|b − r|",
        OfMeans((Rows.error_beside_benchmark, Rows.benchmark_error), np.divide),
        degenerate="zero-benchmark-error", in_slices=True, best_constant=MEDIAN,
    ),
    _benchmark(
        "percent_better", "Percent better", "Share of rows that beat the benchmark",
        "How often the model is closer than the benchmark, by however little.",
        "100 · share of rows with |e| < |b − r|",
        Share((Rows.beats_benchmark, Rows.has_benchmark), rescale=_in_percent),
        unit="percent", direction="higher", bounds=(0, 100), shows_skill=False,
    ),
    _scaled(
        "mase", "MASE", "Mean absolute scaled error",
        "MAE relative to the usual change over one season of m steps. Computed for each series, then averaged.",
        "MAE / mean |r[t] − r[t − m]|", OfMeans((Rows.scaled_error, Rows.series_share), np.divide),
        in_slices=True, best_constant=MEDIAN,
    ),
    _scaled(
        "rmsse", "RMSSE", "Root mean squared scaled error",
        "Like MASE, with large errors counting most. Computed for each series, then averaged.",
        "√(MSE / mean (r[t] − r[t − m])²)",
        OfMeans((Rows.root_scaled_error, Rows.series_share), np.divide), best_constant=MEAN,
    ),
    replace(
        PROBABILITY_TOTAL, compute=OfMeans((Rows.actual, Rows.predicted), np.divide), layer="amounts",
        tasks=(*NUMERIC, "binary"), needs=(), guards={"negative-value": Rows.is_negative}, one_sided=False,
        variants={"binary": PROBABILITY_TOTAL},
    ),
    _deviance(
        "poisson_deviance", "Poisson deviance", "Mean Poisson deviance",
        "The error for counts and rates: it is lowest for the true mean, even where most actuals are zero.",
        "2 · mean(r · ln(r / p) + p − r)", OfMeans((Rows.poisson_deviance,)),
        guards={"not-positive": Rows.is_outside_poisson},
    ),
    _deviance(
        "gamma_deviance", "Gamma deviance", "Mean gamma deviance",
        "The error for positive amounts: it weighs ratios, and is lowest for the true mean.",
        "2 · mean(r / p − ln(r / p) − 1)", OfMeans((Rows.gamma_deviance,)),
        guards={"not-positive": Rows.is_outside_gamma},
    ),
    _deviance(
        "tweedie_deviance", "Tweedie deviance", "Mean Tweedie deviance",
        "The error for amounts that are often zero, between Poisson's and gamma's. Its power is k.",
        "2 · mean(r^(2−k) / ((1−k)(2−k)) − r · p^(1−k) / (1−k) + p^(2−k) / (2−k))", OfMeans((Rows.tweedie_deviance,)),
        guards={"not-positive": Rows.is_outside_poisson},
    ),
    _intervals(
        "coverage", "Coverage", "Coverage of the prediction interval",
        "How often the actual fell inside the widest prediction interval. It should match the level claimed.",
        "share of rows with lower ≤ r ≤ upper", Share((Rows.is_covered, Rows.weight)),
        unit="fraction", direction="none", bounds=(0, 1), needs=("no-quantiles", "no-bounds"), in_slices=True,
    ),
    _intervals(
        "pinball", "Pinball", "Pinball loss",
        "The error of each predicted quantile q at level τ, averaged over levels.",
        "mean max(τ(r − q), (1 − τ)(q − r))", OfMeans((Rows.pinball_loss,)),
        unit="value", needs=("no-quantiles",),
    ),
]  # fmt: skip
