"""The main metrics by layer, each layer with its plain reading and its cautions; the others; and the glossary."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import SIGNS, MetricFormatter
from reporter.metrics.tasks import TASKS
from reporter.record.findings import Finding, FindingText
from reporter.record.measure import Layer, Measure
from reporter.render.model import Cell, Column, Heading, Node, Span, TableBlock, label_column, paragraph

# Nothing is wrong with the data: an optional input was not given. These metrics are listed once, as not assessed.
NOT_GIVEN = (
    "no-threshold",
    "no-scores",
    "no-probabilities",
    "no-order",
    "no-benchmark",
    "no-features",
    "no-delta",
    "no-quantiles",
    "no-bounds",
)
_LINE = 54


def layers(formatter: MetricFormatter) -> Iterator[Node]:
    for layer, keys in _by_layer(formatter, _main(formatter)).items():
        where = "targets" if layer == "averages" and formatter.record.targets else "tables"
        yield Heading(formatter(f"{where}.layers.{layer}"))
        yield from (paragraph(text, style="lead-in") for text in _readings(formatter, layer))
        yield _table(formatter, keys)
        yield from _cautions(formatter, keys)


def other_metrics(formatter: MetricFormatter) -> Iterator[Node]:
    """One table, after the readings of the layers that have no main metric."""
    main = _main(formatter)
    others = _by_layer(formatter, [key for key in _shown(formatter) if key not in main])
    keys = [key for layer in others.values() for key in layer]
    if keys:
        unread = [layer for layer in others if layer not in _by_layer(formatter, main)]
        yield from (paragraph(text, style="lead-in") for layer in unread for text in _readings(formatter, layer))
        yield _table(formatter, keys)._replace(style="compact")
        yield from _cautions(formatter, keys)


def stands_by_metrics(formatter: MetricFormatter, finding: Finding) -> bool:
    """Whether the finding is told at a table of metrics: a layer's reading, or a caution on how to read a metric."""
    if finding.severity == "caution":
        flagged = _flagged(formatter, finding.metrics)
        return bool(flagged) and not finding.shows
    layers = {"bands", "levels", *(formatter.info(key).layer for key in _measured(formatter))}
    return finding.severity == "info" and finding.layer in layers


def _by_layer(formatter: MetricFormatter, keys: list[str]) -> dict[Layer, list[str]]:
    grouped = {layer: [key for key in keys if formatter.info(key).layer == layer] for layer in get_args(Layer)}
    return {layer: own for layer, own in grouped.items() if own}


def _readings(formatter: MetricFormatter, layer: Layer) -> list[str]:
    return [wording.text for finding, wording in formatter.findings("info") if finding.layer == layer]


def _cautioned(formatter: MetricFormatter) -> list[tuple[list[str], FindingText]]:
    cautions = (pair for pair in formatter.findings("caution") if stands_by_metrics(formatter, pair[0]))
    return [(_flagged(formatter, finding.metrics), wording) for finding, wording in cautions]


def _cautions(formatter: MetricFormatter, keys: list[str]) -> Iterator[Node]:
    for flagged, wording in _cautioned(formatter):
        if flagged[0] in keys:
            lead = Span(f"{SIGNS['caution']} {wording.title}.", "b", "caution")
            yield paragraph(lead, wording.text, wording.advice, style="beside")


def glossary(formatter: MetricFormatter) -> Iterator[Node]:
    """A paragraph for each metric named so far."""
    for key, info in formatter.record.glossary.items():
        if key in formatter.named and key != "vaf":
            name, title, meaning, formula = (
                formatter.about(key, part) for part in ("name", "title", "meaning", "formula")
            )
            equals = Span(f"=\u00a0{formula}", style="formula") if formula and info.unit != "count" else ""
            yield paragraph(Span(name, "b"), f"{title}." if title != name else "", meaning, equals, style="term")


def _main(formatter: MetricFormatter) -> list[str]:
    """The task's bundle, what the model is judged by, and the user's own."""
    record = formatter.record
    wanted = {*TASKS[record.task].displayed.bundle, *_decisive(formatter)}
    return [key for key in _shown(formatter) if key in wanted or formatter.info(key).layer in ("cost", "custom")]


