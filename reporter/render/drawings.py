"""Each function draws one figure from a part of the record, and depends on nothing else."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.transforms import Bbox

from reporter.i18n.language import Translator
from reporter.record.charts import Cloud, Curve, Grid, Histogram, ReliabilityBin, ThresholdRow, Timeline, Trace
from reporter.render.colour import ACTUAL_PEN, GRID, GUIDE, GUIDE_PEN, INK, WHITE, Pen, mix, pens
from reporter.render.labelled_plot import LabelledPlot
from reporter.render.model import Drawing
from reporter.render.plot import WIDTH, Plot, side_by_side
from reporter.render.ticks import Axis, date_axis, number_axis, share_axis

Point = tuple[float, float]
_SHADES = (0.68, 0.53, 0.37, 0.19, 0)


def actual_predicted(language: Translator, accent: str, cloud: Cloud) -> Drawing:
    across, up = _extent(cloud)
    axis = number_axis([*across, *up], language)
    plot = Plot(axis, axis)
    _cloud(plot, cloud, accent)
    plot.line([axis.low, axis.high], [axis.low, axis.high], GUIDE_PEN._replace(colour=INK))
    return plot.drawing()


def residuals(language: Translator, accent: str, cloud: Cloud) -> Drawing:
    across, up = _extent(cloud)
    reach = max(map(abs, up))
    plot = Plot(number_axis(across, language), number_axis([-reach, reach], language))
    _cloud(plot, cloud, accent)
    plot.line([plot.x.low, plot.x.high], [0, 0], GUIDE_PEN._replace(colour=INK))
    return plot.drawing()


def errors(language: Translator, accent: str, histogram: Histogram) -> Drawing:
    edges, counts = np.array(histogram.edges), np.array(histogram.counts)
    plot = Plot(number_axis([*edges, 0], language), number_axis([0, counts.max()], language, whole=True))
    # A bar stays visible however narrow or low it is.
    width = np.maximum(np.diff(edges) * 0.88, (plot.x.high - plot.x.low) / 300)[counts > 0]
    middle = (edges[:-1] + np.diff(edges) / 2)[counts > 0]
    top = np.maximum(counts[counts > 0], plot.y.high / 120)
    plot.areas(_boxes(middle - width / 2, 0 * top, middle + width / 2, top), mix(accent, WHITE, 0.25))
    plot.line([0, 0], [0, plot.y.high], GUIDE_PEN._replace(colour=INK))
    return plot.drawing()


def error_quantiles(
    language: Translator, accent: str, curves: Sequence[Curve], marks: Sequence[Point], names: Sequence[str] = ()
) -> Drawing:
    plot = LabelledPlot(share_axis(language), number_axis([0, *(y for curve in curves for y in curve.y)], language))
    if len(curves) == 1:
        (curve,) = curves
        under = [(curve.x[0], 0), *zip(curve.x, curve.y, strict=True), (curve.x[-1], 0)]
        plot.areas([under], mix(accent, WHITE, 0.88))
    _curves(plot, curves, marks, accent, names)
    return plot.drawing()


def shares(
    language: Translator,
    accent: str,
    curves: Sequence[Curve],
    guide: Point | None,
    marks: Sequence[Point],
    names: Sequence[str],
    chance: str,
) -> Drawing:
    """Curves of one share against another. `guide` gives the heights at which the line of chance starts and ends."""
    plot = LabelledPlot(share_axis(language), share_axis(language))
    if guide:
        plot.line([0, 1], guide, GUIDE_PEN)
    _curves(plot, curves, marks, accent, names)
    if guide:
        plot.name_line(chance, [0, 1], guide, GUIDE)
    return plot.drawing()


def gains(language: Translator, accent: str, curve: Curve, marks: Sequence[Point], name: str, chance: str) -> Drawing:
    """Positives reached against rows picked, in counts."""
    plot = LabelledPlot(*(number_axis(values, language, pad=0, whole=True) for values in (curve.x, curve.y)))
    plot.line([0, curve.x[-1]], [0, curve.y[-1]], GUIDE_PEN)
    _curves(plot, [curve], marks, accent, [name])
    plot.name_line(chance, [0, curve.x[-1]], [0, curve.y[-1]], GUIDE)
    return plot.drawing()


def timeline(language: Translator, accent: str, line: Timeline, dated: bool, names: Sequence[str] = ()) -> Drawing:
    """`names` are the actual's and the forecast's."""
    plot = LabelledPlot(
        _time_axis(language, line.time, dated), _with_headroom(language, [*line.actual, *line.predicted])
    )
    lines = [(line.time, line.actual, ACTUAL_PEN), (line.time, line.predicted, Pen(accent, 1.2))]
    _over_time(plot, lines, names)
    return plot.drawing()


def series_panels(
    language: Translator, accent: str, panels: Sequence[tuple[str, Trace]], dated: bool, names: Sequence[str]
) -> Drawing:
    """Each under its title, on its own scales. The lines are named in the first."""
    plots: list[Plot] = []
    for title, trace in panels:
        past = trace.history or Curve(x=[], y=[])
        across = _time_axis(language, [*past.x, *trace.time], dated)
        up = _with_headroom(language, [*past.y, *trace.actual, *trace.predicted, *trace.low, *trace.high])
        heading = " ".join(filter(None, (title, up.scale)))
        plot = LabelledPlot(across, up, width=(2 * WIDTH + 30) // len(panels) - 8, height=150, title=heading)
        if trace.low and len(trace.time) > 1:
            band = [*zip(trace.time, trace.low, strict=True), *zip(trace.time[::-1], trace.high[::-1], strict=True)]
            plot.areas([band], mix(accent, WHITE, 0.78))
        elif trace.low:
            plot.line(2 * trace.time, [*trace.low, *trace.high], Pen(mix(accent, WHITE, 0.72), 4))
        if past.x:
            plot.line([(past.x[-1] + trace.time[0]) / 2] * 2, [up.low, up.high], GUIDE_PEN)
        lines = [([*past.x, *trace.time], [*past.y, *trace.actual], Pen(GUIDE, 0.9))]
        _over_time(plot, [*lines, (trace.time, trace.predicted, Pen(accent, 1.3))], () if plots else names)
        plots.append(plot)
    return side_by_side(plots, gap=12)


def horizons(language: Translator, accent: str, curve: Curve, band: Sequence[tuple[float, float, float]]) -> Drawing:
    """`band` holds the step, and the interval's ends, where there is one."""
    heights = [0, *curve.y, *(high for _, _, high in band)]
    plot = Plot(number_axis(curve.x, language, whole=True), number_axis(heights, language))
    if band:
        light = Pen(mix(accent, WHITE, 0.72), min(4, 170 / len(curve.x)))
        plot.segments([(step, max(low, 0)) for step, low, _ in band], [(step, high) for step, _, high in band], light)
    plot.line(curve.x, curve.y, Pen(accent, 1.4))
    if len(curve.x) <= 30:
        plot.dots(curve.x, curve.y, accent, 4)
    return plot.drawing()


