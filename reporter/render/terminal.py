"""A record in a few lines, for the terminal."""

import textwrap

from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import Translator, languages
from reporter.i18n.phrases import MetricFormatter
from reporter.i18n.text import shortened, strip_controls
from reporter.record import Record
from reporter.render.group_tables import main_metrics
from reporter.render.heading import byline, title

_WIDTH = 100
_MOST_LINES = 10


def terminal_summary(record: Record) -> str:
    lang = record.settings.lang or "en"
    words = MetricFormatter(record, Translator(lang if lang in languages() else "en"))
    task = words(f"document.tasks.{record.task}")
    findings = [
        f"{words(f'document.severity.{finding.severity}')}: {wording.title}"
        for finding, wording in words.findings("critical", "warning")
    ]
    parts = [
        _wrapped([f"{title(words)} ({task})", " · ".join(byline(words))]),
        _wrapped(_verdict(words)),
        _wrapped([words.summary.headline]),
        _aligned(_metrics(words) if record.metrics else _ranking(words)),
        _wrapped(findings[:_MOST_LINES]),
        _wrapped([f"{words('document.next-step')}: {words.summary.next_step}"]),
    ]
    return strip_controls("\n\n".join(filter(None, parts)))


def _verdict(words: MetricFormatter) -> list[str]:
    if not words.record.verdict:
        return []
    unmet = [describe_gate(gate, words) for gate in words.record.gates if gate.outcome != "pass"]
    return [verdict_sentence(words), *(f"  {said.outcome}: {said.terms} ({said.value}). {said.why}" for said in unmet)]


def _metrics(words: MetricFormatter) -> list[list[str]]:
    record = words.record
    keys = main_metrics(
        words, [record.metrics], 5, ("mae", "rmse", "r2", "accuracy", "recall", "precision", "f1", "balanced_accuracy")
    )
    heading = ["", *(words(f"tables.{column}") for column in ("value", "interval", "baseline"))]
    return [heading] + [
        [words.name_and_unit(key), *words.measured(key, record.metrics[key]), words.value(key, words.baseline(key))]
        for key in keys
    ]


def _ranking(words: MetricFormatter) -> list[list[str]]:
    record, key = words.record, words.record.primary
    names = record.comparison.ranking[:_MOST_LINES] if record.comparison else []
    rows = [[shortened(name, 50), *words.measured(key, record.models[name].metrics.get(key))] for name in names]
    return [["", words.name_and_unit(key), words("tables.interval")], *rows]


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([f"  {name:<{first}}", *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
    )


def _wrapped(lines: list[str]) -> str:
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines)
