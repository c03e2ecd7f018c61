"""Chooses a record's figures and words their titles and captions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.text import shortened
from reporter.i18n.vocabulary import round_total
from reporter.metrics.tasks import TASKS
from reporter.record.charts import TYPICAL_AMONG, Cloud, Curve
from reporter.record.horizon import HorizonSpan
from reporter.record.measure import ROWS_FOR_DECILES, Measures
from reporter.render import class_tables, drawings
from reporter.render import figure_titles as titles
from reporter.render.colour import MOST_LINES, pens
from reporter.render.figure_titles import Title
from reporter.render.model import Drawing, Figure, Key, class_name
from reporter.render.targets import opening_figure
from reporter.render.worst_rows import worst_rows

# The first that a record has goes on the first page, so their words are free of jargon.
_OPENING = ("timeline", "actual-predicted", "gains", "class-recall", "small-confusion")
# A difference in area that two curves do not show.
_UNSEEN = 0.005
# The axes that are in the unit of the actuals.
_IN_UNITS = {
    "timeline": ("y",),
    "actual-predicted": ("x", "y"),
    "error-quantiles": ("y",),
    "errors": ("x",),
    "residuals": ("x", "y"),
    "horizons": ("y",),
    "series": ("y",),
    "model-errors": ("y",),
}

_BESIDE_A_LINE = 24

# A figure is drawn only if it is shown.
Planned = tuple[str, Figure, Callable[[], Drawing] | None]


def figures(formatter: MetricFormatter, accent: str, opening_only: bool) -> tuple[list[Figure], list[Figure]]:
    """Those of the first page, and the rest."""
    plan = _Plan(formatter, accent)
    if formatter.record.targets:
        return [figure._replace(key="targets") for figure in filter(None, [opening_figure(formatter)])], []
    own = plan.classes() if TASKS[formatter.record.task].classifies else plan.errors()
    planned = {name: (figure, draw) for name, figure, draw in (*plan.models(), *own)}
    if worst := worst_rows(formatter):
        planned["worst"] = worst, None
    if formatter.positive:  # with two classes, the matrix says the same
        planned.pop("class-recall", None)
    opening = [name for name in _OPENING if name in planned][:1]
    rest = [] if opening_only else [name for name in planned if name not in opening]
    rest.sort(key=lambda name: name == "taylor")  # the tallest must not share the heading's row
    finished = [
        planned[name][0]._replace(key=name.removeprefix("small-"), drawing=(draw := planned[name][1]) and draw())
        for name in opening + rest
    ]
    return finished[: len(opening)], finished[len(opening) :]


class _Plan:
    def __init__(self, formatter: MetricFormatter, accent: str) -> None:
        self.formatter, self.accent = formatter, accent
        self.record, self.charts = formatter.record, formatter.record.charts

    def figure(
        self,
        name: str,
        draw: Callable[..., Drawing],
        *parts: Any,
        legend: Sequence[Key] = (),
        said: Mapping[str, object] = {},
        variants: Mapping[str, str | None] = {},
        title: Title = Title(),  # noqa: B008
        **values: Any,
    ) -> Planned:
        """`said` chooses the caption's further sentences, and `variants` the wording of "x" and "y"."""
        formatter, table = self.formatter, f"figures.{name}"
        values |= {"unit": formatter.unit, "positive": formatter.positive}

        def label(part: str) -> str:
            text = formatter(f"{table}.{part}-{variants[part]}" if variants.get(part) else f"{table}.{part}", **values)
            in_unit = formatter.unit and part in _IN_UNITS.get(name, ())
            return formatter("figures.with-unit", title=text, unit=formatter.unit) if in_unit else text

        caption = formatter.sentences(table, {"caption": True, **said}, **values)
        figure = Figure(
            formatter(title.key(name), **values | dict(title.values)),
            caption,
            x_title=label("x"),
            y_title=label("y"),
            legend=legend,
        )
        return name, figure, partial(draw, formatter.language, self.accent, *parts)

    def keys(self, labels: Iterable[str], as_marker: bool = False) -> list[Key]:
        return [
            Key(shortened(label, 40), pen, as_marker) for label, pen in zip(labels, pens(self.accent), strict=False)
        ]

    def names(self, labels: Iterable[str]) -> tuple[list[str], list[Key]]:
        """What to write beside each line, and a legend too where that is cut short or the lines are many."""
        whole = list(labels)
        short = [shortened(label, _BESIDE_A_LINE) for label in whole]
        return short, [] if short == whole and len(whole) <= 3 else self.keys(whole)

    def words(self, *names: str) -> list[str]:
        return [self.formatter(f"figures.{name}") for name in names]

    def value(self, key: str) -> float | None:
        return _value(self.record.metrics, key)

    def errors(self) -> Iterator[Planned]:
        charts, formatter = self.charts, self.formatter
        if (line := charts.timeline) and len(line.time) > 1:
            kind = "horizon" if line.by_horizon else self.record.data.time_kind
            dated = kind in ("date", "datetime")
            variants = {
                "x": kind if kind in ("position", "horizon") else None,
                "y": "averaged" if line.averaged else None,
            }
            yield self.figure(
                "timeline",
                drawings.timeline,
                line,
                dated,
                self.words("actual", "forecast"),
                title=titles.timeline(line),
                said={"averaged": line.averaged},
                variants=variants,
            )
        yield from self._series()
        if cloud := charts.actual_predicted:
            yield self.figure(
                "actual-predicted",
                drawings.actual_predicted,
                cloud,
                title=titles.actual_predicted(self.record),
                density=self._density(cloud),
            )
        if (curve := charts.error_quantiles) and curve.x:
            (shown,), cut = _without_extremes([curve])
            enough = self.record.data.rows >= ROWS_FOR_DECILES
            half, most = (self.value(key) if enough else None for key in ("medae", "p90_error"))
            marks = [(share, error) for share, error in ((0.5, half), (0.9, most)) if error is not None]
            largest = self.value("max_error")
            said = {"caption": len(marks) == 2, "largest": largest is not None, "cut": cut}
            yield self.figure(
                "error-quantiles",
                drawings.error_quantiles,
                [shown],
                marks,
                title=Title("most" if most is not None else "largest" if largest is not None else None),
                said=said,
                half=half,
                most=most,
                largest=largest,
                cut=cut,
            )
        if (histogram := charts.errors) and any(histogram.counts):
            facts = self.record.diagnostics.errors
            yield self.figure(
                "errors",
                drawings.errors,
                histogram,
                title=Title("shares" if facts else None),
                said={"outside": histogram.outside},
                facts=facts,
                outside=histogram.outside,
            )
        if cloud := charts.residuals:
            yield self.figure(
                "residuals", drawings.residuals, cloud, title=titles.residuals(cloud), density=self._density(cloud)
            )
        yield from self._horizons()
        facts, correlation = self.record.diagnostics.errors, self.value("pearson_r")
        if facts and facts.actual.sd and correlation is not None and not self.record.comparison:
            legend = self.keys([formatter("figures.this-model")], as_marker=True)
            spread = facts.predicted.sd / facts.actual.sd
            title = Title("model", {"correlation": correlation, "spread": spread})
            yield self.figure("taylor", drawings.taylor, [(correlation, spread)], legend=legend, title=title)

    def classes(self) -> Iterator[Planned]:
        yield from ((name, figure, None) for name, figure in class_tables.class_figures(self.formatter, self.accent))
        charts, facts = self.charts, self.record.diagnostics.classes
        recall, fpr, precision = (self.value(key) for key in ("recall", "fpr", "precision"))
        prevalence = facts.prevalence if facts else None
        if (rows := charts.thresholds[::-1]) and prevalence:
            total = round_total(self.record)
            real = total * prevalence
            picked, reached = (total * row.flagged for row in rows), (real * row.recall for row in rows)
            gains = Curve(x=[0, *picked, total], y=[0, *reached, real])
            marks = [] if recall is None or fpr is None else [((total - real) * fpr + real * recall, real * recall)]
            names = self.words("this-model", "at-random")
            yield self.figure(
                "gains",
                drawings.gains,
                gains,
                marks,
                *names,
                title=titles.gains(gains),
                said={"dot": marks},
                total=total,
            )
        classes = len(self.record.data.labels)
        if charts.roc:
            which = "largest" if len(charts.roc) < classes else "classes"
            yield self._shares("roc", charts.roc, (0, 1), fpr, recall, after={which: not self._single(charts.roc)})
        if curves := charts.precision_recall:
            level = None if prevalence is None else (prevalence, prevalence)
            yield self._shares(
                "precision-recall",
                curves,
                level,
                recall,
                precision,
                before={"guide": level},
                after={"largest": not self._single(curves) and len(curves) < classes},
                prevalence=prevalence,
            )
        if charts.thresholds:
            chosen, rows = self.record.data.threshold, charts.thresholds
            in_use = next((row for row in rows if row.threshold == chosen), None)
            nearest = min(rows, key=lambda row: abs(row.recall - row.precision))
            yield self.figure(
                "thresholds",
                drawings.thresholds,
                charts.thresholds,
                chosen,
                list(map(self.formatter.name, ("recall", "precision"))),
                title=Title("in-use" if in_use else "nearest", {"row": in_use or nearest}),
                said={"chosen": chosen is not None},
                chosen=chosen,
            )
        if charts.reliability:
            yield self.figure(
                "reliability",
                drawings.reliability,
                charts.reliability,
                title=titles.reliability(charts.reliability),
                variants={"x": None if self.record.task == "binary" else "likeliest"},
            )

    def models(self) -> Iterator[Planned]:
        if not (comparison := self.record.comparison):
            return
        # The model reported on keeps the accent, and the reference is always among those drawn.
        names = sorted(comparison.ranking, key=lambda name: name != comparison.challenger)
        if comparison.reference not in names[:MOST_LINES]:
            names.remove(comparison.reference)
            names.insert(MOST_LINES - 1, comparison.reference)
        called = [self.formatter.vocabulary.model_called(name) for name in names]
        called = called if len(set(called)) == len(names) else names
        models = {label: self.record.models[name] for label, name in zip(called, names, strict=True)}
        if curves := _drawn({name: model.error_quantiles for name, model in models.items()}):
            shown, cut = _without_extremes(list(curves.values()))
            values: dict[str, Any] = {"cut": cut, "others": len(models) - len(curves)}
            (labels, legend), title = self.names(curves), titles.model_errors(curves)
            yield self.figure(
                "model-errors",
                drawings.error_quantiles,
                shown,
                [],
                labels,
                legend=legend,
                title=title,
                said=values,
                **values,
            )
        rocs = _drawn({name: model.roc for name, model in models.items()})
        precisions = _drawn({name: model.precision_recall for name, model in models.items()})
        for name, curves, guide, key in (
            ("model-roc", rocs, (0, 1), "roc_auc"),
            ("model-precision-recall", precisions, None, "average_precision"),
        ):
            if curves:
                others, (labels, legend) = len(models) - len(curves), self.names(curves)
                yield self.figure(
                    name,
                    drawings.shares,
                    list(curves.values()),
                    guide,
                    [],
                    labels,
                    *self.words("guessing"),
                    legend=legend,
                    title=titles.extremes(
                        {each: _value(models[each].metrics, key) for each in curves}, "highest", tie=_UNSEEN
                    ),
                    said={"others": others},
                    others=others,
                )
        points = {
            name: (model.metrics["pearson_r"].value, model.predicted_sd / comparison.actual_sd)
            for name, model in models.items()
            if comparison.actual_sd and model.predicted_sd and "pearson_r" in model.metrics
            if model.metrics["pearson_r"].value is not None
        }
        if points:
            legend, others = self.keys(points, as_marker=True), max(0, len(points) - MOST_LINES)
            title = titles.extremes(
                {name: 1 + sd * sd - 2 * sd * (r or 0) for name, (r, sd) in points.items()}, "lowest"
            )
            yield self.figure(
                "taylor", drawings.taylor, list(points.values()), legend=legend, title=title, said={"others": others}
            )

    def _single(self, curves: dict[str, Curve]) -> bool:
        """Whether the one curve is the positive class's."""
        return len(curves) == 1 and self.formatter.positive is not None

    def _shares(
        self,
        name: str,
        curves: dict[str, Curve],
        guide: tuple[float, float] | None,
        x: float | None,
        y: float | None,
        before: Mapping[str, object] = {},
        after: Mapping[str, object] = {},
        **more: Any,
    ) -> Planned:
        """With a dot at (x, y), where the model's decisions are. Its sentence stands between `before` and `after`."""
        single = self._single(curves)
        marks = [(x, y)] if single and x is not None and y is not None else []
        more |= {"said": {**before, "dot": marks, **after}, "x": x, "y": y, "drawn": len(curves)}
        called = {label: class_name(self.formatter, label) for label in curves}
        labels, legend = self.names(self.words("this-model") if single else called.values())
        if single:
            area = self.value("roc_auc" if name == "roc" else "average_precision")
            title = Title("area" if area is not None and guide else None, {"area": area})
        elif name == "roc":
            groups = self.record.classes
            title = titles.extremes(
                {called[each]: _value(groups[each].metrics, "roc_auc") if each in groups else None for each in curves},
                "lowest",
                "highest",
            )
        else:
            areas = {called[each]: np.diff(c.x) @ np.add(c.y[1:], c.y[:-1]) / 2 for each, c in curves.items()}
            title = titles.extremes({name: round(float(area), 2) for name, area in areas.items()}, "lowest")
        parts = list(curves.values()), guide, marks, labels, *self.words("guessing")
        return self.figure(name, drawings.shares, *parts, legend=legend, title=title, **more)

    def _series(self) -> Iterator[Planned]:
        formatter, record, traces = self.formatter, self.record, self.charts.series
        if not traces or not record.series:
            return
        by, kind = record.series.by, record.data.time_kind
        panels = [
            (formatter(f"figures.series.{role}", name=shortened(trace.name, 20)), trace)
            for role, trace in traces.items()
        ]
        digits = formatter.digits(by, (trace.error for trace in traces.values()))
        errors = {role: formatter.value(by, trace.error, digits, unit=True) for role, trace in traces.items()}
        band = record.diagnostics.errors and record.diagnostics.errors.nominal_coverage
        said = {
            "history": any(trace.history for trace in traces.values()),
            "band": band,
            "median" if (record.data.series or 0) <= TYPICAL_AMONG else "sampled": "typical" in traces,
            "latest": record.data.horizon == "cutoff",
            "cut": any(trace.cut for trace in traces.values()),
        }
        name, figure, draw = self.figure(
            "series",
            drawings.series_panels,
            panels,
            kind in ("date", "datetime"),
            self.words("actual", "forecast"),
            said=said,
            variants={"x": "position" if kind == "position" else None},
            metric=formatter.name(by),
            errors=errors,
            band=band,
            among=TYPICAL_AMONG,
        )
        yield name, figure._replace(wide=True), draw

    def _horizons(self) -> Iterator[Planned]:
        steps = {}
        for key, group in self.record.horizons.items():
            if (span := HorizonSpan.from_key(key)) and (mae := group.metrics.get("mae")) and mae.value is not None:
                steps[span.middle] = mae
        if len(steps) > 1:
            curve = Curve(x=list(steps), y=[mae.value or 0 for mae in steps.values()])
            band = [(step, mae.low, mae.high) for step, mae in steps.items() if mae.low is not None]
            labels = list(self.record.horizons)
            ends_at: dict[str, Any] = {"first": labels[0], "last": labels[-1], "start": curve.y[0], "end": curve.y[-1]}
            yield self.figure(
                "horizons", drawings.horizons, curve, band, title=titles.horizons(curve), said={"band": band}, **ends_at
            )

    def _density(self, cloud: Cloud) -> str:
        if not cloud.grid:
            return self.formatter("figures.dots")
        outside = cloud.grid.outside
        return self.formatter("figures.density-outside" if outside else "figures.density", outside=outside)


def _value(metrics: Measures, key: str) -> float | None:
    return metrics[key].value if key in metrics else None


def _drawn(curves: dict[str, Curve | None]) -> dict[str, Curve]:
    return dict([(name, curve) for name, curve in curves.items() if curve and curve.x][:MOST_LINES])


def _without_extremes(curves: list[Curve]) -> tuple[list[Curve], float | None]:
    """Stopped at 99% or 95% of the rows, if the errors beyond would flatten the rest; and where they stop."""
    shown, cut = curves, None
    for share, factor in ((0.99, 2), (0.95, 4)):
        counts = [sum(x <= share + 1e-9 for x in curve.x) for curve in curves]
        shorter = [Curve(x=curve.x[:count], y=curve.y[:count]) for curve, count in zip(curves, counts, strict=True)]
        if min(counts) > 1 and 0 < factor * max(curve.y[-1] for curve in shorter) < max(curve.y[-1] for curve in shown):
            shown, cut = shorter, share
    return shown, cut
