"""The figure of the primary metric by period."""

from reporter.i18n.phrases import MetricFormatter
from reporter.render.colour import GUIDE_PEN, WHITE, Pen, mix
from reporter.render.model import Figure
from reporter.render.plot import Plot
from reporter.render.ticks import date_axis, number_axis


def period_figures(formatter: MetricFormatter, accent: str) -> list[Figure]:
    record, language = formatter.record, formatter.language
    if (found := record.periods) is None:
        return []
    key, info = record.primary, formatter.info(record.primary)
    factor = 100 if info.unit == "fraction" else 1
    times, values = (
        [each.start for each in found.periods],
        [factor * (each.measure.value or 0) for each in found.periods],
    )
    bars = [
        [(each.start, factor * each.measure.low), (each.start, factor * each.measure.high)]
        for each in found.periods
        if each.measure.low is not None and each.measure.high is not None
    ]
    before = record.reference.metrics.get(key) if record.reference else None
    level = [factor * before.value] if before and before.value is not None else []
    across, room = date_axis(times, language), 0.04 * (times[-1] - times[0])
    plot = Plot(
        across._replace(low=times[0] - room, high=times[-1] + room),
        number_axis([*values, *level, *(end for bar in bars for _, end in bar)], language, pad=0.08),
    )
    if level:
        plot.line([plot.x.low, plot.x.high], 2 * level, GUIDE_PEN)
    plot.line(times, values, Pen(mix(accent, WHITE, 0.6), 1))
    if bars:
        plot.segments([low for low, _ in bars], [high for _, high in bars], Pen(accent, 1.1))
    plot.dots(times, values, accent, 5)
    words = {"unit": formatter(f"reference.units.{found.unit}"), "metric": formatter.name(key)}
    said = {"caption": True, "bars": bars, "reference": level, "left-out": found.rows_left_out}
    caption = formatter.sentences("reference.periods", said, rows=found.rows_left_out, **words)
    return [
        Figure(
            formatter("reference.periods.title", **words),
            f"{caption} {formatter(f'index.direction.{info.direction}')}",
            plot.drawing(),
            x_title=formatter("reference.periods.x", **words),
            y_title=f"{words['metric']} (%)" if info.unit in ("fraction", "percent") else formatter.name_and_unit(key),
            key="periods",
        )
    ]
