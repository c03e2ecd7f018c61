"""Sets of labels. Each label has the metrics of a binary task, and their averages are scikit-learn's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Array, Dataset
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.labels import LabelRows
from reporter.metrics.catalogue.metric import Metric, OfMeans, OfRanking, Share, Total
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import EvalContext, Term, View
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.estimate import Estimate, undefined
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.proportions import from_counts
from reporter.metrics.estimation.ranks import from_rankings
from reporter.metrics.estimation.request import InGroup
from reporter.metrics.estimation.result import Estimates
from reporter.metrics.targets.first_pass import FirstPass
from reporter.metrics.targets.guessing import decisions_against_guessing, scores_against_guessing
from reporter.metrics.targets.scores import rank_labels
from reporter.metrics.targets.sums import GAPS, Measured, estimated, holding, known_weight, model_request, sum_by_block
from reporter.record.measure import Measure, Measures
from reporter.record.skill import BaselineKind

_OUTCOMES = (LabelRows.hits, LabelRows.false_alarms, LabelRows.misses)
_TERMS = (*_OUTCOMES, LabelRows.wrong_share, LabelRows.all_right)
_OF_EACH = ("tp", "fp", "fn", "tn", "precision", "recall", "f1", "fpr")
_OF_SCORES = ("roc_auc", "average_precision")
# Where more than this share of the labels have too few rows to resample, they decide a macro average.
_MOST_RARE = 0.1


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)


_RATES: dict[str, Callable[..., Array]] = {
    "precision": lambda tp, fp, fn: _ratio(tp, tp + fp),
    "recall": lambda tp, fp, fn: _ratio(tp, tp + fn),
    "f1": lambda tp, fp, fn: _ratio(2 * tp, 2 * tp + fp + fn),
}


def _averages(name: str, positives: Array) -> Iterator[Metric]:
    """`positives` counts each label's rows."""
    rate, word = _RATES[name], "F1" if name == "f1" else name
    rare = positives < MIN_BLOCKS
    pooled = {"precision": "ΣTP / (ΣTP + ΣFP)", "recall": "ΣTP / (ΣTP + ΣFN)", "f1": "2ΣTP / (2ΣTP + ΣFP + ΣFN)"}
    kinds = {
        "macro": (
            f"Unweighted mean of the labels' {word}",
            "Every label counts alike, however rare. Where it is undefined for a label, that counts as 0.",
            f"mean of the labels' {word}",
            lambda *outcomes: rate(*outcomes).mean(-1),
            rare.mean(),
        ),
        "weighted": (
            f"Mean of the labels' {word}, weighted by their rows",
            "Common labels count most. Where it is undefined for a label, that counts as 0.",
            f"Σ label's share of the actual labels · its {word}",
            lambda tp, fp, fn: _ratio((rate(tp, fp, fn) * (tp + fn)).sum(-1), (tp + fn).sum(-1)),
            0 if name == "recall" else _ratio(positives[rare].sum(), positives.sum()),
        ),
        "micro": (
            f"{word[0].upper()}{word[1:]} of all labels pooled",
            "Every decision on a label counts alike, so common labels count most.",
            pooled[name],
            lambda *outcomes: rate(*(each.sum(-1) for each in outcomes)),
            0,
        ),
    }
    for kind, (title, meaning, formula, function, of_rare) in kinds.items():
        compute = OfMeans(_OUTCOMES, function, no_interval="too-few-rows" if of_rare > _MOST_RARE else None)
        yield replace(CATALOGUE[f"{name}_{kind}"], title=title, meaning=meaning, formula=formula, compute=compute)


def _of_decisions(positives: Array) -> list[Metric]:
    averages = (each for name in _RATES for each in _averages(name, positives))
    of_known = OfMeans((LabelRows.wrong_share, GAPS), lambda wrong, gaps: wrong / (1 - gaps.mean(-1)))
    return [replace(CATALOGUE["hamming_loss"], compute=of_known), CATALOGUE["subset_accuracy"], *averages]


