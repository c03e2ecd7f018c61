"""A plot that finds room for labels beside its lines."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from reporter.render.colour import Pen, legible
from reporter.render.plot import FONT_SIZE, Plot
from reporter.render.svg import LETTER_WIDTH
from reporter.render.ticks import Axis

# Letters are narrower than the digits that LETTER_WIDTH is for.
_LETTER = 0.9 * LETTER_WIDTH * FONT_SIZE
# The part of a label's width that lies left of its anchor, and how far it keeps from a point.
_ALIGNMENTS = {"left": (0, 4), "right": (1, -4), "center": (0.5, 0)}
# From a point of a line to where its name may start.
_DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (0.7, -0.7), (-0.7, 0.7), (0.7, 0.7), (-0.7, -0.7))
_REACHES = np.concatenate([np.multiply(_DIRECTIONS, length) for length in (4, 12, 22, 34, 48, 64, 82)])


class _PointCounts:
    """A summed-area table of the points in and near a box, to the pixel."""

    def __init__(self, points: np.ndarray, box: Bbox) -> None:
        self._start, self._size = box.p0 - 20, np.array(box.size, int) + 40
        cells = np.floor(points - self._start)
        cells = cells[((cells >= 0) & (cells < self._size)).all(axis=1)].astype(int)
        table = np.zeros(self._size + 1, np.int16)
        np.add.at(table, tuple(cells.T + 1), 1)
        self._table = table.cumsum(axis=0, dtype=np.int16).cumsum(axis=1, dtype=np.int16)

    def around(self, centres: np.ndarray, half: np.ndarray) -> np.ndarray:
        corners = (np.rint(centres + each - self._start).clip(0, self._size).astype(int) for each in (-half, half))
        (left, low), (right, high) = (np.moveaxis(each, -1, 0) for each in corners)
        table = self._table
        return (table[right, high] - table[left, high] - table[right, low] + table[left, low]).astype(int)


class LabelledPlot(Plot):
    def __init__(self, x: Axis, y: Axis, **size: Any) -> None:
        # Pixels along the lines and labels drawn so far.
        self._taken = [np.empty((0, 2))]
        super().__init__(x, y, **size)

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        super().line(x, y, pen)
        self._taken.append(self._along(x, y))

    def name_line(self, text: str, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """Names a line that is drawn: beside it, or where there is room, with a leader to where it runs alone."""
        own = self._along(x, y)
        # From the right, where the eye leaves a line.
        anchors = own[np.linspace(len(own) - 1, 0, 20).astype(int)][1:-1]
        others = np.concatenate([[(-99, -99)], *(each for each in self._taken if not np.array_equal(each, own))])
        others = others[:: 1 + len(others) // 800]
        room = np.hypot(*(others.T[:, None] - anchors.T[..., None])).min(axis=1).clip(max=12)
        half = np.array([len(text) * _LETTER / 2 + 1, FONT_SIZE / 2 + 1])
        tips = anchors[:, None] + _REACHES
        centres = tips + np.sign(_REACHES) * half

        of_own, of_others = _PointCounts(own, self.box), _PointCounts(others, self.box)
        covered = of_own.around(centres, half) + of_others.around(centres, half + 1)
        crowded = of_others.around(centres, half + 12) > 0
        inside = ((centres - half >= self.box.p0) & (centres + half <= np.add(self.box.p1, (2, 6)))).all(axis=2)
        lengths = np.hypot(*_REACHES.T)
        cost = 200 * covered + 20 * crowded + lengths + 120 / (room[:, None] + 0.5) + 1e6 * ~inside
        anchor, reach = np.unravel_index(cost.argmin(), cost.shape)
        to_data = self.data.inverted().transform
        if lengths[reach] > 8 or room[anchor] < 6:
            leader = to_data([anchors[anchor], tips[anchor, reach]])
            self.line(leader[:, 0], leader[:, 1], Pen(colour, 0.5))
        side = int(np.sign(_REACHES[reach, 0]))
        at = to_data(centres[anchor, reach] - (side * (half[0] - 1), 0))
        self.label(at[0], at[1], text, ("center", "left", "right")[side], colour=legible(colour))
        self._taken.append(centres[anchor, reach] + np.mgrid[-half[0] : half[0] : 4, -5:6:5].reshape(2, -1).T)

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

    def _along(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        points = self.data.transform(np.column_stack([x, y]))
        along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        steps = np.arange(0, along[-1] + 1e-9, max(2, along[-1] / 600))
        return np.column_stack([np.interp(steps, along, each) for each in points.T])