def reliability(language: Translator, accent: str, bins: Sequence[ReliabilityBin]) -> Drawing:
    plot = Plot(share_axis(language), share_axis(language))
    plot.line([0, 1], [0, 1], GUIDE_PEN)
    lows, highs = [(each.stated, each.low) for each in bins], [(each.stated, each.high) for each in bins]
    plot.segments(lows, highs, Pen(mix(accent, WHITE, 0.55), 1.8))
    plot.dots([each.stated for each in bins], [each.observed for each in bins], accent, 5)
    return plot.drawing()


def thresholds(
    language: Translator, accent: str, rows: Sequence[ThresholdRow], chosen: float | None, names: Sequence[str]
) -> Drawing:
    at = [row.threshold for row in rows]
    plot = LabelledPlot(number_axis(at if chosen is None else [*at, chosen], language), share_axis(language))
    if chosen is not None:
        plot.line([chosen, chosen], [0, 1], GUIDE_PEN)
    curves = [Curve(x=at, y=[row.recall for row in rows]), Curve(x=at, y=[row.precision for row in rows])]
    _curves(plot, curves, [], accent, names)
    return plot.drawing()


def taylor(language: Translator, accent: str, models: Sequence[Point]) -> Drawing:
    """Each model is its correlation, and its spread divided by that of the actuals."""
    radial = number_axis([0, 1.15, *(1.08 * spread for _, spread in models)], language, pad=0)
    reach, both_sides = radial.high, any(correlation < 0 for correlation, _ in models)
    radius = 124 if both_sides else 166
    width = radius * (1 + both_sides)
    box = Bbox.from_bounds((WIDTH - width) / 2 - (0 if both_sides else 10), 17, width, radius)
    plot = Plot(radial._replace(low=-reach * both_sides), Axis(0, reach, {}), height=198, box=box)
    _taylor_grid(plot, language, both_sides)
    plot.dots([1], [0], INK, 6)
    styles = pens(accent)
    places = [(spread * r, spread * math.sqrt(max(0, 1 - r * r))) for r, spread in models]
    if rest := places[len(styles) :]:
        plot.dots([x for x, _ in rest], [y for _, y in rest], GUIDE, 3)
    for place, pen in reversed(list(zip(places, styles, strict=False))):
        plot.marker(*place, pen)
    return plot.drawing()


