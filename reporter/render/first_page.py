"""The brief: the whole of the executive document, and the first page of the review."""

from collections.abc import Iterator

from reporter.i18n.gate_phrases import requirement
from reporter.i18n.phrases import SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.findings import Finding
from reporter.render.comparison_tables import opening_ranking
from reporter.render.exhibits import in_rows
from reporter.render.model import Box, Figure, Heading, Node, Span, paragraph

# What the page has room for.
_RISKS = 3
_GATES = 3
_LIMITATIONS = 3
_SENTENCE = 320


def first_page(formatter: PlainFormatter, figures: list[Figure]) -> Iterator[Node]:
    record, summary = formatter.record, formatter.summary
    yield paragraph(Span(formatter("document.purpose.label"), "b"), _purpose(formatter), style="purpose")
    yield paragraph(summary.headline, style=_headline_style(formatter))
    yield paragraph(summary.plain, style="gain")
    if record.comparison and not record.metrics:
        yield opening_ranking(formatter, record.comparison)
    yield in_rows(figures)
    if record.gates:
        yield Box(list(_requirements(formatter)), "risks")
    yield Box(list(_risks(formatter)), "risks")
    if summary.next_step:
        yield Box([Heading(formatter("document.next-step"), 2, "label"), paragraph(summary.next_step)], "next")
    yield paragraph(_likely_note(formatter), style="note closing")


def _headline_style(formatter: PlainFormatter) -> str:
    """Green would say "go", which passed gates alone do not where there is a concern."""
    verdict = formatter.record.verdict
    if verdict == "pass" and formatter.findings("critical", "warning"):
        return "headline judged qualified"
    return f"headline judged {verdict}" if verdict else "headline"


def finding_box(formatter: MetricFormatter, finding: Finding, *children: Node) -> Box:
    """What is said of a finding, with its severity in the margin."""
    label = f"{SIGNS[finding.severity]} {formatter(f'document.severity.{finding.severity}')}"
    return _marked(label, finding.severity, *children)


def _marked(label: str, style: str, *children: Node) -> Box:
    return Box([Span(label, style=f"severity {style}"), *children], "finding")


def _likely_note(formatter: PlainFormatter) -> str:
    """What the ranges allow for, or that there are none."""
    record = formatter.record
    measures = (each.get(record.primary) for each in (record.metrics, *(m.metrics for m in record.models.values())))
    if not any(each and each.low is not None for each in measures):
        return formatter("numbers.no-range")
    notes = {"series": "note-series", "time": "note-time", "panel": "note-time"}
    return formatter(f"numbers.{notes.get(record.uncertainty.resampled, 'note')}")


def _purpose(formatter: PlainFormatter) -> str:
    """In the author's words, or else as far as the table tells."""
    record = formatter.record
    if record.document.intended_use:
        return shortened(" ".join(record.document.intended_use.split()), _SENTENCE)
    kind = "detection" if formatter.positive else "classes" if record.data.labels else record.task
    return formatter(
        f"document.purpose.{kind}", positive=formatter.positive, classes=len(record.data.labels or record.targets)
    )


def _requirements(formatter: PlainFormatter) -> Iterator[Node]:
    """Those that stand in the way come first. Beyond a few, the rest are only named."""
    gates = sorted(formatter.record.gates, key=lambda gate: ("fail", "inconclusive", "pass").index(gate.outcome))
    yield Heading(formatter("document.requirements"), 2, "label")
    said = [(gate.outcome, *requirement(gate, formatter)) for gate in gates]
    lines = [(outcome, paragraph(Span(f"{name}:", "b"), shortened(text, _SENTENCE))) for outcome, name, text in said]
    del lines[_GATES:]
    for outcome in dict.fromkeys(outcome for outcome, _, _ in said[_GATES:]):
        names = [name for each, name, _ in said[_GATES:] if each == outcome]
        lines.append((outcome, paragraph(f"{formatter.listed(names, 4)}.")))
    for outcome, line in lines:
        yield _marked(f"{SIGNS[outcome]} {formatter(f'gates.plain.outcome.{outcome}')}", outcome, line)


def _risks(formatter: PlainFormatter) -> Iterator[Node]:
    record, told = formatter.record, formatter.summary.told
    found = [each for each in formatter.findings("critical", "warning", "caution") if each[0].code not in told]
    concerns = sum(finding.severity != "caution" for finding, _ in found)
    # A caution belongs here too if it is about the whole report, the metric that it is judged by, a lean or fairness.
    listed = found[:concerns] + [
        (finding, wording)
        for finding, wording in found[concerns:]
        if wording.plain
        and (not finding.metrics or {record.primary, "me"} & set(finding.metrics) or "fairness" in finding.shows)
    ]
    yield Heading(formatter("document.risks"), 2, "label")
    for finding, wording in listed[:_RISKS]:
        yield finding_box(formatter, finding, paragraph(shortened(wording.plain or wording.title, _SENTENCE)))
    if not listed:
        yield paragraph(
            formatter("document.no-other-risks" if formatter.findings("critical", "warning") else "document.no-risks")
        )
    if concerns > _RISKS:
        yield paragraph(formatter("document.more-risks", count=concerns - _RISKS), style="note")
    if limitations := [line for line in (record.document.limitations or "").splitlines() if line.strip()]:
        more = len(limitations) - _LIMITATIONS
        texts = [shortened(line, _SENTENCE // 2) for line in limitations[:_LIMITATIONS]]
        ending = [formatter("document.more-limitations", count=more)] if more > 0 else []
        yield _marked(formatter("document.limitations"), "info", *map(paragraph, texts + ending))
