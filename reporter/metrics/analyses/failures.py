"""The ways in which a model can fail a group, each tested from sums.

A model that is sound keeps its promises in any group, however hard: its totals add up, and the actuals rise with its
predictions as they do elsewhere. Only the size of its errors differs, and that is told apart as the kind "errors".
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Floats
from reporter.metrics.analyses.group_sums import Means, Sides, Sums, Terms, Test
from reporter.metrics.analyses.yardstick import Yardstick
from reporter.metrics.core.terms import OneHotTerm
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.record.diagnostics import Failure

# The least that is recorded, so that the record names no group that the report would pass over.
_OFF, _OFF_BEYOND_OTHERS, _OFF_IN_ERRORS = 0.15, 0.1, 0.5
_WORSE, _MUCH_WORSE, _RATE_GAP = 1.25, 1.5, 0.02
KEPT = 0.7
# Where the model may aim at the median, this many more of the errors must lie on the side that the total is off.
_LEAN = 0.2
# Guessing is right so seldom in any further class that it is left out.
_COMMON_CLASSES = 30


class Check(Struct):
    """One kind of failure in each group of a table. Arrays are columns, with a row for each group."""

    kind: Failure
    metric: str
    test: Test
    large: Array
    # Fields of the WeakGroup. Without a value, the metric is measured in the few groups that are found.
    facts: dict[str, Array] = {}

    def of(self, groups: slice) -> "Check":
        test, facts = Test(*(each[groups] for each in self.test)), {k: each[groups] for k, each in self.facts.items()}
        return Check(self.kind, self.metric, test, self.large[groups], facts)


class Failures(ABC):
    """It may travel to other machines, so it holds no dataset."""

    def __init__(self, evaluator: Evaluator, model: int, yardstick: Yardstick) -> None:
        self.context, self.model, self.yardstick = evaluator.context, model, yardstick
        self.outputs = evaluator.dataset.models[model]

    @abstractmethod
    def terms(self, batch: Batch) -> Terms: ...

    def completed(self, sums: Sums) -> Sums:
        """With any sums that need each group's own means."""
        return sums

    @abstractmethod
    def checks(self, sides: Sides, declared: bool) -> Iterator[Check]: ...


def failures_of(evaluator: Evaluator, model: int, yardstick: Yardstick) -> Failures:
    return (_OfClasses if evaluator.context.classifies else _OfAmounts)(evaluator, model, yardstick)


def _total_is_off(sides: Sides, level: Callable[[Means], Array], noise: Array) -> tuple[Test, Array]:
    """Two-sided: the mean error is not zero, and is beyond what the others' lean gives at this level, by how much."""
    side = np.sign(sides.these.error)

    def beyond(these: Means, others: Means) -> Array:
        return side * (these.error - others.error * level(these) / level(others))

    test = sides.test(lambda these, _: side * these.error, noise).and_also(sides.test(beyond, noise))
    return test._replace(p_value=2 * test.p_value), beyond(sides.these, sides.others)


def _rate_is_higher(sides: Sides, rate: Callable[[Means], Array], among: Callable[[Means], Any]) -> tuple[Test, Any]:
    ours, theirs = rate(sides.these), rate(sides.others)
    trials = [among(side) * side.rows for side in (sides.these, sides.others)]
    pooled = (ours * trials[0] + theirs * trials[1]) / sum(trials)
    # A group that is always wrong has no variance of its own; two equal rates would still differ by this much.
    test = sides.test(lambda a, b: rate(a) - rate(b), pooled * (1 - pooled) * (1 / trials[0] + 1 / trials[1]))
    return test, {"value": ours, "others": theirs, "ratio": ours / theirs, "rate_gap": ours - theirs}


