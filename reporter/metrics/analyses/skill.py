"""Sets each model beside the simple alternatives, and says whether it beats the best of them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import asdict, replace
from msgspec.structs import replace as with_fields

from reporter.metrics.analyses.baseline import Alternative
from reporter.metrics.analyses.chance import by_chance, p_value_of_chance
from reporter.metrics.catalogue.metric import BestConstant, Metric
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.estimate import power_of
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest
from reporter.metrics.estimation.result import Estimates
from reporter.record.data_summary import HorizonReading
from reporter.record.measure import MetricInfo, badness, shortfall
from reporter.record.skill import Contest, Doubt, Outcome, Skill

SIGNIFICANCE = 0.05
# A useless model's luck is a slight gain, so such a gain needs p < 0.01, or an interval this many times as wide.
_STRICT, _STRICT_REACH = 0.01, 1.31
# An error this many times the alternative's is a loss on these rows, even where they allow no test.
_HOPELESS, _HOPELESS_ROWS = 3, 12
# From one origin of a real series, an equally good forecast had this many times the error in 4% of trials.
_HOPELESS_FROM_ONE_ORIGIN = 2
# A gain under the first is a tie however many rows prove it. One over the second is no tie, however few rows there are.
_NEGLIGIBLE, _LARGE = 0.001, 0.1
# A few huge values, which only the model foresaw, blunt a test of squared errors. From this gain on, a proven gain in
# sMAPE, in which no row can count much, stands in for it.
_OVERWHELMING = 0.5


class Contests:
    """`requests` must be measured along with the whole models."""

    def __init__(
        self, evaluator: Evaluator, metric: Metric, alternatives: Sequence[Alternative], wholes: Sequence[MetricRequest]
    ) -> None:
        self.evaluator, self.metric, self.wholes = evaluator, metric, wholes
        # By alternative: its request, and each model's on the same rows.
        self.pairs: dict[Alternative, tuple[MetricRequest, Sequence[MetricRequest]]] = {}
        metrics = [metric, CATALOGUE["smape"]] if metric.best_constant is BestConstant.MEAN else [metric]
        for each in alternatives:
            narrowed = [
                replace(whole, metrics=metrics, selection=each.rows, centre=None, extras=None) for whole in wholes
            ]
            own = replace(narrowed[0], model=each.predict, absent=evaluator.absent(each.outputs))
            self.pairs[each] = own, narrowed if each.rows else wholes
        self.requests = [
            request for own, models in self.pairs.values() for request in (own, *models) if request not in wholes
        ]

    def judge(self, model: int, results: Mapping[MetricRequest, Estimates]) -> Skill:
        whole, key = results[self.wholes[model]], self.metric.key
        if whole.measures[key].value is None or self._nothing_to_predict():
            return Skill(outcome="unknown", baseline=None, metric=key, doubt="undefined")
        contests = list(self._against_chance(whole)) if whole.context.classifies else []
        for alternative, (own, models) in self.pairs.items():
            if own in results and (contest := self._paired(alternative, results[models[model]], results[own])):
                contests.append(contest)
        if not contests:
            value = whole.measures[key].value
            return Skill(outcome="unknown", baseline=None, metric=key, value=value, doubt="no-alternative")
        assumed = dict.fromkeys(each.assumes for each in contests if each.assumes)
        readings = {
            reading: self._hardest([each for each in contests if each.assumes in (reading, None)])
            for reading in assumed
        }
        hardest = self._hardest(contests)
        outcome, doubt = _under_every_reading(readings) if readings else (hardest.outcome, "too-few-rows")
        if readings and outcome in ("ties", "loses"):
            # The claim rests on the reading that is kindest to the model.
            hardest = max((each for each in readings.values() if each.outcome == outcome), key=lambda each: each.margin)
        return Skill(
            **asdict(with_fields(hardest, outcome=outcome)),
            metric=key,
            doubt=doubt if outcome == "unknown" else None,
            readings=readings,
            contests=contests,
        )

    def _nothing_to_predict(self) -> bool:
        """Where all actuals are equal, a constant that is chosen in hindsight is perfect, which shows nothing."""
        if (weights := self.evaluator.first_pass.class_weights) is not None:
            return bool(np.count_nonzero(weights) < 2)
        extent = self.evaluator.first_pass.moments[0].actual.extent
        return self.evaluator.reading.task != "forecast" and extent.low == extent.high

    def _hardest(self, contests: Sequence[Contest]) -> Contest:
        """An alternative that the model is shown to lose to, or is not shown to beat, comes before a closer one."""
        order = {"loses": 0, "ties": 1, "unknown": 1, "beats": 2}
        return min(contests, key=lambda each: (order[each.outcome], each.margin))

    def _paired(self, alternative: Alternative, ours: Estimates, theirs: Estimates) -> Contest | None:
        value, baseline_value = (each.measures[self.metric.key].value for each in (ours, theirs))
        if value is None or baseline_value is None:
            return None
        difference = paired_difference(ours, theirs, self.metric.key)
        contest = Contest(
            outcome="unknown",
            baseline=alternative.kind,
            constant=alternative.constant,
            assumes=alternative.assumes,
            rows=ours.summary.rows,
            value=value,
            baseline_value=baseline_value,
            p_value=difference.p_value,
        )
        if difference.p_value is not None:
            decide(contest, self.metric.info, difference.p_value < SIGNIFICANCE)
            if contest.outcome == "unknown" and contest.margin >= _OVERWHELMING and "smape" in theirs.estimates:
                bounded = paired_difference(ours, theirs, "smape")
                if (bounded.high or 0) < 0:
                    contest.outcome, contest.p_value = "beats", None
            if contest.outcome == "unknown" and self._plainly_loses(contest, theirs):
                contest.outcome, contest.p_value = "loses", None
            return contest
        # Every block of rows gives the very same difference.
        return decide(
            contest, self.metric.info, True if difference.cause == "no-variation" else self._by_interval(contest, ours)
        )

    def _plainly_loses(self, contest: Contest, theirs: Estimates) -> bool:
        """Where the test allows so much for luck that it can show little, the size of the loss decides."""
        one_origin = theirs.context.blocks.one_origin
        factor = (_HOPELESS_FROM_ONE_ORIGIN if one_origin else _HOPELESS) ** power_of(self.metric)
        return (one_origin or theirs.wandering) and contest.rows >= _HOPELESS_ROWS and 1 - contest.margin >= factor

    def _against_chance(self, ours: Estimates) -> Iterator[Contest]:
        value, direction = ours.measures[self.metric.key].value, self.metric.direction
        if levels := list(by_chance(self.metric, ours)):
            level = min(levels, key=lambda each: badness(each, direction))
            contest = Contest(
                outcome="unknown", baseline="guessing", rows=ours.summary.rows, value=value, baseline_value=level
            )
            yield decide(contest, self.metric.info, self._by_interval(contest, ours))

    def _by_interval(self, contest: Contest, ours: Estimates) -> bool | None:
        """For a classifier with no paired test: whether its own result is clear of the alternative's."""
        measure, value, level = ours.measures[self.metric.key], contest.value or 0, contest.baseline_value
        if level is None or not any(True for _ in by_chance(self.metric, ours)):
            return None
        if measure.low is not None and measure.high is not None:
            gain = 1 - shortfall(value, self.metric.info) / (shortfall(level, self.metric.info) or 1)
            reach = _STRICT_REACH if 0 < gain < _LARGE else 1
            return not reach * (measure.low - value) <= level - value <= reach * (measure.high - value)
        if ours.dependent and measure.cause == "too-few-blocks":
            return None
        contest.p_value = p_value_of_chance(self.metric, ours)
        return contest.p_value < SIGNIFICANCE


