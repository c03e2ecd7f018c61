import msgspec
import numpy as np
from sklearn.metrics import confusion_matrix

import reporter
from reporter.metrics.core.merge import Tally, merge
from reporter.result import Report


def test_a_large_confusion_table_is_sparse_and_shown_as_a_dense_one_is():
    random = np.random.default_rng(0)
    actual = np.arange(3_000) % 300
    predicted = np.where(random.random(3_000) < 0.7, actual, random.integers(0, 300, 3_000))
    report = reporter.evaluate({"y_true": actual, "y_pred": predicted}, task="multiclass", format="html")
    confusion, expected = report.record.confusion, confusion_matrix(actual, predicted)
    assert (confusion.counts, confusion.labels) == ([], [str(label) for label in range(300)])
    assert confusion.cells == [(*cell, expected[tuple(cell)]) for cell in np.argwhere(expected).tolist()]
    dense = msgspec.structs.replace(confusion, counts=expected.tolist(), cells=[])
    as_first_stored = Report(msgspec.structs.replace(report.record, confusion=dense))
    assert dict(as_first_stored.files())["report.html"] == dict(report.files())["report.html"]


def test_tallies_of_batches_merge():
    both = merge(Tally.of(np.array([0, 1, 1]), None), Tally.of(np.array([10**7, 1]), np.array([0.5, 2])))
    assert (both.codes.tolist(), both.sums.tolist()) == ([0, 1, 10**7], [1, 4, 0.5])
