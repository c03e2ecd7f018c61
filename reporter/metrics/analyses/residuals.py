"""What the rules need to know about a regression's or forecast's errors, beyond its metrics."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats
from reporter.metrics.analyses.series_traces import Candidates, collect_traces
from reporter.metrics.catalogue.regression import ACTUAL_SPREAD, PREDICTED_SPREAD, variance
from reporter.metrics.catalogue.regression_terms import NumericRows, widest_interval
from reporter.metrics.core import intervals
from reporter.metrics.core.distribution import Collected, collect, median
from reporter.metrics.core.merge import Top
from reporter.metrics.core.terms import Term
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.first_pass import Moments, Totals
from reporter.metrics.estimation.request import Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.diagnostics import ErrorFacts, Spread, Subset
from reporter.record.evaluation import SeriesRanking, SeriesResult

# "Small" is under this share of the mean.
_SMALL = 0.1
_HANDFUL = 10
# Metrics without a handful of rows cost a pass, which is spent only where the handful has this share.
_NOTABLE_SHARE = 0.2
_SERIES_SHOWN = 5


class _Split(Struct):
    """A term's weighted sum in a few rows and in the rest. Kept apart, since the few may dwarf the rest."""

    rows: int
    few_weight: float
    few: float
    rest_weight: float
    rest: float

    @classmethod
    def of(cls, rows: NumericRows, term: Array, few: Array, among: Array) -> "_Split":
        few, rest = few & among, ~few & among
        sums = [rows.total(np.where(part, term, 0)) for part in (few, rest)]
        return cls(int(np.count_nonzero(few)), rows.total(few), sums[0], rows.total(rest), sums[1])

    def subset(self, key: str, of_mean: Callable[[float], float], share: float | None = None) -> Subset | None:
        if not self.rows:
            return None
        without = of_mean(np.divide(self.rest, self.rest_weight))
        share = np.nan_to_num(np.divide(self.few, self.few + self.rest)) if share is None else share
        return Subset(rows=self.rows, share=float(share), without={key: float(without)} if np.isfinite(without) else {})


class ErrorDetails(Struct):
    too_high: float
    too_low: float
    errors: Collected
    # Of (the row's part of the sum of squares, row).
    largest_errors: Top
    extreme_actuals: Top
    splits: dict[str, _Split]
    benchmark_rows: int
    series_without_scale: int
    # By the metric that ranks them, of (key, SeriesResult).
    worst_series: dict[str, Top]
    best_series: dict[str, Top]
    traces: Candidates


def collect_error_details(
    moments: Moments, benchmark_mae: float | None, edges: Floats | None, rows: NumericRows
) -> ErrorDetails:
    small = rows.absolute_actual < _SMALL * moments.actual.mean_absolute
    splits = {"mape": _Split.of(rows, rows.absolute_relative_error, small, ~rows.is_zero_actual)}
    benchmark_rows = 0
    if benchmark_mae is not None:
        benchmark_rows = int(np.count_nonzero(rows.has_benchmark))
        inexact = rows.benchmark_error > 0
        small = rows.benchmark_error < _SMALL * benchmark_mae
        splits["mrae"] = _Split.of(rows, rows.error_ratio, small, inexact)
        small = rows.absolute_error < _SMALL * moments.error.mean_absolute
        splits["gmrae"] = _Split.of(rows, rows.log_error_ratio, small, inexact)
    return ErrorDetails(
        rows.total(rows.error > 0),
        rows.total(rows.error < 0),
        collect(rows.error, rows.weights, edges),
        _top_rows(rows, rows.squared_error),
        _top_rows(rows, rows.squared_actual_offset),
        splits,
        benchmark_rows,
        *_by_series(rows),
    )


def _top_rows(rows: NumericRows, term: Array) -> Top:
    keys = rows.weighted(term)
    return Top.of(_HANDFUL, [(float(keys[at]), int(rows.batch.row[at])) for at in Top.positions(keys, _HANDFUL)])


def _by_series(rows: NumericRows) -> tuple[int, dict[str, Top], dict[str, Top], Candidates]:
    """Only where there is a scale does a batch hold whole series."""
    if rows.batch.absolute_scale is None:
        return 0, {}, {}, {}
    count = int(rows.series.max()) + 1
    sizes = np.bincount(rows.series)
    mae = rows.sums(rows.absolute_error, rows.series, count) / rows.sums(None, rows.series, count)
    mase = rows.sums(rows.scaled_error, rows.series, count) / rows.sums(rows.series_share, rows.series, count)

    def top(keys: Array) -> Top:
        known = np.flatnonzero(~np.isnan(keys))
        chosen = known[Top.positions(keys[known], _SERIES_SHOWN)].tolist() if rows.batch.series is not None else []
        return Top.of(_SERIES_SHOWN, [(float(keys[each]), describe(each)) for each in chosen])

    def describe(each: int) -> SeriesResult:
        scaled = None if np.isnan(mase[each]) else float(mase[each])
        return SeriesResult(
            name=rows.batch.series_names[each], rows=int(sizes[each]), mae=float(mae[each]), mase=scaled
        )

    without_scale = int(np.count_nonzero(np.isnan(mase) & (sizes > 0)))
    errors = {"mase": mase, "mae": mae}
    worst, best = ({by: top(sign * error) for by, error in errors.items()} for sign in (1, -1))
    return without_scale, worst, best, collect_traces(rows, errors)


