"""A report or a comparison in a few lines of Markdown, for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import Translator, languages
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened, strip_controls
from reporter.record import Record
from reporter.record.evaluation import Comparison
from reporter.record.measure import Measure
from reporter.render.group_tables import main_metrics
from reporter.render.heading import title

# A comment on GitHub holds 65,536 characters.
MOST_GATES = 30
MOST_FINDINGS = 6
_KEY_METRICS = ("mae", "rmse", "r2", "precision", "recall", "f1", "accuracy", "f1_macro", "log_loss")
_OWN_COLUMNS = ("gate", "outcome", "why", "champion", "test")
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=](?!\d)|(?<=\d)[.)](?= )")
# No escape stops a forge from making a mention, a reference, an emoji or a link. An invisible joiner does.
_LIVE = re.compile(r"(?<=[@#:])(?=\S)|(?<=www)(?=\.)|(?<=GH)(?=-\d)|(?<=!)(?=\d)", re.IGNORECASE)


def markdown_summary(record: Record, folder: Path | None = None) -> str:
    """In the record's language. `folder` holds the user's own templates."""
    code = record.settings.lang if record.settings.lang in languages(folder) else "en"
    words = MetricFormatter(record, Translator(code or "en", folder))
    run = record.provenance.origins[0].run_id if record.kind == "report" else None
    footer = words("review.summary.footer", id=record.id, run=run, rows=record.data.rows)
    blocks = [
        f"### {words(f'document.kinds.{record.kind}')}: {escaped(title(words))}",
        *([_bold(f"{SIGNS[record.verdict]} {verdict_sentence(words)}")] if record.verdict else []),
        escaped(words.summary.headline),
        *_gates(words),
        *(_ranking(words, record.comparison) if record.comparison and not record.metrics else _metrics(words)),
        *_findings(words),
        f"{_bold(words('document.next-step') + ':')} {escaped(words.summary.next_step)}",
        f"<sub>{escaped(footer)}</sub>",
    ]
    return "\n\n".join(blocks) + "\n"


def escaped(text: str) -> str:
    """One line that shows as it is written, and notifies nobody."""
    line = re.sub(r"[^\S\u00a0]+", " ", strip_controls(text)).strip()
    return _MARKUP.sub(r"\\\g<0>", _LIVE.sub("\u2060", line))


def _bold(text: str) -> str:
    return f"**{escaped(text)}**"


def _table(words: MetricFormatter, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    heading = line(words(f"review.column.{name}" if name in _OWN_COLUMNS else f"tables.{name}") for name in columns)
    return "\n".join([heading, "|---" * len(columns) + "|", *map(line, rows)])


def _gates(words: MetricFormatter) -> Iterator[str]:
    gates = sorted(words.record.gates, key=lambda gate: ("fail", "inconclusive", "pass").index(gate.outcome))
    rows = []
    for gate in gates[:MOST_GATES]:
        told = describe_gate(gate, words)
        why = told.why if gate.outcome != "pass" or gate.where else ""
        terms = f"{told.terms} ({shortened(gate.name, LABEL)})" if gate.outcome != "pass" else told.terms
        rows.append((f"{SIGNS[gate.outcome]} {told.outcome}", terms, told.value, told.interval, why))
    if rows:
        yield _table(words, ("outcome", "gate", "value", "interval", "why"), rows)
    if len(gates) > MOST_GATES:
        yield escaped(words("review.summary.more-gates", count=len(gates) - MOST_GATES))


def _metrics(words: MetricFormatter) -> Iterator[str]:
    record, comparison = words.record, words.record.comparison
    rows = []
    for key in main_metrics(words, [record.metrics], 5, _KEY_METRICS):
        row = [words.name_and_unit(key), *words.measured(key, record.metrics.get(key))]
        if comparison:
            row.append(words.measured(key, record.models[comparison.reference].metrics.get(key))[0])
            row.append(_change(words, key, record.differences.get(comparison.challenger or "", {}).get(key)))
        elif record.baseline:
            row.append(words.measured(key, record.baseline.metrics.get(key))[0])
        rows.append(row)
    more = ("champion", "difference") if comparison else ("baseline",) if record.baseline else ()
    yield _table(words, ("metric", "value", "interval", *more), rows)


def _ranking(words: MetricFormatter, comparison: Comparison) -> Iterator[str]:
    record, key = words.record, words.record.primary
    rows = []
    for name in comparison.ranking:
        difference = record.differences.get(name, {}).get(key)
        change = words("tables.reference") if name == comparison.reference else _change(words, key, difference)
        p_values = (difference.p_adjusted, difference.p_value) if difference else ()
        test = next((words.language.p_value(p) for p in p_values if p is not None), "")
        measured = words.measured(key, record.models[name].metrics.get(key))
        rows.append((shortened(name, LABEL), *measured, change, test))
    yield _bold(words("review.summary.ranked", metric=words.name_and_unit(key)))
    yield _table(words, ("model", "value", "interval", "difference", "test"), rows)
    reference = shortened(comparison.reference, LABEL)
    yield escaped(words("review.summary.differences", reference=reference, several=len(rows) > 2))


def _change(words: MetricFormatter, key: str, difference: Measure | None) -> str:
    value, interval = words.measured(key, difference, change=True)
    return f"{value} ({interval})" if interval else value


def _findings(words: MetricFormatter) -> Iterator[str]:
    found = words.findings("critical", "warning", "caution")
    lines = [
        f"- {_bold(words(f'document.severity.{finding.severity}') + ': ' + wording.title.rstrip('.') + '.')} "
        f"{escaped(wording.plain or wording.text)}"
        for finding, wording in found[:MOST_FINDINGS]
    ]
    if len(found) > MOST_FINDINGS:
        lines.append(f"- {escaped(words('review.summary.more-findings', count=len(found) - MOST_FINDINGS))}")
    if lines:
        yield "\n".join(lines)
