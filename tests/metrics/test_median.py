import numpy as np
import pytest

from reporter.metrics.core.distribution import median


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("rows", [1, 2, 3, 1000, 1001])
def test_the_median_of_batches_is_numpys(rows, repeats):
    values = np.random.default_rng(rows).normal(size=rows)
    collected = [(batch, None) for batch in np.array_split(values, 3)]
    assert median(collected, None, repeats) == pytest.approx(np.median(values), rel=1e-14)
