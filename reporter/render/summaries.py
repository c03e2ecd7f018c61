"""A record in a few lines, as trees: for a pull request, and for the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from reporter.config import Config, template_folder
from reporter.i18n.gate_phrases import describe_gate, verdict_sentence
from reporter.i18n.language import languages, translator
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record import Record
from reporter.record.evaluation import Comparison
from reporter.record.measure import Measure
from reporter.render.group_tables import main_metrics
from reporter.render.heading import byline, title
from reporter.render.markdown import to_markdown
from reporter.render.model import Box, Bullets, Cell, Column, Heading, Node, Paragraph, Span, TableBlock, paragraph
from reporter.render.terminal import to_terminal

# A comment on GitHub holds 65,536 characters.
_MOST_GATES = 30
_MOST_FINDINGS = 6
_MOST_METRICS = 5
_TERMINAL_LINES = 10
_REVIEW_COLUMNS = ("gate", "outcome", "why", "champion", "test")


def summary_formatter(record: Record, config: Config | None = None) -> MetricFormatter:
    """In the record's language, or in English where its texts are not at hand."""
    folder, code = template_folder(config), record.settings.lang
    return MetricFormatter(record, translator(code if code and code in languages(folder) else "en", folder))


def markdown_summary(record: Record, config: Config | None = None) -> str:
    return to_markdown(_for_pull_request(summary_formatter(record, config)))


def terminal_summary(record: Record, config: Config | None = None) -> str:
    return to_terminal(_for_terminal(summary_formatter(record, config)))


def _for_pull_request(formatter: MetricFormatter) -> Iterator[Node]:
    record = formatter.record
    yield Heading(f"{formatter(f'document.kinds.{record.kind}')}: {title(formatter)}")
    if record.verdict:
        yield Span(f"{SIGNS[record.verdict]} {verdict_sentence(formatter)}", "strong")
    yield paragraph(formatter.summary.headline, formatter.summary.reference)
    yield from _gates(formatter)
    yield from (
        _ranking(formatter, record.comparison) if record.comparison and not record.metrics else [_metrics(formatter)]
    )
    yield from _why_no_interval(formatter)
    yield Bullets(list(_findings(formatter)))
    yield _next_step(formatter)
    run = record.provenance.origins[0].run_id if record.kind == "report" else None
    footer = "review.summary.footer-run" if run else "review.summary.footer"
    yield Span(formatter(footer, id=record.id, run=run, rows=record.data.rows), "small")


def _for_terminal(formatter: MetricFormatter) -> Iterator[Node]:
    record = formatter.record
    task = formatter(f"document.tasks.{record.task}")
    yield Box([Heading(f"{title(formatter)} ({task})"), paragraph(" · ".join(byline(formatter)))])
    if record.verdict:
        unmet = [describe_gate(gate, formatter) for gate in record.gates if gate.outcome != "pass"]
        reasons = [paragraph(f"{said.outcome}: {said.terms} ({said.value}).", said.why) for said in unmet]
        yield Box([paragraph(verdict_sentence(formatter)), Bullets(reasons)])
    yield paragraph(formatter.summary.headline, formatter.summary.reference)
    yield _brief_metrics(formatter) if record.metrics else _brief_ranking(formatter)
    yield from _why_no_interval(formatter)
    serious = formatter.findings("critical", "warning")[:_TERMINAL_LINES]
    yield Box([paragraph(f"{formatter(f'document.severity.{each.severity}')}:", said.title) for each, said in serious])
    yield _next_step(formatter)


def _why_no_interval(formatter: MetricFormatter) -> Iterator[Paragraph]:
    key = formatter.record.primary
    measure = formatter.record.metrics.get(key)
    if measure and measure.value is not None and measure.cause:
        yield paragraph(formatter("tables.no-interval", metrics=[formatter.name(key)], cause=formatter.cause(measure)))


def _next_step(formatter: MetricFormatter) -> Paragraph:
    return paragraph(Span(f"{formatter('document.next-step')}:", "b"), formatter.summary.next_step)


def _table(titles: Iterable[str], rows: Iterable[Sequence[str]]) -> TableBlock:
    return TableBlock([Column(each) for each in titles], [[Cell(text) for text in row] for row in rows])


def _titles(formatter: MetricFormatter, *columns: str) -> list[str]:
    return [formatter(f"review.column.{name}" if name in _REVIEW_COLUMNS else f"tables.{name}") for name in columns]


