"""Bins at a sample's deciles, for features in `data` and for scores in `metrics`."""

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats


class Deciles(Struct, frozen=True):
    """A bin includes its upper edge. The last bin is for missing values."""

    edges: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "Deciles":
        known = np.flatnonzero(np.isfinite(values))
        if not len(known):
            return cls(np.zeros(0))
        order = known[np.argsort(values[known])]
        reached = np.arange(1, len(order) + 1) if weights is None else np.cumsum(weights[order])
        cuts, repeats = np.unique(
            values[order[np.searchsorted(reached, reached[-1] * np.arange(1, 10) / 10)]], return_counts=True
        )
        # A value that spans several deciles, such as zero, gets a bin of its own.
        return cls(np.union1d(cuts, np.nextafter(cuts[repeats > 1], -np.inf)))

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def find(self, values: Floats) -> Array:
        # For a few edges this is several times quicker than a search.
        codes = np.isnan(values).view(np.uint8) * np.uint8(self.bins - 1)
        for edge in self.edges:
            codes += (values > edge).view(np.uint8)
        return codes
