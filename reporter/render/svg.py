"""A Matplotlib backend that writes compact SVG.

Matplotlib's own takes its options from the process-wide rcParams, and numbers its elements in a way that clashes when
several figures share a page.
"""

from html import escape
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_hex
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from reporter.render.colour import SOFT

_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L"}
_ANCHORS = {"left": "", "center": ' text-anchor="middle"', "right": ' text-anchor="end"'}
# Of the font's size: what a digit takes.
LETTER_WIDTH = 0.6


class CompactSVG(RendererBase):
    """Straight segments and level text, in tenths of a pixel."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.elements: list[str] = []
        self._flip = Affine2D().scale(1, -1).translate(0, height)

    def draw_path(self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None) -> None:
        points = (transform + self._flip).transform(path.vertices).round(1).tolist()
        codes = [Path.MOVETO, *[Path.LINETO] * (len(points) - 1)] if path.codes is None else np.asarray(path.codes)
        outline = "".join(
            "Z" if code == Path.CLOSEPOLY else f"{_COMMANDS[code]}{x:g} {y:g}"
            for code, (x, y) in zip(codes, points, strict=True)
        )
        fill = "none" if rgbFace is None else to_hex(rgbFace)
        self.elements.append(f'<path d="{outline}" fill="{fill}"{_stroke(gc)}/>')

    def write(self, text: Text) -> None:
        """From the anchor, so that the text stays aligned whichever font draws it, and needs no layout here."""
        x, y = self._flip.transform(text.get_position())
        anchor = _ANCHORS[text.get_horizontalalignment()]
        fill = "" if (colour := text.get_color()) == SOFT else f' fill="{colour}"'
        self.elements.append(f'<text x="{x:.1f}" y="{y:.1f}"{anchor}{fill}>{escape(text.get_text())}</text>')


def _stroke(gc: GraphicsContextBase) -> str:
    if not gc.get_linewidth():
        return ""
    red, green, blue, alpha = gc.get_rgb()
    stroke = f' stroke="{to_hex((red, green, blue))}" stroke-width="{gc.get_linewidth():g}"'
    if alpha < 1:
        stroke += f' stroke-opacity="{alpha:.2f}"'
    if gc.get_capstyle() == "round":
        stroke += ' stroke-linecap="round"'
    dashes: Any = gc.get_dashes()[1]
    if dashes:
        # Matplotlib scales dashes by the line's width if rcParams say so; a pen's first gap is 2.
        stroke += f' stroke-dasharray="{" ".join(f"{2 * length / dashes[1]:g}" for length in dashes)}"'
    return stroke