def rank_series(details: ErrorDetails) -> SeriesRanking | None:
    for by in ("mase", "mae"):
        if by in details.worst_series and len(entries := details.worst_series[by].entries) > 1:
            worst = [series for _, series in entries]
            best = [series for _, series in details.best_series[by].entries]
            known = len({series.name for series in (*worst, *best)})
            worst = worst[: (known + 1) // 2]
            return SeriesRanking(by=by, worst=worst, best=[series for series in best if series not in worst])
    return None


def standard_deviation(result: Estimates, spread: tuple[Term, Term]) -> float:
    return float(np.sqrt(variance(*map(result.mean, spread))))


def error_facts(evaluator: Evaluator, model: int, result: Estimates, details: ErrorDetails) -> ErrorFacts:
    moments, splits = evaluator.first_pass.moments[model], details.splits
    actual = _spread(moments.actual, standard_deviation(result, ACTUAL_SPREAD))
    predicted = _spread(moments.predicted, standard_deviation(result, PREDICTED_SPREAD))
    correlation = result.measures["pearson_r"].value
    facts = ErrorFacts(
        actual=actual,
        predicted=predicted,
        share_too_high=details.too_high / result.weight,
        share_too_low=details.too_low / result.weight,
        median_error=median(details.errors, result.request.edges.get("error"), evaluator.context.whole_weights),
        bias_p_value=_bias_p_value(result, actual, predicted),
        slope=None if correlation is None else correlation * actual.sd / predicted.sd,
        zero_actuals=result.summary.flagged[NumericRows.is_zero_actual],
        small_actuals=splits["mape"].subset("mape", lambda mean: 100 * mean),
        benchmark_rows=details.benchmark_rows,
        series_without_scale=details.series_without_scale,
    )
    if details.benchmark_rows:
        facts.benchmark_mae = evaluator.first_pass.benchmark_mae
        facts.small_benchmark_errors = splits["mrae"].subset("mrae", float)
        facts.small_errors = splits["gmrae"].subset("gmrae", np.exp, splits["gmrae"].few_weight / result.weight)
    if bounds := widest_interval(evaluator.dataset.models[model].quantiles):
        facts.nominal_coverage = round(bounds[1] - bounds[0], 9)
        facts.coverage_p_value = _coverage_p_value(result, facts.nominal_coverage)
    facts.largest_errors, facts.extreme_actuals = _handfuls(evaluator, model, result, details)
    return facts


def _spread(totals: Totals, sd: float) -> Spread:
    low, high = totals.extent.low, totals.extent.high
    return Spread(mean=totals.mean, sd=sd, minimum=low, maximum=high, mean_absolute=totals.mean_absolute)


def _p_value(result: Estimates, key: str, expected: float, two_sided: bool, least_error: float = 0) -> float | None:
    """For a value that differs from, or else is below, the one expected."""
    estimate = result.estimates[key]
    if estimate.influence is None or estimate.measure.value is None or not result.testable:
        return None
    error, freedom = result.spread(estimate.influence)
    statistic = np.nan_to_num(
        (expected - estimate.measure.value) / np.maximum(error, least_error), posinf=1e9, neginf=-1e9
    )
    return float(
        2 * intervals.upper_tail(abs(statistic), freedom) if two_sided else intervals.upper_tail(statistic, freedom)
    )


def _bias_p_value(result: Estimates, actual: Spread, predicted: Spread) -> float | None:
    """Amounts that by chance came out low also vary little, so their variance is taken at the level predicted."""
    least_error = 0.0
    if actual.minimum >= 0 and predicted.mean > actual.mean > 0:
        noise = min(actual.sd, result.measures["crmsd"].value or 0)
        least_error = noise * float(np.sqrt(predicted.mean / actual.mean / result.summary.rows))
    return _p_value(result, "me", 0, two_sided=True, least_error=least_error)


def _coverage_p_value(result: Estimates, nominal: float) -> float | None:
    binomial_error = float(np.sqrt(nominal * (1 - nominal) / result.summary.rows))
    return _p_value(result, "coverage", nominal, two_sided=False, least_error=binomial_error)


def _handfuls(evaluator: Evaluator, model: int, result: Estimates, details: ErrorDetails) -> list[Subset | None]:
    most = min(_HANDFUL, max(result.summary.rows // 20, 1))
    subsets: list[Subset | None] = []
    requests: dict[Any, Subset] = {}
    for top, term, keys in (
        (details.largest_errors, NumericRows.squared_error, ("rmse", "mae")),
        (details.extreme_actuals, NumericRows.squared_actual_offset, ("r2", "rse")),
    ):
        if result.summary.rows < 2 or not 0 < result.totals[term] < np.inf:
            subsets.append(None)
            continue
        shares = np.cumsum([key for key, _ in top.entries[:most]]) / result.totals[term]
        count = min(int(np.searchsorted(shares, 0.5)) + 1, len(shares))
        subsets.append(subset := Subset(rows=count, share=min(float(shares[count - 1]), 1)))
        if subset.share >= _NOTABLE_SHARE:
            others = _all_but([row for _, row in top.entries[:count]])
            requests[evaluator.parts(model, [others], keys, intervals=False)[0]] = subset
    for request, without in evaluator.measure(list(requests)).items():
        requests[request].without = {
            key: each.value for key, each in without.measures.items() if each.value is not None
        }
    return subsets


def _all_but(rows: list[int]) -> Where:
    return Where(lambda batch: ~np.isin(batch.row, rows))
