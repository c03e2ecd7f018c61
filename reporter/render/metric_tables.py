"""The metrics by layer, each layer with its plain reading and its cautions; and the glossary."""

from collections import defaultdict
from typing import NamedTuple, get_args

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import SIGNS, MetricFormatter
from reporter.record.findings import FindingText
from reporter.record.measure import Layer, Measure
from reporter.render.model import Cell, Column, TableBlock, label_column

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


class LayerView(NamedTuple):
    title: str
    readings: list[FindingText]
    table: TableBlock
    cautions: list[FindingText]


class Term(NamedTuple):
    name: str
    title: str
    meaning: str
    formula: str


def layers(words: MetricFormatter) -> list[LayerView]:
    shown: dict[Layer, list[str]] = defaultdict(list)
    for key in _shown(words):
        shown[words.info(key).layer].append(key)
    cautions = [(_flagged(words, finding.metrics), wording) for finding, wording in words.findings("caution")]
    views = []
    for layer in filter(shown.__contains__, get_args(Layer)):
        readings = [wording for finding, wording in words.findings("info") if finding.layer == layer]
        beside = [wording for keys, wording in cautions if keys and keys[0] in shown[layer]]
        table = _table(words, shown[layer], {key for keys, _ in cautions for key in keys})
        views.append(LayerView(words(f"tables.layers.{layer}"), readings, table, beside))
    return views


def stands_by_metrics(words: MetricFormatter, severity: str, layer: str | None, metrics: list[str]) -> bool:
    """Whether `layers` shows such a finding."""
    if severity == "caution":
        return bool(_flagged(words, metrics))
    return severity == "info" and any(words.info(key).layer == layer for key in _shown(words))


def glossary(words: MetricFormatter) -> list[Term]:
    """The metrics named so far, so it is made last."""
    keys = [key for key in words.record.glossary if key in words.named and key != "vaf"]
    terms = {key: Term(*(words.about(key, field) for field in Term._fields)) for key in keys}
    return [term._replace(formula="") if words.info(key).unit == "count" else term for key, term in terms.items()]


def _shown(words: MetricFormatter) -> list[str]:
    metrics = words.record.metrics.items()
    return [key for key, each in metrics if key != "vaf" and (each.value is not None or each.cause not in NOT_GIVEN)]


def _flagged(words: MetricFormatter, metrics: list[str]) -> list[str]:
    return list(filter(_shown(words).__contains__, metrics))


def _table(words: MetricFormatter, keys: list[str], flagged: set[str]) -> TableBlock:
    record = words.record
    # A unit that most rows share is written once, in the heading.
    shared = words.unit if words.unit and sum(words.unit_of(key) == words.unit for key in keys) > len(keys) / 2 else ""
    rows, without_interval = [], defaultdict(list)
    for key in keys:
        measure = record.metrics[key]
        name = words.name(key) + (f"\u00a0{SIGNS['caution']}" if key in flagged else "")
        heading = Cell(name, _subtitle(words, key, shared), "strong" if key == record.primary else "")
        if measure.value is None:
            rows.append([heading, Cell(words("tables.undefined", cause=words.cause(measure)), style="why", span=3)])
            continue
        value, interval = words.measured(key, measure)
        baseline = words.baseline(key)
        rows.append(
            [
                heading,
                Cell(value, style="n strong"),
                Cell(interval or (NO_VALUE if measure.cause else ""), style="n soft"),
                Cell("" if baseline is None else words.value(key, baseline), style="n soft"),
            ]
        )
        if not interval and measure.cause:
            without_interval[words.cause(measure)].append(words.name(key))
    notes = [words("tables.no-interval", metrics=names, cause=cause) for cause, names in without_interval.items()]
    notes += [_approximate(words, key, record.metrics[key]) for key in keys if record.metrics[key].error_bound]
    columns = [
        label_column(words("tables.metric-in", unit=shared)),
        Column(words("tables.value"), 14),
        Column(words("tables.interval") if any(row[2:] and row[2].text for row in rows) else "", 23),
        Column(words("tables.baseline") if any(words.baseline(key) is not None for key in keys) else "", 14),
    ]
    return TableBlock(columns, rows, notes)


def _subtitle(words: MetricFormatter, key: str, shared_unit: str) -> str:
    """The full name, if it adds something and fits the line; the glossary has it in any case."""
    name, title, unit = words.name(key), words.about(key, "formula" if key == "r2" else "title"), words.unit_of(key)
    fits = title != name and len(name + title) <= _LINE and words.info(key).layer != "averages"
    return ", ".join(filter(None, (title if fits else "", unit if unit != shared_unit else "")))


def _approximate(words: MetricFormatter, key: str, measure: Measure) -> str:
    return words("tables.approximate", metric=words.name(key), bound=words.value(key, measure.error_bound, 2))