def decide(contest: Contest, info: MetricInfo, significant: bool | None) -> Contest:
    """`significant` is None where there is no test."""
    ours, theirs = (shortfall(each or 0, info) for each in (contest.value, contest.baseline_value))
    contest.gain = (theirs - ours) / abs(theirs) if theirs else None if ours else 0
    size = 1 if contest.gain is None else abs(contest.gain)
    if ours < theirs and size < _LARGE and (contest.p_value or 0) >= _STRICT:
        significant = False
    elif significant is None and ours >= _HOPELESS * theirs > 0 and contest.rows >= _HOPELESS_ROWS:
        significant = True
    if significant and size >= _NEGLIGIBLE:
        contest.outcome = "beats" if ours < theirs else "loses"
    elif size < (_NEGLIGIBLE if significant is None else _LARGE):
        contest.outcome = "ties"
    return contest


def _under_every_reading(readings: Mapping[HorizonReading, Contest]) -> tuple[Outcome, Doubt]:
    """What holds however far ahead the rows were predicted, and why nothing does if so."""
    outcomes = {each.outcome for each in readings.values()}
    if "all" not in readings:
        # With no history, the only naive forecast is one that knew as much as any model could have.
        ahead = (readings["one-step"].gain or 0) > 0
        return "beats" if outcomes == {"beats"} else "unknown", "too-few-rows" if ahead else "horizon"
    if outcomes == {"ties", "loses"}:
        return "ties", "horizon"
    agree = len({(each.gain or 0) > 0 for each in readings.values()}) == 1 and "unknown" in outcomes
    return outcomes.pop() if len(outcomes) == 1 else "unknown", "too-few-rows" if agree else "horizon"
