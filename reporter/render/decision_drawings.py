"""The figures of the decision section. Their lines are labelled where they run."""

from collections.abc import Mapping, Sequence

import numpy as np

from reporter.i18n.language import Translator
from reporter.record.charts import Curve
from reporter.record.decision import DecisionCurve
from reporter.render.colour import GRID, GUIDE_PEN, INK, WHITE, Pen, mix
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
    levels: Mapping[str, Marked],
    in_use: Marked | None,
    best: Marked | None,
    ruled_out: Sequence[tuple[float, float]],
) -> Drawing:
    """`levels` are costs to compare with, by the side of their label. The curve is cut off above `top`."""
    across = number_axis([*curve.x, *([in_use[1]] if in_use else [])], language)
    plot = Plot(across, number_axis([0, 1.25 * top], language))
    for span in ruled_out:
        left, right = np.clip(span, across.low, across.high)
        band = 0.025 * plot.y.high
        plot.areas([[(left, 0), (right, 0), (right, band), (left, band)]], mix(GRID, INK, 0.3))
    for side, (text, cost) in levels.items():
        plot.line([across.low, across.high], [cost, cost], GUIDE_PEN)
        at = {"left": across.low, "center": (across.low + across.high) / 2, "right": across.high}[side]
        plot.label(at, cost, text, side, dx={"left": 3}.get(side, 0), dy=-7 if side == "center" else 6)
    if in_use:
        text, threshold = in_use
        plot.line([threshold, threshold], [0, 0.93 * plot.y.high], Pen(INK, 0.8))
        plot.label(threshold, plot.y.high, text, dy=-5)
    _clipped(plot, curve, 0, 1.12 * top, Pen(accent, 1.7))
    if best:
        text, threshold = best
        cost = float(np.interp(threshold, curve.x, curve.y))
        plot.dots([threshold], [cost], WHITE, 9)
        plot.dots([threshold], [cost], accent, 6)
        # On the side away from the line of the threshold in use, where there is room.
        place = (threshold - across.low) / (across.high - across.low)
        leftwards = place > 0.7 or (place > 0.35 and in_use is not None and in_use[1] > threshold)
        plot.label(threshold, cost, text, "right" if leftwards else "left", dy=-10 if cost > 0.15 * top else 11)
    return plot.drawing()


def net_benefit(
    language: Translator, accent: str, curves: DecisionCurve, labels: Mapping[str, str], in_use: Marked | None
) -> Drawing:
    """For 100 rows. `labels` name the "model", "flag-all" and "flag-none"."""
    model, of_all = (Curve(x=each.x, y=[100 * y for y in each.y]) for each in (curves.model, curves.flag_all))
    most, end = of_all.y[0], model.x[-1]
    plot = Plot(number_axis([0, end], language, pad=0), number_axis([-0.2 * most, 1.12 * most], language, pad=0))
    plot.line([0, end], [0, 0], GUIDE_PEN)
    _clipped(plot, of_all, plot.y.low, most, GUIDE_PEN)
    if in_use and in_use[1] <= end:
        plot.line([in_use[1], in_use[1]], [0, most], Pen(INK, 0.8))
        plot.label(in_use[1], plot.y.high, in_use[0], dy=-5)
    _clipped(plot, model, plot.y.low, most, Pen(accent, 1.7))
    # Flagging all gains nothing at the prevalence, and the labels keep to either side of there.
    early = most / 100 < 0.5 * end
    crossing = float(np.interp(0.1 * most, [-y for y in of_all.y], of_all.x))
    plot.label(crossing, -0.1 * most, labels["flag-all"], "left" if early else "right", dx=5 if early else -5)
    plot.label(end * early, -0.1 * most, labels["flag-none"], "right" if early else "left", dx=0 if early else 3)
    at = 0.2 * end
    plot.label(at, max(y for x, y in zip(model.x, model.y, strict=True) if x >= at), labels["model"], "left", 2, 8)
    return plot.drawing()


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
