"""Matplotlib patches and texts whose every property is given, so that rcParams neither change them nor are changed.

They need no Figure, whose import brings every kind of Axes and takes longer than drawing a report's figures.
"""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxTransform, IdentityTransform, Transform
from numpy.typing import ArrayLike

from reporter.render.colour import GRID, GUIDE, INK, SOFT, Pen
from reporter.render.model import Drawing
from reporter.render.svg import LETTER_WIDTH, CompactSVG
from reporter.render.ticks import Axis

WIDTH, HEIGHT = 300, 166
# As in layout/parts.html.
FONT_SIZE = 9.5


class Plot:
    """Positions are in the data's units; widths and offsets in pixels."""

    def __init__(
        self, x: Axis, y: Axis, *, width: int = WIDTH, height: int = HEIGHT, box: Bbox | None = None, title: str = ""
    ) -> None:
        """A plot given its own `box` has no grid or ticks. One of several panels has a `title`."""
        self.x, self.y, self.width, self.height, self.framed, self.title = x, y, width, height, box is None, title
        self._artists: list[PathPatch | Text] = []
        left = 6 + max(map(_width, y.ticks.values()), default=0)
        self.box = box or Bbox.from_extents(left, 17, width - 3, height - (22 if title else 7))
        self.data = BboxTransform(Bbox.from_extents(x.low, y.low, x.high, y.high), self.box)
        if box is None:
            self.x = x._replace(ticks=self._apart(x.ticks))
            self._frame()
        self._frame_artists = len(self._artists)

    @property
    def marks(self) -> list[Any]:
        """The patches and texts that are not the frame's."""
        return self._artists[self._frame_artists :]

    def line(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        self._add(Path(np.column_stack([x, y])), self.data, pen=pen)

    def segments(self, starts: ArrayLike, ends: ArrayLike, pen: Pen) -> None:
        self._add(_separate(np.stack([starts, ends], axis=1)), self.data, pen=pen)

    def areas(self, polygons: ArrayLike, colour: str) -> None:
        """Polygons with equally many corners, as one path."""
        self._add(_separate(np.asarray(polygons)), self.data, fill=colour)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float, opacity: float = 1) -> None:
        """Very short strokes with round ends: one path, where markers would take an element each."""
        centres = self.data.transform(np.column_stack([x, y]))
        strokes = _separate(np.stack([centres, np.add(centres, (0.2, 0))], axis=1))
        self._add(strokes, IdentityTransform(), pen=Pen(colour, size), capstyle="round", alpha=opacity)

    def marker(self, x: float, y: float, pen: Pen) -> None:
        outline = Path([*pen.marker, pen.marker[0]], closed=True)
        self._add(outline, Affine2D().translate(*self.data.transform((x, y))), pen=Pen(pen.colour, 1.4))

    def label(
        self, x: float, y: float, text: str, align: Any = "center", dx: float = 0, dy: float = 0, colour: str = SOFT
    ) -> None:
        """Centred on its height, and kept inside the figure."""
        left, bottom = self.data.transform((x, y))
        position = self._inside(left + dx, text if align == "center" else ""), bottom + dy - 0.35 * FONT_SIZE
        if text and np.isfinite(position).all():
            self._artists.append(Text(*position, text, horizontalalignment=align, color=colour, usetex=False))

    def drawing(self) -> Drawing:
        renderer = CompactSVG(self.height)
        for artist in sorted(self._artists, key=lambda each: each.zorder):
            if isinstance(artist, Text):
                renderer.write(artist)
            else:
                artist.draw(renderer)
        return Drawing(self.width, self.height, "".join(renderer.elements), self.x.scale, self.y.scale, [self])

    def _inside(self, centre: float, text: str) -> float:
        return min(max(centre, _width(text) / 2), self.width - _width(text) / 2)

    def _apart(self, ticks: dict[float, str]) -> dict[float, str]:
        """Every tick, or every second or third, so that no two labels touch."""

        def fit(kept: list[tuple[float, str]]) -> bool:
            spans = [(self._inside(self.data.transform((at, 0))[0], text), _width(text) / 2) for at, text in kept]
            return all(right - left >= one + other + 4 for (left, one), (right, other) in pairwise(spans))

        thinned = (list(ticks.items())[::step] for step in count(1))
        return dict(next(kept for kept in thinned if fit(kept)))

    def _frame(self) -> None:
        x, y = self.x, self.y
        if y.ticks:
            self.segments([(x.low, at) for at in y.ticks], [(x.high, at) for at in y.ticks], Pen(GRID, 0.7))
        below = y.low - 3 * (y.high - y.low) / self.box.height
        starts, ends = [(at, y.low) for at in x.ticks], [(at, below) for at in x.ticks]
        self.segments([(x.low, y.low), *starts], [(x.high, y.low), *ends], Pen(GUIDE, 0.7))
        for at, text in x.ticks.items():
            self.label(at, y.low, text, dy=-10.5)
        for at, text in y.ticks.items():
            self.label(x.low, at, text, "right", dx=-4)
        if self.title:
            self.label(x.low, y.high, self.title, "left", dx=-self.box.x0, dy=15, colour=INK)

    def _add(self, path: Path, transform: Transform, pen: Pen | None = None, fill: str = "none", **more: Any) -> None:
        stroke: dict[str, Any] = {
            "edgecolor": pen.colour if pen else "none",
            "linewidth": pen.width if pen else 0,
            "linestyle": (0, pen.dashes) if pen and pen.dashes else "solid",
        }
        self._artists.append(PathPatch(path, transform=transform, facecolor=fill, path_effects=[], **stroke, **more))


def side_by_side(plots: Sequence[Plot], gap: int) -> Drawing:
    """Panels of one size."""
    step = plots[0].width + gap
    groups = (f'<g transform="translate({at * step})">{plot.drawing().content}</g>' for at, plot in enumerate(plots))
    return Drawing(len(plots) * step - gap, plots[0].height, "".join(groups), plots=plots)


def _separate(shapes: np.ndarray) -> Path:
    codes = np.full(shapes.shape[:2], Path.LINETO)
    codes[:, 0] = Path.MOVETO
    return Path(shapes.reshape(-1, 2), codes.ravel())


def _width(text: str) -> float:
    return (len(text) + 0.6 * text.count("%") - 0.4 * (text.count(",") + text.count("."))) * LETTER_WIDTH * FONT_SIZE