class _OfAmounts(Failures):
    def __init__(self, evaluator: Evaluator, model: int, yardstick: Yardstick) -> None:
        super().__init__(evaluator, model, yardstick)
        moments = evaluator.first_pass.moments[model]
        self.centre, self.has_benchmark = moments.predicted.mean, evaluator.first_pass.benchmark_weight > 0
        self.signed = moments.actual.extent.low < 0

    def terms(self, batch: Batch) -> Terms:
        prediction = batch.predictions[self.model]
        rows = self.context.view(batch, prediction)
        offset, loss = rows.predicted - self.centre, self.yardstick.loss(rows)
        terms = {"error": rows.error, "squared_error": rows.squared_error, "offset": offset}
        terms |= {"squared_offset": np.square(offset), "product": offset * rows.error}
        if loss is not rows.squared_error:
            terms["loss"] = loss
        if self.signed:
            terms["magnitude"] = rows.magnitude
        if not self.yardstick.aims_at_mean:
            terms["lean"] = np.sign(rows.error)
        if self.has_benchmark:
            naive = self.yardstick.loss(self.context.view(batch, replace(prediction, predicted=batch.benchmark)))
            known = np.isfinite(naive)
            terms |= {"naive_loss": np.where(known, naive, 0), "loss_beside_naive": np.where(known, loss, 0)}
        return terms

    def _predicted(self, means: Means) -> Array:
        return self.centre + means.offset

    def _size(self, means: Means) -> Array:
        """The smaller of actual and predicted, so that an error alone cannot raise it."""
        return means.magnitude if self.signed else np.maximum(self._predicted(means) - np.maximum(means.error, 0), 0)

    def _level(self, means: Means) -> Array:
        return np.ones_like(means.offset) if self.signed else np.abs(self._predicted(means))

    def completed(self, sums: Sums) -> Sums:
        """The predictions' variance, and their covariance with the errors, within each group.

        Other groups are judged within themselves too, or what lies between them would flatter them.
        """
        means = Means(sums)
        offset, error = np.nan_to_num(means.offset), np.nan_to_num(means.error)
        centred = sums["offset"] - offset * sums["weight"]
        swing = sums["squared_offset"] - offset * (sums["offset"] + centred)
        overshoot = sums["product"] - offset * sums["error"] - error * centred
        # Equal predictions leave rounding noise.
        varies = means.squared_offset - offset**2 > 1e-9 * means.squared_offset
        return sums | {"swing": swing * varies, "overshoot": overshoot * varies}

    @staticmethod
    def _slope(means: Means) -> Array:
        """Of actual on predicted."""
        return 1 - means.overshoot / means.swing

    @staticmethod
    def _spread(means: Means) -> Array:
        """The variance of the actuals."""
        return means.squared_offset - 2 * means.product + means.squared_error - (means.offset - means.error) ** 2

    def checks(self, sides: Sides, declared: bool) -> Iterator[Check]:
        these, others = sides.these, sides.others
        # With skewed values, a group that happens to hold no large one understates its own variance.
        noise = (others.squared_error - others.error**2) * self._level(these) / self._level(others) / these.rows
        yield self._total(sides, noise)

        ours, theirs = (1 - side.squared_error / self._spread(side) for side in (these, others))
        flatter = sides.test(lambda a, b: np.fmin(self._slope(b), 1) - self._slope(a), noise / these.swing)
        # The share of the squared error that comes of predictions moving for nothing.
        wasted = these.swing * (1 - 2 * self._slope(these)) / these.squared_error
        facts = {"value": ours, "others": theirs, "skill": ours}
        if not declared:
            excess = these.rows * (these.squared_error - self._spread(these))
            whole = these.rows * these.squared_error + others.rows * others.squared_error
            usual = these.squared_error < _MUCH_WORSE**2 * others.squared_error
            facts["avoidable"] = np.where(usual, excess / whole, 1)
        yield Check("skill", "r2", flatter, (wasted >= 0.03) & (theirs > 0) & np.isfinite(ours), facts)

        root, key = 1 / self.yardstick.loss_power, self.yardstick.metric.key
        size = np.fmax(self._size(these) / self._size(others), 1)
        allowed = size if self.yardstick.has_unit else np.ones_like(size)
        harder = np.sqrt(self._spread(these) / self._spread(others)) * allowed / size
        if self.has_benchmark:
            behind, ahead = ((side.loss_beside_naive / side.naive_loss) ** root for side in (these, others))
            test = sides.test(lambda a, _: a.loss_beside_naive - a.naive_loss)
            facts = {"value": behind, "others": ahead, "ratio": behind}
            yield Check("benchmark", key, test, (behind >= _WORSE) & np.isfinite(behind) & (ahead < 1), facts)
            harder, ours = (these.naive_loss / others.naive_loss) ** root, 1 - behind**2

        def loss(means: Means) -> Array:
            return getattr(means, "loss", means.squared_error)

        ratio = (loss(these) / loss(others)) ** root / allowed
        test = sides.test(lambda a, b: loss(a) - loss(b) * allowed ** (1 / root))
        facts = {"ratio": ratio, "size_ratio": allowed, "own_ratio": ratio / np.fmax(harder / allowed, 1)}
        facts |= {"skill": ours, "noise_p_value": flatter.p_value}
        yield Check("errors", key, test, ratio >= _MUCH_WORSE, facts)

    def _total(self, sides: Sides, noise: Array) -> Check:
        these, others = sides.these, sides.others
        test, beyond = _total_is_off(sides, self._level, noise)
        predicted, gap = self._predicted(these), np.abs(these.error)
        error = np.sqrt(np.maximum(these.squared_error, others.squared_error))
        large = np.minimum(gap, beyond) >= _OFF_IN_ERRORS * error
        facts = {"actual": predicted - these.error, "predicted": predicted}
        # Values that are all zero come back from their offsets as rounding noise.
        facts = {name: mean * (np.abs(mean) > 1e-12 * (abs(self.centre) + gap)) for name, mean in facts.items()}
        if not self.signed:
            level = np.maximum(predicted, facts["actual"])
            # Where the whole model is far too low, every group is: none can be more than 100% so.
            theirs = self._predicted(others)
            shared = np.sign(these.error) * others.error / np.maximum(theirs, theirs - others.error)
            large |= (gap >= _OFF * level) & (beyond >= _OFF_BEYOND_OTHERS * level)
            large &= (shared < _OFF) | (gap >= (shared + _OFF_BEYOND_OTHERS) * level)
        if not self.yardstick.aims_at_mean:
            large &= these.lean * np.sign(these.error) >= _LEAN
        return Check("total", "me", test, large, facts | {"value": these.error, "others": others.error})


