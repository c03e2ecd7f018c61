"""A plot that finds room for labels beside its lines."""

from itertools import product
from typing import Any

import numpy as np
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
        room = np.linalg.norm(others - anchors[:, None], axis=2).min(axis=1).clip(max=12)
        half = np.array([len(text) * _LETTER / 2 + 1, FONT_SIZE / 2 + 1])
        tips = anchors[:, None] + _REACHES
        centres = tips + np.sign(_REACHES) * half

        def near(points: np.ndarray, margin: float) -> np.ndarray:
            (across, up), low, high = points.T.copy(), centres - (half + margin), centres + (half + margin)
            within = (across >= low[..., :1]) & (across <= high[..., :1]) & (up >= low[..., 1:]) & (up <= high[..., 1:])
            # Narrow sums are quicker, and there are at most 800 points.
            return within.sum(axis=2, dtype=np.uint16).astype(int)

        inside = ((centres - half >= self.box.p0) & (centres + half <= np.add(self.box.p1, (2, 6)))).all(axis=2)
        lengths = np.hypot(*_REACHES.T)
        cost = (
            200 * (near(own, 0) + near(others, 1))
            + 20 * (near(others, 12) > 0)
            + lengths
            + 120 / (room[:, None] + 0.5)
            + 1e6 * ~inside
        )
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
