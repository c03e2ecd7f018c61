"""Chooses a record's figures and words their titles and captions."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.charts import Cloud, Curve
from reporter.record.evaluation import ModelResult
from reporter.render import class_tables, drawings, group_tables
from reporter.render.colour import ACTUAL_PEN, MOST_LINES, Pen, pens
from reporter.render.key_numbers import ROWS_FOR_DECILES
from reporter.render.model import Drawing, Figure, Key

# The first two that a record has go on the first page, so their words are free of jargon.
_OPENING = (
    "model-errors",
    "timeline",
    "actual-predicted",
    "error-quantiles",
    "small-confusion",
    "model-roc",
    "gains",
    "class-recall",
    "mix-ups",
    "precision-recall",
    "model-precision-recall",
)


# A figure is drawn only if it is shown.
Planned = tuple[str, Figure, Callable[[], Drawing] | None]


def figures(words: MetricFormatter, accent: str, opening_only: bool) -> tuple[list[Figure], list[Figure]]:
    """Those of the first page, and the rest."""
    plan = _Plan(words, accent)
    planned = {name: (figure, draw) for name, figure, draw in (*plan.models(), *plan.errors(), *plan.classes())}
    if worst := group_tables.worst_rows(words):
        planned["worst"] = worst, None
    if "gains" in planned:  # with two classes, the matrix says the same
        planned.pop("class-recall", None)
    opening = [name for name in _OPENING if name in planned][:2]
    if any(planned[name][0].wide for name in opening):
        opening = opening[:1]
    rest = [] if opening_only else [name for name in planned if name not in opening]
    rest.sort(key=lambda name: name == "taylor")  # the tallest must not share the heading's row
    finished = [
        figure._replace(drawing=draw() if draw else None) for figure, draw in map(planned.__getitem__, opening + rest)
    ]
    return finished[: len(opening)], finished[len(opening) :]


class _Plan:
    def __init__(self, words: MetricFormatter, accent: str) -> None:
        self.words, self.accent = words, accent
        self.record, self.charts = words.record, words.record.charts

    def figure(self, name: str, function: str, *parts: Any, legend: Any = (), **values: Any) -> Planned:
        values |= {"unit": self.words.unit, "positive": self.words.positive}
        title, caption, x, y = (
            self.words(f"figures.{name}.{part}", **values) for part in ("title", "caption", "x", "y")
        )
        figure = Figure(title, caption, x_title=x, y_title=y, legend=list(legend))
        return name, figure, partial(getattr(drawings, function), self.words.language, self.accent, *parts)

    def keys(self, labels: Iterable[str], as_marker: bool = False) -> list[Key]:
        return [
            Key(shortened(label, 40), pen, as_marker) for label, pen in zip(labels, pens(self.accent), strict=False)
        ]

    def value(self, key: str) -> float | None:
        return self.record.metrics[key].value if key in self.record.metrics else None

    def errors(self) -> Iterator[Planned]:
        charts, words = self.charts, self.words
        if (line := charts.timeline) and len(line.time) > 1:
            kind = "horizon" if line.by_horizon else self.record.data.time_kind
            legend = [Key(words("figures.actual"), ACTUAL_PEN), Key(words("figures.predicted"), Pen(self.accent, 1.2))]
            dated = kind in ("date", "datetime")
            yield self.figure("timeline", "timeline", line, dated, legend=legend, averaged=line.averaged, kind=kind)
        if cloud := charts.actual_predicted:
            yield self.figure("actual-predicted", "actual_predicted", cloud, density=self._density(cloud))
        if (curve := charts.error_quantiles) and curve.x:
            (shown,), cut = _without_extremes([curve])
            enough = self.record.data.rows >= ROWS_FOR_DECILES
            half, most = (self.value(key) if enough else None for key in ("medae", "p90_error"))
            marks = [(share, error) for share, error in ((0.5, half), (0.9, most)) if error is not None]
            values = {"half": half, "most": most, "largest": self.value("max_error"), "cut": cut}
            yield self.figure("error-quantiles", "error_quantiles", [shown], marks, **values)
        if (histogram := charts.errors) and any(histogram.counts):
            facts = self.record.diagnostics.errors
            yield self.figure("errors", "errors", histogram, facts=facts, outside=histogram.outside)
        if cloud := charts.residuals:
            yield self.figure("residuals", "residuals", cloud, density=self._density(cloud))
        yield from self._horizons()
        facts, correlation = self.record.diagnostics.errors, self.value("pearson_r")
        if facts and facts.actual.sd and correlation is not None and not self.record.comparison:
            legend = self.keys([words("figures.this-model")], as_marker=True)
            yield self.figure(
                "taylor", "taylor", [(correlation, facts.predicted.sd / facts.actual.sd)], legend=legend, others=0
            )

    def classes(self) -> Iterator[Planned]:
        yield from ((name, figure, None) for name, figure in class_tables.class_figures(self.words, self.accent))
        charts, facts = self.charts, self.record.diagnostics.classes
        recall, fpr, precision = (self.value(key) for key in ("recall", "fpr", "precision"))
        prevalence = facts.prevalence if facts else None
        if rows := charts.thresholds[::-1]:
            gains = Curve(x=[0, *(row.flagged for row in rows), 1], y=[0, *(row.recall for row in rows), 1])
            flagged = None if None in (recall, fpr, prevalence) else fpr + prevalence * (recall - fpr)  # type: ignore[operator]
            yield self._shares("gains", {"": gains}, (0, 1), flagged, recall)
        if charts.roc:
            yield self._shares("roc", charts.roc, (0, 1), fpr, recall)
        if charts.precision_recall:
            level = None if prevalence is None else (prevalence, prevalence)
            yield self._shares("precision-recall", charts.precision_recall, level, recall, precision)
        if charts.thresholds:
            chosen, legend = self.record.data.threshold, self.keys(map(self.words.name, ("recall", "precision")))
            yield self.figure("thresholds", "thresholds", charts.thresholds, chosen, legend=legend, chosen=chosen)
        if charts.reliability:
            yield self.figure("reliability", "reliability", charts.reliability, binary=self.record.task == "binary")

    def models(self) -> Iterator[Planned]:
        if not (comparison := self.record.comparison):
            return
        # The model reported on keeps the accent, and the reference is always among those drawn.
        names = sorted(comparison.ranking, key=lambda name: name != comparison.challenger)
        if comparison.reference not in names[:MOST_LINES]:
            names.remove(comparison.reference)
            names.insert(MOST_LINES - 1, comparison.reference)
        models = {name: self.record.models[name] for name in names}
        if curves := _curves_of(models, "error_quantiles"):
            shown, cut = _without_extremes(list(curves.values()))
            values = {"cut": cut, "others": len(models) - len(curves)}
            yield self.figure("model-errors", "error_quantiles", shown, [], legend=self.keys(curves), **values)
        for name, field, guide in (("model-roc", "roc", (0, 1)), ("model-precision-recall", "precision_recall", None)):
            if curves := _curves_of(models, field):
                others = len(models) - len(curves)
                yield self.figure(
                    name, "shares", list(curves.values()), guide, [], legend=self.keys(curves), others=others
                )
        points = {
            name: (model.metrics["pearson_r"].value, model.predicted_sd / comparison.actual_sd)
            for name, model in models.items()
            if comparison.actual_sd and model.predicted_sd and "pearson_r" in model.metrics
            if model.metrics["pearson_r"].value is not None
        }
        if points:
            legend, others = self.keys(points, as_marker=True), max(0, len(points) - MOST_LINES)
            yield self.figure("taylor", "taylor", list(points.values()), legend=legend, others=others)

    def _shares(
        self, name: str, curves: dict[str, Curve], guide: tuple[float, float] | None, x: float | None, y: float | None
    ) -> Planned:
        """With a dot at (x, y), where the model's decisions are."""
        single = len(curves) == 1 and self.words.positive is not None
        marks = [(x, y)] if single and x is not None and y is not None else []
        values = {
            "marks": marks,
            "guide": guide,
            "single": single,
            "plain": not self.record.confusion,
            "classes": len(self.record.data.labels),
        }
        legend = [] if single else self.keys(curves)
        return self.figure(
            name, "shares", list(curves.values()), guide, marks, legend=legend, drawn=len(curves), **values
        )

    def _horizons(self) -> Iterator[Planned]:
        steps = {}
        for label, group in self.record.horizons.items():
            ends = label.split("–")
            if (mae := group.metrics.get("mae")) and mae.value is not None and all(map(str.isdecimal, ends)):
                steps[sum(map(int, ends)) / len(ends)] = mae
        if len(steps) > 1:
            curve = Curve(x=list(steps), y=[mae.value or 0 for mae in steps.values()])
            band = [(step, mae.low, mae.high) for step, mae in steps.items() if mae.low is not None]
            labels = list(self.record.horizons)
            ends_at = {"first": labels[0], "last": labels[-1], "start": curve.y[0], "end": curve.y[-1]}
            yield self.figure("horizons", "horizons", curve, band, band=bool(band), **ends_at)

    def _density(self, cloud: Cloud) -> str:
        return self.words("figures.density", outside=cloud.grid.outside) if cloud.grid else self.words("figures.dots")


def _curves_of(models: dict[str, ModelResult], field: str) -> dict[str, Curve]:
    curves = [(name, curve) for name, model in models.items() if (curve := getattr(model, field)) and curve.x]
    return dict(curves[:MOST_LINES])


def _without_extremes(curves: list[Curve]) -> tuple[list[Curve], float | None]:
    """Stopped at 99% or 95% of the rows, if the errors beyond would flatten the rest; and where they stop."""
    shown, cut = curves, None
    for share, factor in ((0.99, 2), (0.95, 4)):
        counts = [sum(x <= share + 1e-9 for x in curve.x) for curve in curves]
        shorter = [Curve(x=curve.x[:count], y=curve.y[:count]) for curve, count in zip(curves, counts, strict=True)]
        if min(counts) > 1 and 0 < factor * max(curve.y[-1] for curve in shorter) < max(curve.y[-1] for curve in shown):
            shown, cut = shorter, share
    return shown, cut