class _OfClasses(Failures):
    def __init__(self, evaluator: Evaluator, model: int, yardstick: Yardstick) -> None:
        super().__init__(evaluator, model, yardstick)
        first_pass, reading = evaluator.first_pass, evaluator.reading
        assert first_pass.class_weights is not None
        self.binary, scored = len(reading.labels) == 2, self.outputs.scores or self.outputs.probabilities
        self.rates = reading.positive is not None and self.outputs.decisions
        self.rates &= any(grouping.kind == "declared" for grouping in evaluator.dataset.groupings)
        self.labels_only = not (scored if self.binary else self.outputs.probabilities)
        self.common = min(len(reading.labels), _COMMON_CLASSES)
        self.place = np.minimum(np.argsort(np.argsort(-first_pass.class_weights)), self.common)
        self.shares = first_pass.class_weights / first_pass.class_weights.sum()
        self.curve = None
        if self.binary and scored:
            weights = first_pass.weight.values if first_pass.weight else None
            self.curve = _rate_by_score(first_pass.scores[model, 1].values, first_pass.actual.values, weights)

    def terms(self, batch: Batch) -> Terms:
        rows = self.context.view(batch, batch.predictions[self.model])
        terms: dict[str, Any] = {}
        if self.outputs.probabilities:
            # Of two classes the chance of the second; of more, the chance of a mistake.
            stated, happened = (rows.stated, rows.actual) if self.binary else (1 - rows.stated, 1 - rows.came_true)
            terms |= {"stated": stated, "error": stated - happened, "doubt": stated * (1 - stated)}
        if self.curve is not None:
            rate = np.interp(rows.score_of(1), *self.curve)
            terms |= {"rate": rate, "squared_rate": np.square(rate), "product": rate * rows.actual}
        if self.labels_only:
            terms["wrong"], terms["balanced_wrong"] = rows.loss, rows.loss / self.shares[rows.actual]
            terms["actuals"] = OneHotTerm(self.place[rows.actual], self.common)
            terms["answers"] = OneHotTerm(self.place[rows.predicted], self.common)
        if self.binary:
            terms["actual"] = rows.actual
        if self.rates:
            terms |= {"flagged": rows.predicted, "found": rows.predicted * rows.actual}
            if self.outputs.probabilities:
                terms["foreseen_found"] = rows.predicted * rows.stated
        return terms

    def checks(self, sides: Sides, declared: bool) -> Iterator[Check]:
        if self.outputs.probabilities:
            yield self._total(sides)
        if self.curve is not None or self.labels_only:
            yield self._skill(sides)
        if declared and self.rates:
            yield from self._rates(sides)
        if self.labels_only:
            yield self._errors(sides)

    def _errors(self, sides: Sides) -> Check:
        test, facts = _rate_is_higher(sides, lambda side: side.wrong, lambda _: 1)
        ours, theirs = (1 - side.actuals.max(axis=1, keepdims=True) for side in (sides.these, sides.others))
        facts |= {"own_ratio": facts["ratio"] / np.fmax(ours / theirs, 1), "skill": 1 - facts["value"] / ours}
        # A model that counts the classes alike makes many cheap mistakes on purpose, where a rare class is likely.
        shares = np.sort(self.shares)[::-1][: self.common]
        scaled = (np.nan_to_num(side.actuals / shares) for side in (sides.these, sides.others))
        ours, theirs = (each.sum(axis=1, keepdims=True) - each.max(axis=1, keepdims=True) for each in scaled)
        balanced = sides.these.balanced_wrong / sides.others.balanced_wrong / np.fmax(ours / theirs, 1)
        by_design = sides.these.balanced_wrong < ours
        facts["own_ratio"] = np.where(by_design, np.fmin(facts["own_ratio"], balanced), facts["own_ratio"])
        return Check("errors", "error_rate", test, (facts["ratio"] >= 2) & (facts["rate_gap"] >= _RATE_GAP), facts)

    def _total(self, sides: Sides) -> Check:
        these, others = sides.these, sides.others
        test, beyond = _total_is_off(sides, lambda side: side.doubt + 1e-12, these.doubt / these.rows)
        actual = np.round(these.stated - these.error, 12)
        # Relative to the rarer outcome, so that it does not matter which class is called positive.
        level = np.minimum(np.maximum(actual, these.stated), 1 - np.minimum(actual, these.stated))
        large = (np.abs(these.error) >= _OFF * level) & (beyond >= _OFF_BEYOND_OTHERS * level)
        facts = {"actual": actual, "predicted": these.stated, "value": these.error, "others": others.error}
        if self.binary:
            return Check("total", "oe_ratio", test, large, facts)
        return Check("total", "error_rate", test, large & (these.error < 0), facts)

    def _moments(self, means: Means) -> tuple[Array, Array]:
        """The covariance of the model's output with the outcome, and its variance."""
        if self.labels_only:
            by_chance = (means.actuals * means.answers).sum(axis=1, keepdims=True)
            together, swing = 1 - means.wrong - by_chance, 1 - np.square(means.answers).sum(axis=1, keepdims=True)
        else:
            together, swing = means.product - means.rate * means.actual, means.squared_rate - means.rate**2
        return together, np.where(swing > 1e-12, swing, np.nan)

    def _skill(self, sides: Sides) -> Check:
        """Where the scores have a narrow range they cannot rank well, but the outcome still rises with them."""

        def slope(means: Means) -> Array:
            return np.divide(*self._moments(means))

        these, theirs = sides.these, slope(sides.others)
        doubt = np.maximum(these.wrong, 0.1) / 2 if self.labels_only else these.rate - these.squared_rate
        test = sides.test(lambda a, b: slope(b) - slope(a), doubt / these.rows / self._moments(these)[1])
        kept = slope(these) / theirs
        metric = "roc_auc" if not self.labels_only else "balanced_accuracy" if self.binary else "kappa"
        return Check("skill", metric, test, (kept <= KEPT) & (theirs > 0), {"skill": kept})

    def _rates(self, sides: Sides) -> Iterator[Check]:
        rates: dict[str, Callable[[Array, Array, Array], Array]] = {
            "fpr": lambda positive, flagged, found: (flagged - found) / (1 - positive),
            "fnr": lambda positive, _, found: 1 - found / positive,
        }
        for key, rate in rates.items():
            test, facts = _rate_is_higher(
                sides,
                lambda side, rate=rate: rate(side.actual, side.flagged, side.found),  # type: ignore[misc]
                (lambda side: 1 - side.actual) if key == "fpr" else (lambda side: side.actual),
            )
            if self.outputs.probabilities:
                ours, theirs = (rate(m.stated, m.flagged, m.foreseen_found) for m in (sides.these, sides.others))
                facts["foreseen"] = ours - theirs >= facts["rate_gap"] / 2
            yield Check("rate", key, test, (facts["ratio"] >= _WORSE) & (facts["rate_gap"] >= _RATE_GAP), facts)


def _rate_by_score(scores: Floats, actual: Array, weights: Floats | None) -> tuple[Floats, Floats]:
    """Points through which any score, calibrated or not, becomes the share of positives among like scores."""
    bins = int(np.clip(len(scores) ** (1 / 3) / 2, 2, 12))
    place = np.searchsorted(np.unique(np.quantile(scores, np.arange(1, bins) / bins)), scores)
    if not place.any():
        # Most rows share the top score.
        place += scores == scores.max()
    weights = np.ones(len(scores)) if weights is None else weights
    weight, score, rate = (np.bincount(place, weights * each) for each in (1, scores, actual))
    return (score / weight)[weight > 0], (rate / weight)[weight > 0]
