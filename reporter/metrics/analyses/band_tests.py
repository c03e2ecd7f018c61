"""Whether chance explains a band's gap between predicted and observed, or a fall from one band to another."""

from collections.abc import Sequence

import numpy as np

from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import CLASSES, NUMERIC, Metric, OfMeans, Share
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.proportions import allow_for_dependence
from reporter.metrics.estimation.result import Estimates

OBSERVED_RATE = Metric(
    "observed", "", "", "", "", Share((ClassRows.actual, View.weight)),
    layer="bands", unit="fraction", tasks=CLASSES, direction="none", bounds=(0, 1),
)  # fmt: skip
OBSERVED_MEAN = Metric(
    "observed", "", "", "", "", OfMeans((NumericRows.actual,)),
    layer="bands", unit="value", tasks=NUMERIC, direction="none", bounds=(None, None),
)  # fmt: skip
# With fewer events in a band, its own rows cannot show how its mean varies.
_FEW_EVENTS = 5


def of_rates(bands: Sequence[Estimates]) -> list[float | None]:
    """The exact binomial test, two-sided, on as many equal and independent rows as each band is worth.

    Jeffreys' test would condemn a band with no event where hardly any is expected.
    """
    from scipy.special import betainc

    weights, squares = (np.array([_by_outcome(each, squared) for each in bands]) for squared in (False, True))
    # The few events that a band happens to have may be lighter than those that it could have had.
    heft = np.nan_to_num(np.fmax(squares / weights, squares.sum(axis=0) / weights.sum(axis=0)))
    heft = np.where(heft > 0, heft, heft.max())
    p_values: list[float | None] = []
    for band, (of_events, of_others) in zip(bands, heft, strict=True):
        expected, observed = float(band.mean(ClassRows.score)), min(float(band.mean(ClassRows.actual)), 1)
        trials, least = band.weight / (of_events * (1 - expected) + of_others * expected), 0.0
        if band.dependent:
            if band.measures["observed"].low is None:
                p_values.append(None)
                continue
            gaps = band.influence_on_mean(ClassRows.actual) - band.influence_on_mean(ClassRows.score)
            error, freedom = band.spread(gaps)
            trials = float(allow_for_dependence(trials, observed, error, freedom))
            # Far in the tail, few blocks call for more allowance than the 95% that the trials were cut for.
            least = float(intervals.upper_tail(abs(observed - expected) / error, max(freedom, 1))) if error else 0
        events, others = observed * trials, (1 - observed) * trials
        as_many = betainc(events, others + 1, min(expected, 1)) if events else 1
        as_few = betainc(others, events + 1, max(1 - expected, 0)) if others else 1
        p_values.append(min(2 * max(float(min(as_many, as_few)), least), 1))
    return p_values


def _by_outcome(band: Estimates, squared: bool) -> tuple[float, float]:
    """The sum of the weights, or of their squares, of the events and of the other rows."""
    sums = (squared and band.summary.squares) or band.totals
    events, total = float(sums[ClassRows.actual]), float(sums[View.weight])
    return events, total - events if total - events > 1e-12 * total else 0


def of_mean(band: Estimates, event: float | None) -> float | None:
    """A two-sided t test of the mean error, scaled to its interval, which allows for skew.

    `event` is a typical event's size, where no actual is negative. A band with few is also tested on their count.
    """
    from scipy.special import gammaincc

    error = band.measures["me"]
    observed, predicted = float(band.mean(NumericRows.actual)), float(band.mean(NumericRows.predicted))
    p_values = []
    if observed < predicted and (exposure := _exposure(band, event)):
        p_values.append(min(2 * float(gammaincc(observed * exposure + 1, predicted * exposure)), 1))
    if error.value is None or error.low is None or error.high is None or band.measures["observed"].low is None:
        return min(p_values, default=None)
    reach = error.value - error.low if error.value > 0 else error.high - error.value
    if event is not None and observed < predicted:
        # Counts and amounts that came out low by chance also vary less than they usually do.
        reach *= np.sqrt(predicted / observed)
    freedom = _freedom(band, "me")
    statistic = abs(error.value) / reach * intervals.critical_value(freedom)
    return min([*p_values, 2 * float(intervals.upper_tail(statistic, freedom))])


def _exposure(band: Estimates, event: float | None) -> float | None:
    """What turns the band's mean into a Poisson count of events, if it has few. A dependent block counts once."""
    if event is None or not band.testable:
        return None
    rows = band.effective_rows
    if band.dependent:
        rows = min(rows, float(band.spread(band.influence_on_mean(NumericRows.error))[1]) + 1)
    size = max(event, float(band.mean(NumericRows.predicted)))
    few = size > 0 and band.mean(NumericRows.actual) * band.effective_rows < _FEW_EVENTS * size
    return rows / size if few else None


def of_fall(lower: Estimates, higher: Estimates, event: float | None) -> float | None:
    """One-sided, from the ends of the two intervals as in Newcombe's method. None unless the outcome falls."""
    from scipy.special import gammaincinv

    one, other = lower.measures["observed"], higher.measures["observed"]
    if one.value is None or one.low is None or other.value is None or one.value <= other.value:
        return None
    high = other.high
    if exposure := _exposure(higher, event):
        high = min(float(gammaincinv(other.value * exposure + 1, 0.975)) / exposure, high or np.inf)
    if high is None:
        return None
    reach = np.hypot(one.value - one.low, high - other.value)
    freedom = min(_freedom(each, "observed") for each in (lower, higher))
    return float(intervals.upper_tail((one.value - other.value) / reach * intervals.critical_value(freedom), freedom))


def _freedom(band: Estimates, key: str) -> float:
    influence = band.estimates[key].influence
    if influence is None or (band.context.classifies and not band.dependent):
        return np.inf
    return max(float(band.spread(influence)[1]), 1)
