"""A figure of the document as a complete Matplotlib Figure, for a slide or a notebook."""

import io
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.text import Text

from reporter.config import Config, template_folder
from reporter.i18n.language import translator
from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.text import shortened, strip_controls
from reporter.record import Record
from reporter.render.colour import DEFAULT_ACCENT, GRID, GUIDE, INK, SOFT, WHITE, legible, mix
from reporter.render.exhibits import figures_in
from reporter.render.model import BAR_WIDTH, Cell, Figure, Key, TableBlock
from reporter.render.plot import Plot
from reporter.render.sections import document_tree

# Points to a pixel of the document's drawing.
_ZOOM = 1.5
_SIZE = 12
# Users' labels are never read as formulas.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


class NotebookFigure(MatplotlibFigure):
    """It shows itself in a notebook, although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def figures_of(record: Record, lang: str | None, config: Config | None) -> dict[str, Callable[[], MatplotlibFigure]]:
    """By key, what makes each figure of the review."""
    language = translator(lang or record.settings.lang or "en", template_folder(config))
    accent = legible(record.document.accent or DEFAULT_ACCENT)
    tree = document_tree(MetricFormatter(record, language), accent, executive=False)
    return {each.key: partial(_standalone, each, accent) for each in figures_in([*tree.first_page, *tree.sections])}


def _standalone(figure: Figure, accent: str) -> MatplotlibFigure:
    if drawing := figure.drawing:
        width, height = _ZOOM * drawing.width + 40, _ZOOM * drawing.height + 30 + 18 * len(figure.legend)
    else:
        assert figure.table
        line = 38 if any(cell.note for row in figure.table.rows for cell in row) else 24
        width, height = 900 if figure.wide else 520, line * (len(figure.table.rows) + 2)
    title = textwrap.fill(strip_controls(figure.title), int(width / 9))
    made = NotebookFigure((width / 72, (height + 38 + 18 * title.count("\n")) / 72), layout="constrained")
    made.suptitle(title, x=0.01, ha="left", size=14, weight="bold", color=INK, **_PLAIN)
    if drawing:
        for at, plot in enumerate(drawing.plots):
            _axes(axes := made.add_subplot(1, len(drawing.plots), at + 1), plot)
            axes.set_xlabel(_label(figure.x_title, plot.x.scale), size=_SIZE, color=SOFT, **_PLAIN)
            axes.set_ylabel("" if at else _label(figure.y_title, drawing.y_scale, 34), size=_SIZE, color=SOFT, **_PLAIN)
    elif figure.table:
        _table(axes := made.add_subplot(), figure.table, accent, width)
        axes.set_title(figure.y_title, size=_SIZE, color=SOFT, **_PLAIN)
    if figure.legend:
        legend = made.legend(handles=list(map(_handle, figure.legend)), loc="outside lower left", frameon=False)
        for text, key in zip(legend.get_texts(), figure.legend, strict=True):
            text.set(text=strip_controls(key.label), **_PLAIN)
    return made


def _label(title: str, scale: str, letters: int = 64) -> str:
    return textwrap.fill(strip_controls(f"{title} {scale}"), letters)


def _axes(axes: Axes, plot: Plot) -> None:
    """Real axes in the data's units, holding what the plot drew."""
    for axis, own in ((axes.xaxis, plot.x), (axes.yaxis, plot.y)):
        ticks = own.ticks if plot.framed else {}
        axis.set_ticks(list(ticks), list(ticks.values()))
    axes.set(xlim=plot.x[:2], ylim=plot.y[:2], box_aspect=plot.box.height / plot.box.width, axisbelow=True)
    axes.set_title(strip_controls(plot.title), loc="left", size=_SIZE, **_PLAIN)
    axes.tick_params(labelsize=_SIZE - 1, colors=SOFT, left=False)
    axes.grid(axis="y", color=GRID)
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.spines["bottom"].set(visible=plot.framed, color=GUIDE)
    if not plot.framed:  # its own labels lie around it
        axes.xaxis.labelpad = 34
    to_data = plot.data.inverted()
    for mark in plot.marks:
        if isinstance(mark, Text):
            x, y = to_data.transform(mark.get_position())
            style: dict[str, Any] = {"ha": mark.get_horizontalalignment(), "color": mark.get_color(), "size": _SIZE}
            axes.text(x, y, strip_controls(mark.get_text()), **style, **_PLAIN)
            continue
        path = mark.get_path().transformed(mark.get_transform() + to_data)
        path.should_simplify = False
        patch = PathPatch(path)
        patch.update_from(mark)
        patch.set(transform=axes.transData, linewidth=_ZOOM * mark.get_linewidth(), clip_on=False, snap=False)
        patch.set(capstyle=mark.get_capstyle(), joinstyle="round", in_layout=False)
        axes.add_artist(patch)


def _handle(key: Key) -> Line2D:
    pen = key.pen
    if key.as_marker:
        marker = Path([*pen.marker, pen.marker[0]], closed=True)
        return Line2D([], [], color=pen.colour, linestyle="none", marker=marker, markerfacecolor="none", label=" ")
    return Line2D([], [], color=pen.colour, linestyle=(0, pen.dashes) if pen.dashes else "solid", label=" ")


def _table(axes: Axes, table: TableBlock, accent: str, points: float) -> None:
    given = [column.width for column in table.columns]
    widths = [each or (100 - sum(given)) / given.count(0) for each in given]
    edges = np.append(0, np.cumsum(widths))
    axes.set(xlim=(0, 100), ylim=(len(table.rows) + 0.5, -0.5))
    axes.set_axis_off()
    for y, row in enumerate([[Cell(column.title) for column in table.columns], *table.rows]):
        axes.axhline(y + 0.5, color=GRID if y else GUIDE, linewidth=0.8)
        for cell, column, left, width in zip(row, table.columns, edges, widths, strict=False):
            if cell.shade:
                axes.add_patch(Rectangle((left, y - 0.5), width, 1, facecolor=cell.shade[0], edgecolor=WHITE))
            if bar := cell.bar:
                value, low, high, reference = (left + width * np.array(bar[:4], float) / BAR_WIDTH).tolist()
                axes.plot([low, high], [y, y], color=mix(accent, WHITE, 0.55), linewidth=4)
                axes.plot([reference] * 2, [y - 0.5, y + 0.5], color=GUIDE, linewidth=0.8)
                axes.plot([value], [y], "o", color=accent)
            align, along = {"n": ("right", 0.96), "column": ("center", 0.5)}.get(column.style, ("left", 0.02))
            text = shortened(strip_controls(cell.text), max(int(width * points / 600), 12))
            colour = cell.shade[1] if cell.shade else INK if y else SOFT
            lines = "\n".join(filter(None, (text, cell.note)))
            axes.text(left + along * width, y, lines, ha=align, va="center", size=_SIZE - 1, color=colour, **_PLAIN)
