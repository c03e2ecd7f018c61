"""The run's training curves, training beside validation."""

import numpy as np

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.tracked import History, TrainingCurve
from reporter.render.colour import GUIDE_PEN, pens
from reporter.render.exhibits import in_rows
from reporter.render.model import Figure, Key, Node
from reporter.render.plot import Plot
from reporter.render.ticks import number_axis


def training_curves(formatter: MetricFormatter, accent: str) -> list[Node]:
    curves = [curve for origin in formatter.record.provenance.origins[:1] for curve in origin.curves]
    keys = ("training-curve", "second-training-curve")
    figures = [_figure(formatter, accent, curve)._replace(key=key) for curve, key in zip(curves, keys, strict=False)]
    return [in_rows(figures)] if figures else []


def _figure(formatter: MetricFormatter, accent: str, curve: TrainingCurve) -> Figure:
    own, other = pens(accent)[:2]
    lines = [(history, pen) for history, pen in ((curve.training, other), (curve.validation, own)) if history]
    starts = _starts([history for history, _ in lines])
    shown = [(history.steps[at:], history.values[at:]) for (history, _), at in zip(lines, starts, strict=True)]
    plot = Plot(
        number_axis([step for history, _ in lines for step in history.steps], formatter.language, whole=True),
        number_axis([value for _, values in shown for value in values], formatter.language),
    )
    if curve.best_step is not None:
        plot.line([curve.best_step] * 2, [plot.y.low, plot.y.high], GUIDE_PEN)
    for (steps, values), (_, pen) in zip(shown, lines, strict=True):
        plot.line(steps, values, pen)
    metric = shortened(curve.metric, 40)
    said = {
        "logged": True,
        f"{curve.direction}": curve.direction,
        "no-validation": not curve.validation,
        "best-step": curve.best_step is not None,
        "cut": any(starts),
    }
    return Figure(
        formatter("tracked.curve.title", metric=metric),
        formatter.sentences("tracked.curve", said, step=curve.best_step),
        plot.drawing(),
        x_title=formatter("tracked.curve.step"),
        y_title=metric,
        legend=[Key(shortened(history.key, LABEL), pen) for history, pen in lines],
    )


def _starts(histories: list[History]) -> list[int]:
    """Where each line is drawn from: the first steps may be so far off that the rest would look flat."""
    later = np.concatenate([history.values[len(history.values) // 10 :] for history in histories])
    reach = 4 * np.ptp(later) or np.inf
    return [int(np.argmax(np.abs(np.array(history.values) - np.median(later)) <= reach)) for history in histories]
