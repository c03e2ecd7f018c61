"""The figures of the decision section. Their lines are labelled where they run."""

from collections.abc import Mapping, Sequence

import numpy as np

from reporter.i18n.language import Translator
from reporter.record.charts import Curve
from reporter.record.decision import DecisionCurve
from reporter.render.colour import GRID, GUIDE_PEN, INK, WHITE, Pen, mix
from reporter.render.labelled_plot import LabelledPlot
from reporter.render.model import Drawing
from reporter.render.plot import Plot
from reporter.render.ticks import number_axis

# A label, and where on its axis the thing lies.
Marked = tuple[str, float]


def cost_by_threshold(
    language: Translator,
    accent: str,
    curve: Curve,
    top: float,
    levels: Sequence[Marked],
    in_use: Marked | None,
    best: Marked | None,
    ruled_out: Sequence[tuple[float, float]],
) -> Drawing:
    """`levels` are costs to compare with. The curve is cut off a little above `top`."""
    across = number_axis([*curve.x, *([in_use[1]] if in_use else [])], language)
    plot = LabelledPlot(across, number_axis([0, 1.3 * top], language))
    for span in ruled_out:
        left, right = np.clip(span, across.low, across.high)
        band = 0.025 * plot.y.high
        plot.areas([[(left, 0), (right, 0), (right, band), (left, band)]], mix(GRID, INK, 0.3))
    for _, cost in levels:
        plot.line([across.low, across.high], [cost, cost], GUIDE_PEN)
    _upright(plot, in_use)
    _clipped(plot, curve, 0, 1.12 * top, Pen(accent, 1.7))
    if best:
        text, threshold = best
        cost = float(np.interp(threshold, curve.x, curve.y))
        plot.dots([threshold], [cost], WHITE, 9)
        plot.dots([threshold], [cost], accent, 6)
        plot.label_near(text, [threshold], [cost], gap=10)
    for text, cost in levels:
        plot.label_near(text, np.linspace(across.high, across.low, 9), np.full(9, cost))
    return plot.drawing()


def net_benefit(
    language: Translator, accent: str, curves: DecisionCurve, labels: Mapping[str, str], in_use: Marked | None
) -> Drawing:
    """For 100 rows. `labels` name the "model", "flag-all" and "flag-none"."""
    model, of_all = (Curve(x=each.x, y=[100 * y for y in each.y]) for each in (curves.model, curves.flag_all))
    most, end = of_all.y[0], model.x[-1]
    up = number_axis([-0.22 * most, 1.14 * most], language, pad=0)
    plot = LabelledPlot(number_axis([0, end], language, pad=0), up)
    plot.line([0, end], [0, 0], GUIDE_PEN)
    _clipped(plot, of_all, up.low, most, GUIDE_PEN)
    _upright(plot, in_use if in_use and in_use[1] <= end else None)
    _clipped(plot, model, up.low, most, Pen(accent, 1.7))
    along = end * np.array([0.3, 0.2, 0.4, 0.5, 0.1, 0.6, 0.7, 0.8])
    plot.label_near(labels["model"], along, np.interp(along, model.x, model.y))
    # Where it has parted from the model's curve.
    heights = most * np.array([-0.05, 0.15, 0.3, 0.45])
    plot.label_near(labels["flag-all"], np.interp(-heights, np.negative(of_all.y), of_all.x), heights)
    plot.label_near(labels["flag-none"], np.linspace(end, 0, 9), np.zeros(9))
    return plot.drawing()


def _upright(plot: Plot, marked: Marked | None) -> None:
    if marked:
        text, at = marked
        plot.line([at, at], [0, 0.91 * plot.y.high], Pen(INK, 0.8))
        plot.label(at, plot.y.high, text, dy=-4)


def _clipped(plot: Plot, curve: Curve, low: float, high: float, pen: Pen) -> None:
    """The parts of the curve between two heights."""
    points = np.column_stack([curve.x, curve.y])
    for limit in (low, high):
        off = points[:, 1] - limit
        at = np.flatnonzero(off[:-1] * off[1:] < 0)
        x = points[at, 0] + (points[at + 1, 0] - points[at, 0]) * off[at] / (off[at] - off[at + 1])
        points = np.insert(points, at + 1, np.column_stack([x, np.full(len(at), limit)]), axis=0)
    outside = (points[:, 1] < low) | (points[:, 1] > high)
    for part in np.split(np.arange(len(points)), np.flatnonzero(np.diff(outside)) + 1):
        if not outside[part[0]]:
            plot.line(points[part, 0], points[part, 1], pen)
