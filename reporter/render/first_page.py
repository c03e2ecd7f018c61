"""The first page: the whole of the executive document, and the opening of the review."""

from collections.abc import Iterator

from reporter.i18n.gate_phrases import unmet_gate, verdict_sentence
from reporter.i18n.phrases import SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.findings import Finding
from reporter.render.comparison_tables import opening_ranking
from reporter.render.figures import in_rows
from reporter.render.key_numbers import key_numbers, likely_note, numbers_box, shows_baseline
from reporter.render.method import baseline_sentence
from reporter.render.model import Box, Figure, Heading, Node, Span, paragraph

# What the page has room for.
_RISKS = 4
_GATES = 3
_SENTENCE = 400


def first_page(formatter: PlainFormatter, figures: list[Figure]) -> Iterator[Node]:
    record, summary = formatter.record, formatter.summary
    if record.verdict:
        yield Box(list(_verdict(formatter)), f"verdict {record.verdict}")
    yield paragraph(summary.headline, style="headline")
    yield paragraph(summary.plain)
    if numbers := key_numbers(formatter):
        yield numbers_box(numbers)
        ranged = any(number.likely for number in numbers)
        baseline = baseline_sentence(formatter) if shows_baseline(record) else ""
        yield paragraph(likely_note(formatter, ranged), baseline, style="note")
    elif record.comparison and not record.metrics:
        yield opening_ranking(formatter, record.comparison)
    yield in_rows(figures, 1)
    yield Box(list(_risks(formatter, {record.primary, *(number.key for number in numbers)})), "risks")
    if summary.next_step:
        yield Box([Heading(formatter("document.next-step"), 2, "label"), paragraph(summary.next_step)], "next")


def finding_box(formatter: MetricFormatter, finding: Finding, *children: Node) -> Box:
    """What is said of a finding, with its severity in the margin."""
    label = f"{SIGNS[finding.severity]} {formatter(f'document.severity.{finding.severity}')}"
    return Box([Span(label, style=f"severity {finding.severity}"), *children], "finding")


def _verdict(formatter: PlainFormatter) -> Iterator[Node]:
    record = formatter.record
    assert record.verdict
    yield Span(f"{SIGNS[record.verdict]} {verdict_sentence(formatter, 'plain.verdict')}", "strong")
    unmet = sorted((gate for gate in record.gates if gate.outcome != "pass"), key=lambda gate: gate.outcome != "fail")
    for gate in unmet[:_GATES]:
        outcome, reason = unmet_gate(gate, formatter)
        yield paragraph(Span(f"{outcome}.", "b"), shortened(reason, _SENTENCE))
    if more := unmet[_GATES:]:
        yield paragraph(formatter("gates.more", count=len(more)))


def _risks(formatter: PlainFormatter, on_page: set[str]) -> Iterator[Node]:
    risks = formatter.findings("critical", "warning")
    # A caution belongs here too if it is about the whole report, or about a number on this page.
    cautions = [
        (finding, wording)
        for finding, wording in formatter.findings("caution")
        if wording.plain and (not finding.metrics or on_page.intersection(finding.metrics))
    ]
    yield Heading(formatter("document.risks"), 2, "label")
    for finding, wording in (risks + cautions)[:_RISKS]:
        yield finding_box(formatter, finding, paragraph(shortened(wording.plain or wording.title, _SENTENCE)))
    if not risks and not cautions:
        yield paragraph(formatter("document.no-risks"))
    if more := risks[_RISKS:]:
        yield paragraph(formatter("document.more-risks", count=len(more)), style="note")