class Labels:
    baseline: BaselineKind = "fixed-labels"

    def __init__(self, dataset: Dataset, context: EvalContext, first_pass: FirstPass) -> None:
        self.dataset, self.context, self.positives = dataset, context, first_pass.nonzero
        self.decided = _of_decisions(self.positives)
        self.metrics: Sequence[Metric] = [*self.decided, *(CATALOGUE[key] for key in (*_OF_SCORES, *_OF_EACH))]
        # As with two classes, scores are judged by their ranking, which needs no threshold.
        scored = all(model.scores for model in dataset.models)
        of_decisions = "f1_micro" if np.mean(self.positives < MIN_BLOCKS) > _MOST_RARE else "f1_macro"
        self.primary, self.by_target = ("roc_auc", "roc_auc") if scored else (of_decisions, "f1")

    def measure(self) -> list[Measured]:
        requests = [model_request(self.context, at, None, None) for at in range(len(self.dataset.models))]
        return [self._measured(*each) for each in sum_by_block(self.dataset, self.context, _TERMS, requests).items()]

    def in_groups(self, model: int, groups: Sequence[InGroup]) -> dict[int, tuple[int, Measures]]:
        requests, found = [model_request(self.context, model, None, each) for each in groups], {}
        for at, summary in sum_by_block(self.dataset, self.context, _TERMS, requests).items():
            shares = _actual(summary).sum(axis=0) / summary.sums[View.weight].sum()
            found[at] = summary.rows, estimated(self.context, summary, _of_decisions(shares * summary.rows)).measures
        return found

    def _measured(self, model: int, summary: BlockSums) -> Measured:
        whole = estimated(self.context, summary, self.decided)
        counts = estimated(
            self.context, replace(summary, squares=_by_outcome(summary.squares)), (), _by_outcome(summary.sums)
        )
        each: list[dict[str, Estimate]] = [{} for _ in self.positives]
        for metric in map(CATALOGUE.__getitem__, _OF_EACH):
            assert isinstance(metric.compute, Share | Total)
            for own, estimate in zip(each, from_counts(counts, metric, metric.compute, slice(None)), strict=True):
                own[metric.key] = estimate
        alternatives = dict(self._fixed_sets(summary))
        scored = self.dataset.models[model].scores
        counts.ranks = rank_labels(self.dataset, self.context, model, self.positives) if scored else Ranks(None, {})
        for metric in map(CATALOGUE.__getitem__, _OF_SCORES):
            assert isinstance(metric.compute, OfRanking)
            ranked = partial(from_rankings, counts, metric, metric.compute)
            whole.estimates[metric.key] = ranked(list(range(len(each)))) if scored else undefined("no-scores")
            for label, own in enumerate(each if scored else ()):
                own[metric.key] = ranked([label])
        if scored:
            _allow_for_bias(whole.measures["average_precision"], counts.ranks, self.positives)
            guess = Estimate(Measure(value=0.5), np.zeros(int(whole.occupied.sum())))
            alternatives["roc_auc"] = "guessing", holding(whole, {"roc_auc": guess})
        against_guessing = scores_against_guessing if self.by_target == "roc_auc" else decisions_against_guessing
        results = [holding(whole, own) for own in each]
        return Measured(whole, results, self.positives.tolist(), partial(against_guessing, counts), alternatives)

    def _fixed_sets(self, summary: BlockSums) -> Iterator[tuple[str, tuple[BaselineKind, Estimates]]]:
        """For each metric, the one set of labels that does best if every row is given it. No guessing does better."""
        actual, weight = _actual(summary), known_weight(summary.sums)
        positive, known = actual.sum(axis=0), weight.sum(axis=0)
        falling = np.argsort(-(shares := positive / known))
        pooled = np.cumsum(positive[falling]) / (positive.sum() + np.cumsum(known[falling]))
        best = {
            "f1_macro": shares > 0,
            "f1_weighted": shares > 0,
            "f1_micro": shares >= shares[falling[pooled.argmax()]],
            "hamming_loss": shares > 0.5,
        }
        for metric in self.decided:
            if (given := best.get(metric.key)) is not None:
                tp, fp, fn = actual * given, (weight - actual) * given, actual * ~given
                sums = dict(zip(_TERMS, (tp, fp, fn, (fp + fn).mean(axis=1)), strict=False))
                yield metric.key, ("fixed-labels", estimated(self.context, summary, [metric], sums))


def _allow_for_bias(mean: Measure, ranks: Ranks, positives: Array) -> None:
    """A label's average precision runs high by a row or two. Averaging labels removes noise, but not that."""
    if mean.low is not None:
        bias = np.mean([(1 - each.average_precision) / positives[label] for label, each in ranks.rankings.items()])
        mean.low = max(mean.low - 2 * float(bias), 0)


def _actual(summary: BlockSums) -> Array:
    return summary.sums[LabelRows.hits] + summary.sums[LabelRows.misses]


def _by_outcome(sums: dict[Term, Array]) -> dict[Term, Array]:
    """With the terms that each label has as a class against the rest."""
    if not sums:
        return {}
    tp, fp, fn = (sums[term] for term in _OUTCOMES)
    tn = known_weight(sums, less=tp + fp + fn)
    return sums | {ClassRows.tp: tp, ClassRows.fp: fp, ClassRows.fn: fn, ClassRows.tn: tn}
