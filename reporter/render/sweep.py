"""A sweep: its trials in order, and how the metric varies with each parameter."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.sweep import Sweep, Trial, brief
from reporter.render.colour import GUIDE, pens
from reporter.render.exhibits import in_rows
from reporter.render.model import Cell, Column, Figure, Node, TableBlock, label_column, paragraph
from reporter.render.plot import Plot
from reporter.render.ticks import Axis, number_axis

_MOST_ROWS = 30
_MOST_COLUMNS = 4
_MOST_FIGURES = 6
_MOST_LEVELS = 6
_FEWEST_DRAWN = 5


def sweep_section(formatter: MetricFormatter, accent: str) -> Iterator[Node]:
    record = formatter.record
    # A few runs with nothing to tell them apart are an ordinary comparison.
    if (sweep := record.sweep) is None or not (sweep.parameters or len(sweep.trials) > len(record.models)):
        return
    max_p = next(each.thresholds["max_p"] for each in record.checks if each.code == "no-real-difference")
    tied = sweep.tied(max_p)
    in_full = sum(trial.name in record.models for trial in sweep.trials)
    said = {
        "ranked": True,
        "in-full": in_full < len(sweep.trials),
        "left-out": sweep.left_out,
        "tied" if tied else "none-tied": True,
        "optimistic": True,
    }
    counts = {"trials": len(sweep.trials), "in_full": in_full, "left_out": sweep.left_out, "tied": len(tied)}
    yield paragraph(formatter.sentences("tracked.sweep", said, metric=formatter.term(sweep.metric), **counts))
    yield _ranking(formatter, sweep, {trial.name for trial in tied})
    close = {trial.name for trial in (sweep.trials[0], *tied)}
    figures = [figure for name in sweep.parameters if (figure := _figure(formatter, accent, sweep, name, close))]
    if figures:
        yield paragraph(formatter("tracked.sweep.figures"), style="lead-in soft")
        yield in_rows(figures[:_MOST_FIGURES])


def _ranking(formatter: MetricFormatter, sweep: Sweep, tied: set[str]) -> TableBlock:
    trials, names = sweep.trials[:_MOST_ROWS], sweep.parameters[:_MOST_COLUMNS]
    digits = min(5, formatter.digits(sweep.metric, [trial.value for trial in trials[:10]]))
    rows = []
    for place, trial in enumerate(trials, 1):
        reading = (
            "best" if place == 1 else "unranked" if trial.value is None else "close" if trial.name in tied else "behind"
        )
        # A name made of the parameters would only repeat them.
        called = (trial.run_id or "")[:8] if "=" in trial.name and names else shortened(trial.name, 40)
        rows.append(
            [
                Cell(f"{place}.\u00a0{called}"),
                *(Cell(brief(trial.parameters.get(name, NO_VALUE)), style="n") for name in names),
                Cell(formatter.value(sweep.metric, trial.value, digits), style="n strong"),
                Cell(formatter(f"tracked.sweep.readings.{reading}"), style="n soft" if reading == "behind" else "n"),
            ]
        )
    columns = [
        label_column(formatter("tracked.sweep.trial")),
        *(Column(shortened(name, 40), min(17, 54 / len(names))) for name in names),
        Column(formatter.name_and_unit(sweep.metric), 11),
        Column(formatter("tracked.sweep.reading"), 14),
    ]
    others = sweep.parameters[_MOST_COLUMNS:]
    said = {"tests": True, "cut": len(trials) < len(sweep.trials), "other-parameters": others}
    note = formatter.sentences(
        "tracked.sweep", said, pairs=sweep.pairs, shown=len(trials), others=formatter.listed(others)
    )
    return TableBlock(columns, rows, [note], formatter("tracked.sweep.title"), key="trials")


def _figure(formatter: MetricFormatter, accent: str, sweep: Sweep, name: str, close: set[str]) -> Figure | None:
    trials = [trial for trial in sweep.trials if trial.value is not None and name in trial.parameters]
    if len(trials) < _FEWEST_DRAWN or (placed := _places(formatter, trials, name)) is None:
        return None
    axis, x = placed
    y, is_close = np.array([trial.value for trial in trials]), np.array([trial.name in close for trial in trials])
    plot = Plot(axis, number_axis(y.tolist(), formatter.language, pad=0.06))
    for chosen, colour in ((~is_close, GUIDE), (is_close, accent)):
        if chosen.any():
            plot.dots(x[chosen], y[chosen], colour, 4.5 if colour == accent else 3, 0.9 if colour == accent else 0.6)
    if trials[0] is sweep.trials[0]:
        plot.marker(x[0], y[0], pens(accent)[1])
    metric, parameter = formatter.name_and_unit(sweep.metric), shortened(name, 40)
    near = [trial.parameters[name] for trial in trials if trial.name in close]
    return Figure(
        formatter("tracked.sweep.figure", metric=formatter.name(sweep.metric), parameter=parameter),
        _caption(
            formatter, near, x[is_close], is_scale=_numbers([each.parameters[name] for each in trials]) is not None
        ),
        plot.drawing(),
        x_title=parameter,
        y_title=metric,
        key=f"sweep-{name}",
    )


def _caption(formatter: MetricFormatter, near: list[str], places: np.ndarray, *, is_scale: bool) -> str:
    """Where the best trial and those like it lie."""
    if not near:
        return formatter("tracked.sweep.unused")
    if is_scale and len(set(near)) > 2:
        return formatter("tracked.sweep.range", low=brief(near[places.argmin()]), high=brief(near[places.argmax()]))
    return formatter("tracked.sweep.values", values=formatter.listed(map(brief, sorted(set(near)))))


def _places(formatter: MetricFormatter, trials: list[Trial], name: str) -> tuple[Axis, np.ndarray] | None:
    """A scale, logarithmic where the values span decades; or a few names side by side."""
    texts = [trial.parameters[name] for trial in trials]
    if len(levels := sorted(set(texts))) < 2:
        return None
    if (numbers := _numbers(texts)) is None:
        ticks = {float(at): shortened(level, 48 // len(levels)) for at, level in enumerate(levels)}
        places = np.array([levels.index(text) for text in texts]) if len(levels) <= _MOST_LEVELS else None
        return None if places is None else (Axis(-0.5, len(levels) - 0.5, ticks), places)
    if numbers.min() <= 0 or numbers.max() < 100 * numbers.min():
        whole = bool((numbers == numbers.round()).all())
        return number_axis(numbers.tolist(), formatter.language, whole=whole), numbers
    powers = np.log10(numbers)
    pad = 0.03 * np.ptp(powers)
    low, high = powers.min() - pad, powers.max() + pad
    decades = range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / 5))
    return Axis(low, high, {float(each): formatter.language.number(10.0**each) for each in decades}), powers


def _numbers(texts: list[str]) -> np.ndarray | None:
    with suppress(ValueError):
        numbers = np.array([float(text) for text in texts])
        return numbers if (np.abs(numbers) < 1e100).all() else None
    return None