def _decisive(formatter: MetricFormatter) -> set[str | None]:
    return {formatter.record.primary, *(gate.metric for gate in formatter.record.gates)}


def is_redundant(formatter: MetricFormatter, key: str) -> bool:
    """A micro average equals accuracy. With two classes, the table of each class says more than any average."""
    if key == "gini":  # it restates ROC-AUC, for those who work with bands
        return key not in _decisive(formatter) and not formatter.record.bands
    if formatter.info(key).layer != "averages" or key in _decisive(formatter):
        return False
    if formatter.record.task == "binary":
        return bool(formatter.positive) or key != "f1_macro"
    return key.endswith("_micro") and formatter.record.task != "multilabel"


def _shown(formatter: MetricFormatter) -> list[str]:
    return [key for key in _measured(formatter) if not is_redundant(formatter, key)]


def _measured(formatter: MetricFormatter) -> list[str]:
    record = formatter.record

    def expected(key: str, measure: Measure) -> bool:
        # Most actuals are neither counts nor amounts, so that layer's absence needs no reason.
        return measure.cause not in NOT_GIVEN and (formatter.info(key).layer != "amounts" or key == record.primary)

    metrics = record.metrics.items()
    return [key for key, each in metrics if key != "vaf" and (each.value is not None or expected(key, each))]


def _flagged(formatter: MetricFormatter, metrics: list[str]) -> list[str]:
    return list(filter(_shown(formatter).__contains__, metrics))


def _table(formatter: MetricFormatter, keys: list[str]) -> TableBlock:
    record = formatter.record
    flagged = {key for metrics, _ in _cautioned(formatter) for key in metrics}
    # A unit that most rows share is written once, in the heading.
    shared = (
        formatter.unit
        if formatter.unit and sum(formatter.unit_of(key) == formatter.unit for key in keys) > len(keys) / 2
        else ""
    )
    rows, without_interval = [], defaultdict(list)
    for key in keys:
        measure = record.metrics[key]
        name = formatter.name(key) + (f"\u00a0{SIGNS['caution']}" if key in flagged else "")
        heading = Cell(name, _subtitle(formatter, key, shared), "strong" if key == record.primary else "")
        if measure.value is None:
            rows.append(
                [heading, Cell(formatter("tables.undefined", cause=formatter.cause(measure)), style="why", span=3)]
            )
            continue
        value, interval = formatter.measured(key, measure)
        baseline = formatter.baseline(key)
        rows.append(
            [
                heading,
                Cell(value, style="n strong"),
                Cell(interval or (NO_VALUE if measure.cause else ""), style="n soft"),
                Cell("" if baseline is None else formatter.value(key, baseline), style="n soft"),
            ]
        )
        if not interval and measure.cause:
            without_interval[formatter.cause(measure)].append(formatter.name(key))
    notes = [formatter("tables.no-interval", metrics=names, cause=cause) for cause, names in without_interval.items()]
    notes += [_approximate(formatter, key, record.metrics[key]) for key in keys if record.metrics[key].error_bound]
    columns = [
        label_column(formatter("tables.metric-in" if shared else "tables.metric", unit=shared)),
        Column(formatter("tables.value"), 14),
        Column(formatter("tables.interval") if any(row[2:] and row[2].text for row in rows) else "", 23),
        Column(formatter("tables.baseline") if any(formatter.baseline(key) is not None for key in keys) else "", 14),
    ]
    return TableBlock(columns, rows, notes)


def _subtitle(formatter: MetricFormatter, key: str, shared_unit: str) -> str:
    """The full name, if it adds something and fits the line; the glossary has it in any case."""
    name, title, unit = (
        formatter.name(key),
        formatter.about(key, "formula" if key == "r2" else "title"),
        formatter.unit_of(key),
    )
    fits = title != name and len(name + title) <= _LINE and formatter.info(key).layer != "averages"
    return ", ".join(filter(None, (title if fits else "", unit if unit != shared_unit else "")))


def _approximate(formatter: MetricFormatter, key: str, measure: Measure) -> str:
    return formatter(
        "tables.approximate", metric=formatter.name(key), bound=formatter.value(key, measure.error_bound, 2)
    )
