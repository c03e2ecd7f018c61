"""A plot that finds room for labels beside its lines."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reporter.render.colour import Pen
from reporter.render.plot import FONT_SIZE, Plot
from reporter.render.svg import LETTER_WIDTH
from reporter.render.ticks import Axis

# Letters are narrower than the digits that LETTER_WIDTH is for.
_LETTER = 0.9 * LETTER_WIDTH * FONT_SIZE
# The part of a label's width that lies left of its anchor, and how far it keeps from a point.
_ALIGNMENTS = {"left": (0, 4), "right": (1, -4), "center": (0.5, 0)}


class LabelledPlot(Plot):
    def __init__(self, x: Axis, y: Axis) -> None:
        # Pixels along the lines and labels drawn so far.
        self._taken = [np.empty((0, 2))]
        super().__init__(x, y)

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        super().line(x, y, pen)
        points = self.data.transform(np.column_stack([x, y]))
        along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        steps = np.arange(0, along[-1], 2)
        self._taken.append(np.column_stack([np.interp(steps, along, each) for each in points.T]))

    def label_near(self, text: str, x: ArrayLike, y: ArrayLike, gap: float = 7) -> None:
        """Beside the first of these points where it covers least."""
        taken, width, half = np.concatenate(self._taken), len(text) * _LETTER, FONT_SIZE / 2
        places: list[tuple[float, Any, Any, str, float]] = []
        for point, dy, align in product(np.column_stack([x, y]), (gap, -gap), _ALIGNMENTS):
            before, dx = _ALIGNMENTS[align]
            centre = self.data.transform(point) + np.array([dx + (0.5 - before) * width, dy])
            covered = np.count_nonzero((np.abs(taken - centre) <= (width / 2 + 1, half)).all(axis=1))
            inside = self.box.contains(*centre - (width / 2, half)) and centre[0] + width / 2 <= self.box.x1
            places.append((float(covered) if inside else np.inf, point, centre, align, dy))
        _, point, centre, align, dy = min(places, key=lambda place: place[0])
        self.label(point[0], point[1], text, align, _ALIGNMENTS[align][1], dy)
        self._taken.append(centre + np.mgrid[-width / 2 : width / 2, -half:half:2].reshape(2, -1).T)