def _taylor_grid(plot: Plot, language: Translator, both_sides: bool) -> None:
    reach, turn = plot.y.high, np.linspace(0, math.pi / (2 - both_sides), 40)
    correlations = np.array([-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.9] if both_sides else [0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99])
    rim = np.column_stack([correlations, np.sqrt(1 - correlations**2)])
    plot.segments(0 * rim, reach * rim, Pen(GRID, 0.7))
    for correlation, (x, y) in zip(correlations.tolist(), rim, strict=True):
        align = "left" if x > 0.2 else "right" if x < -0.2 else "center"
        plot.label(reach * x, reach * y, language.number(correlation), align, dx=4 * x, dy=7 * y)
    around = np.linspace(0, math.pi, 90)
    for at, text in plot.x.ticks.items():
        plot.label(at, 0, text, dy=-10.5)
        x, y = 1 + at * np.cos(around), at * np.sin(around)
        if at and (inside := (np.hypot(x, y) <= reach) & (x >= plot.x.low)).sum() > 1:
            plot.line(x[inside], y[inside], Pen(mix(GUIDE, WHITE, 0.45), 0.7, (1, 2)))
    plot.line(np.cos(turn), np.sin(turn), GUIDE_PEN)
    plot.line([0, *reach * np.cos(turn), 0], [0, *reach * np.sin(turn), 0], Pen(GUIDE, 0.7))


def _time_axis(language: Translator, times: list[float], dated: bool) -> Axis:
    return date_axis(times, language) if dated else number_axis(times, language, pad=0, whole=True)


def _with_headroom(language: Translator, values: Sequence[float]) -> Axis:
    """For the names of lines that fill the plot."""
    return number_axis([*values, max(values) + 0.16 * (max(values) - min(values))], language)


def _over_time(plot: LabelledPlot, lines: Sequence[tuple[list[float], list[float], Pen]], names: Sequence[str]) -> None:
    """No line crosses a stretch of time that has no rows."""
    longest = []
    for times, values, pen in lines:
        steps = np.diff(times)
        gaps = np.flatnonzero(steps > 6 * np.median(steps if len(steps) else [0])) + 1
        parts = np.split(np.array([times, values]), gaps, axis=1)
        for x, y in parts:
            plot.line(x, y, pen)
            if len(x) == 1 or len(values) <= 12:
                plot.dots(x, y, pen.colour, 2.5 + pen.width)
        longest.append((max(parts, key=np.size), pen.colour))
    for name, ((x, y), colour) in zip(names, longest, strict=False):
        plot.name_line(name, x, y, colour)


def _curves(
    plot: LabelledPlot, curves: Sequence[Curve], marks: Sequence[Point], accent: str, names: Sequence[str]
) -> None:
    for curve, pen in reversed(list(zip(curves, pens(accent), strict=False))):
        plot.line(curve.x, curve.y, pen)
        if len(curve.x) == 1:
            plot.dots(curve.x, curve.y, pen.colour, 4)
    if marks:
        across, up = np.transpose(marks)
        plot.dots(across, up, WHITE, 9)
        plot.dots(across, up, INK, 6)
    for name, curve, pen in zip(names, curves, pens(accent), strict=False):
        plot.name_line(name, curve.x, curve.y, pen.colour)


def _extent(cloud: Cloud) -> tuple[Sequence[float], Sequence[float]]:
    if cloud.grid:
        return cloud.grid.x_range, cloud.grid.y_range
    assert cloud.points
    return cloud.points.x, cloud.points.y


def _cloud(plot: Plot, cloud: Cloud, accent: str) -> None:
    if cloud.grid:
        _density(plot, cloud.grid, accent)
    elif points := cloud.points:
        few = len(points.x) <= 60
        plot.dots(points.x, points.y, accent, 4.5 if few else 3, 0.85 if few else 0.6)


def _density(plot: Plot, grid: Grid, accent: str) -> None:
    """One path for each shade, painted over the lighter ones, with the runs of cells in a row joined."""
    counts = np.array(grid.counts)
    across = np.linspace(*grid.x_range, counts.shape[1] + 1)
    up = np.linspace(*grid.y_range, counts.shape[0] + 1)
    floors = np.unique(np.geomspace(1, max(counts.max(), 1), len(_SHADES) + 1)[:-1].round())
    for floor, shade in zip(floors, _SHADES if len(floors) > 2 else _SHADES[2:], strict=False):
        steps = np.diff(np.pad(counts >= floor, ((0, 0), (1, 1))).astype(int))
        (rows, starts), (_, ends) = np.nonzero(steps == 1), np.nonzero(steps == -1)
        plot.areas(_boxes(across[starts], up[rows], across[ends], up[rows + 1]), mix(accent, WHITE, shade))


def _boxes(left: np.ndarray, bottom: np.ndarray, right: np.ndarray, top: np.ndarray) -> np.ndarray:
    return np.transpose([(left, bottom), (right, bottom), (right, top), (left, top)], (2, 0, 1))
