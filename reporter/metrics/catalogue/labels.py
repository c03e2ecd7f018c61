"""The terms and metrics of sets of labels. A term of the labels has them first, and the rows last."""

from functools import partial

from reporter.dataset import Array
from reporter.metrics.catalogue.metric import Metric, OfMeans, Share
from reporter.metrics.core.terms import View, term


class LabelRows(View):
    classifies = True

    @term(shared=True)
    def hits(self) -> Array:
        return self.actual & self.predicted

    @term(shared=True)
    def false_alarms(self) -> Array:
        return self.predicted > self.actual

    @term(shared=True)
    def misses(self) -> Array:
        return self.actual > self.predicted

    @term(shared=True)
    def wrong_share(self) -> Array:
        return (self.actual != self.predicted).mean(axis=0)

    @term()
    def all_right(self) -> Array:
        return self.wrong_share == 0


_overall = partial(Metric, tasks=("multilabel",), layer="overall", unit="fraction", bounds=(0, 1), in_slices=True)

METRICS = [
    _overall(
        "hamming_loss", "Hamming loss", "Share of wrong label decisions",
        "How often a label is missed or wrongly given. Where labels are rare, it is low even for a useless model.",
        "(ΣFP + ΣFN) / (rows · labels)", OfMeans((LabelRows.wrong_share,)),
    ),
    _overall(
        "subset_accuracy", "Subset accuracy", "Share of rows with every label right",
        "How often the predicted set of labels is exactly the actual one.", "rows with no wrong label / rows",
        Share((LabelRows.all_right, View.weight)), direction="higher",
    ),
]  # fmt: skip
