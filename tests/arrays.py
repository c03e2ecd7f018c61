"""Datasets made straight from arrays, in batches of any size, and seeded examples of each task."""

from functools import reduce

import numpy as np

from reporter.dataset import Batch, Grouping, ModelOutputs, Prediction
from reporter.metrics.evaluate import evaluate_dataset
from reporter.options import Options
from reporter.record.data_summary import DataSummary


class Arrays:
    training = None

    def __init__(self, actual, *predictions, labels=(), positive=None, batch=None, groups=(), kind="declared", **more):
        self.actual, self.predictions, self.more = np.asarray(actual), predictions, more
        self.size = batch or len(self.actual)
        self.groups = dict(groups)
        self.groupings = [
            Grouping(name, tuple(map(str, range(codes.max() + 1))), kind) for name, codes in self.groups.items()
        ]
        self.models = [
            ModelOutputs(
                f"m{index}",
                decisions=each.predicted is not None,
                scores=each.score is not None or each.proba is not None,
                probabilities=each.proba is not None
                or (each.score is not None and 0 <= min(each.score) <= max(each.score) <= 1),
                quantiles=tuple(each.quantiles),
            )
            for index, each in enumerate(predictions)
        ]
        self.reading = DataSummary(
            task={0: "regression", 2: "binary"}.get(len(labels), "multiclass"),
            task_detected=False,
            rows=len(self.actual),
            rows_left_out=0,
            columns={"weight": ["w"]} if "weight" in more else {},
            labels=list(labels),
            positive=positive,
            series=len(set(more["series"])) if "series" in more else None,
            benchmark="column" if "benchmark" in more else None,
        )

    def batch(self, start):
        def cut(values):
            return None if values is None else values[..., start : start + self.size]

        predictions = [
            Prediction(cut(p.predicted), cut(p.score), cut(p.proba), {q: cut(v) for q, v in p.quantiles.items()})
            for p in self.predictions
        ]
        return Batch(
            cut(np.arange(1, len(self.actual) + 1)),
            cut(self.actual),
            predictions,
            groups={name: cut(codes) for name, codes in self.groups.items()},
            series_names=[f"s{each}" for each in range(self.reading.series or 0)],
            **{name: cut(values) for name, values in self.more.items()},
        )

    def map_reduce(self, summarise, merge, groups=()):
        return reduce(merge, (summarise(self.batch(start)) for start in range(0, len(self.actual), self.size)))

    def evaluate(self, comparing=False, **options):
        return evaluate_dataset(self, Options(**options), comparing=comparing)


def regression(seed, rows=300):
    rng = np.random.default_rng(seed)
    actual = rng.lognormal(3, 0.5, rows)
    predicted = actual * rng.lognormal(0.02, 0.2, rows)
    quantiles = {0.1: predicted * 0.8, 0.5: predicted, 0.9: predicted * 1.3}
    return actual, Prediction(predicted, quantiles=quantiles), {"benchmark": actual * rng.lognormal(0, 0.4, rows)}


def binary(seed, rows=300, decimals=2):
    rng = np.random.default_rng(seed)
    score = np.clip(rng.beta(1.5, 2.5, rows).round(decimals), 0.01, 0.99)
    actual = (rng.random(rows) < score).astype(int)
    return actual, Prediction((score >= 0.5).astype(int), score), {"labels": ["no", "yes"], "positive": "yes"}


def multiclass(seed, rows=300, classes=4):
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.linspace(0.5, 1.5, classes), rows).T.copy()
    actual = (rng.random(rows) > proba.cumsum(axis=0)[:-1]).sum(axis=0)
    return actual, Prediction(proba.argmax(axis=0), proba=proba), {"labels": [f"c{each}" for each in range(classes)]}


def rmse(actual, predicted, **given):
    from sklearn.metrics import mean_squared_error

    return mean_squared_error(actual, predicted, **given) ** 0.5


def values(measures):
    return {key: measure.value for key, measure in measures.items()}
