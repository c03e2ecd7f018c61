"""The first pass: means to centre on, and a sample from which to choose bins."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reporter.dataset import Array, Batch, Dataset, Floats
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.blocks import Blocks, scramble
from reporter.metrics.core.merge import Extent
from reporter.metrics.core.terms import Centre, EvalContext
from reporter.metrics.estimation.request import scan, view

SAMPLE_ROWS = 50_000
# A sample of many classes' or models' values has fewer rows.
_SAMPLE_VALUES = 2_000_000


@dataclass
class Moments:
    weight: float
    totals: dict[str, float]
    extents: dict[str, Extent]

    @classmethod
    def of(cls, rows: NumericRows, more: tuple[str, ...] = ()) -> "Moments":
        totals = {name: rows.total(getattr(rows, name)) for name in (*Centre._fields, *more)}
        return cls(rows.total(), totals, {name: Extent.of(getattr(rows, name)) for name in Centre._fields})

    def mean(self, name: str) -> float:
        return self.totals[name] / self.weight

    @property
    def centre(self) -> Centre:
        # Clipping makes the mean of equal values exact, and so their variance zero.
        return Centre(*(self.extents[name].clip(self.mean(name)) for name in Centre._fields))


@dataclass
class FirstPass:
    """Keys of the samples: "actual", "time", "cutoff", "horizon", (model, "predicted") and (model, class)."""

    samples: dict[object, list[Floats]]
    moments: dict[int, Moments]
    class_weights: Array | None
    class_rows: Array | None
    fractional_weights: int
    horizons: Extent | None

    def sample(self, key: object) -> Floats:
        return np.concatenate(self.samples[key])

    def distinct(self, key: str) -> Floats | None:
        return np.unique(self.sample(key)) if key in self.samples else None


def survey(dataset: Dataset) -> FirstPass:
    reading = dataset.reading
    wanted = min(SAMPLE_ROWS, _SAMPLE_VALUES // (len(dataset.models) * max(len(reading.labels), 2)))
    study = EvalContext(reading, Blocks("rows", 1, reading.rows))
    return scan(dataset, partial(_survey, study, min(max(wanted, 1000) / reading.rows, 1)))


def _survey(study: EvalContext, rate: float, batch: Batch) -> FirstPass:
    chosen = np.flatnonzero(scramble(batch.row, salt=1) <= int(rate * 2**53) * 2**11 - 1)
    samples: dict[object, list[Floats]] = {
        name: [values[chosen]]
        for name in ("actual", "time", "cutoff", "horizon")
        if (values := getattr(batch, name)) is not None
    }
    moments, classes = {}, len(study.reading.labels)
    for model, prediction in enumerate(batch.predictions):
        sampled = view(study, batch, prediction, chosen)
        if not classes:
            more = ("absolute_actual", "absolute_predicted", "absolute_error")
            against = () if batch.benchmark is None else ("has_benchmark", "benchmark_error")
            moments[model] = Moments.of(NumericRows(study, batch, prediction), more + against)
            samples[model, "predicted"] = [sampled.predicted]
        elif prediction.score is not None or prediction.proba is not None:
            samples.update({(model, label): [sampled.score_of(label)] for label in range(classes)})
    return FirstPass(
        samples,
        moments,
        np.bincount(batch.actual, batch.weight, classes) if classes else None,
        np.bincount(batch.actual, minlength=classes) if classes else None,
        0 if batch.weight is None else int(np.count_nonzero(batch.weight != np.rint(batch.weight))),
        None if batch.horizon is None else Extent.of(batch.horizon),
    )