def _gates(formatter: MetricFormatter) -> Iterator[Node]:
    gates = sorted(formatter.record.gates, key=lambda gate: ("fail", "inconclusive", "pass").index(gate.outcome))
    rows = []
    for gate in gates[:_MOST_GATES]:
        said = describe_gate(gate, formatter)
        why = said.why if gate.outcome != "pass" or gate.where else ""
        terms = f"{said.terms} ({shortened(gate.name, LABEL)})" if gate.outcome != "pass" else said.terms
        rows.append((f"{SIGNS[gate.outcome]} {said.outcome}", terms, said.value, said.interval, why))
    if rows:
        yield _table(_titles(formatter, "outcome", "gate", "value", "interval", "why"), rows)
    if more := gates[_MOST_GATES:]:
        yield paragraph(formatter("review.summary.more-gates", count=len(more)))


def _metrics(formatter: MetricFormatter) -> TableBlock:
    record, comparison = formatter.record, formatter.record.comparison
    rows = []
    for key in main_metrics(formatter, [record.metrics], _MOST_METRICS, TASKS[record.task].displayed.markdown):
        row = [formatter.name_and_unit(key), *formatter.measured(key, record.metrics.get(key))]
        if comparison:
            row.append(formatter.measured(key, record.models[comparison.reference].metrics.get(key))[0])
            row.append(_change(formatter, key, record.differences.get(comparison.challenger or "", {}).get(key)))
        elif record.baseline:
            row.append(formatter.measured(key, record.baseline.metrics.get(key))[0])
        rows.append(row)
    more = ("champion", "difference") if comparison else ("baseline",) if record.baseline else ()
    return _table(_titles(formatter, "metric", "value", "interval", *more), rows)


def _brief_metrics(formatter: MetricFormatter) -> TableBlock:
    record = formatter.record
    rows = [
        [
            formatter.name_and_unit(key),
            *formatter.measured(key, record.metrics[key]),
            formatter.value(key, formatter.baseline(key)),
        ]
        for key in main_metrics(formatter, [record.metrics], _MOST_METRICS, TASKS[record.task].displayed.terminal)
    ]
    return _table(["", *_titles(formatter, "value", "interval", "baseline")], rows)


def _ranking(formatter: MetricFormatter, comparison: Comparison) -> Iterator[Node]:
    record, key = formatter.record, formatter.record.primary
    rows = []
    for name in comparison.ranking:
        difference = record.differences.get(name, {}).get(key)
        change = formatter("tables.reference") if name == comparison.reference else _change(formatter, key, difference)
        p_values = (difference.p_adjusted, difference.p_value) if difference else ()
        test = next((formatter.language.p_value(p) for p in p_values if p is not None), "")
        measured = formatter.measured(key, record.models[name].metrics.get(key))
        rows.append((shortened(name, LABEL), *measured, change, test))
    yield Span(formatter("review.summary.ranked", metric=formatter.name_and_unit(key)), "strong")
    yield _table(_titles(formatter, "model", "value", "interval", "difference", "test"), rows)
    said = {"differences": True, "corrected": len(rows) > 2}
    yield paragraph(formatter.sentences("review.summary", said, reference=shortened(comparison.reference, LABEL)))


def _brief_ranking(formatter: MetricFormatter) -> TableBlock:
    record, key = formatter.record, formatter.record.primary
    names = record.comparison.ranking[:_TERMINAL_LINES] if record.comparison else []
    rows = [[shortened(name, 50), *formatter.measured(key, record.models[name].metrics.get(key))] for name in names]
    return _table(["", formatter.name_and_unit(key), formatter("tables.interval")], rows)


def _change(formatter: MetricFormatter, key: str, difference: Measure | None) -> str:
    value, interval = formatter.measured(key, difference, change=True)
    return f"{value} ({interval})" if interval else value


def _findings(formatter: MetricFormatter) -> Iterator[Paragraph]:
    found = formatter.findings("critical", "warning", "caution")
    for finding, wording in found[:_MOST_FINDINGS]:
        lead = f"{formatter(f'document.severity.{finding.severity}')}: {wording.title.rstrip('.')}."
        yield paragraph(Span(lead, "b"), wording.plain or wording.text)
    if more := found[_MOST_FINDINGS:]:
        yield paragraph(formatter("review.summary.more-findings", count=len(more)))
