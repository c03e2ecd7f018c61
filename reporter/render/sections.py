"""A record's document as a tree: the first page, then the sections of the review."""

import itertools
from collections.abc import Iterator

from reporter.i18n.gate_phrases import describe_gate
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.render import class_tables, comparison_tables, group_tables, method, metric_tables
from reporter.render.author_sections import author_sections
from reporter.render.breakdowns import breakdown_sections
from reporter.render.decision import decision_section
from reporter.render.decision_figure import decision_figure
from reporter.render.exhibits import Exhibits, in_rows, numbered
from reporter.render.figures import figures
from reporter.render.first_page import finding_box, first_page
from reporter.render.heading import byline, title
from reporter.render.lineage import changes
from reporter.render.model import (
    Cell,
    Column,
    DocumentTree,
    Figure,
    Heading,
    Node,
    Section,
    Span,
    TableBlock,
    label_column,
    paragraph,
)
from reporter.render.periods import period_figures
from reporter.render.reference import reference_section
from reporter.render.reliance import reliance
from reporter.render.sweep import sweep_section
from reporter.render.targets import targets_section
from reporter.render.training import training_curves


def document_tree(formatter: MetricFormatter, accent: str, executive: bool) -> DocumentTree:
    """The executive document is the first page alone."""
    opening, rest = figures(formatter, accent, executive)
    plain = PlainFormatter(formatter.record, formatter.language)
    plain.named = formatter.named
    numbers = itertools.count(1)
    page = numbered(first_page(plain, opening), numbers)
    sections: list[Section] = []
    if not executive:
        exhibits = Exhibits(formatter, page, _review(formatter, accent, rest))
        findings = Section("findings", formatter("document.sections.findings"), list(_findings(formatter, exhibits)))
        sections = [each._replace(children=numbered(each.children, numbers)) for each in (findings, *exhibits.left())]
    return DocumentTree(title(formatter), byline(formatter), page, sections)


def _review(formatter: MetricFormatter, accent: str, rest: list[Figure]) -> list[Section]:
    """What follows the findings. A section with no children is left out, and its figures go in `in_rows`."""
    choice = decision_figure(formatter, accent)

    def section(key: str, *children: Node, style: str = "") -> Section:
        return Section(key, formatter(f"document.sections.{key}"), children, style)

    return [
        decision_section(formatter, [in_rows([choice])] if choice else []),
        section("sweep", *sweep_section(formatter, accent)),
        section("comparison", *comparison_tables.comparison_tables(formatter)),
        section("reference", *reference_section(formatter)),
        section("changes", *changes(formatter)),
        section("gates", *_gates(formatter)),
        section("metrics", *_metrics(formatter)),
        section("targets", *targets_section(formatter)),
        *breakdown_sections(formatter),
        section("figures", in_rows([*period_figures(formatter, accent), *rest])),
        section("slices", *group_tables.slice_tables(formatter), *filter(None, [group_tables.series_table(formatter)])),
        section("fairness", *_fairness(formatter)),
        section("reliance", *reliance(formatter)),
        section("training", *training_curves(formatter, accent)),
        *author_sections(formatter),
        section("governance", *method.governance(formatter)),
        section("method", method.method(formatter)),
        section("provenance", *method.provenance(formatter)),
        section("gaps", method.not_assessed(formatter)),
        section("signature", *_signature(formatter), style="whole"),
        section("other_metrics", *metric_tables.other_metrics(formatter), style="appendix"),
        # It explains the metrics named so far.
        section("glossary", *_glossary(formatter), style="appendix"),
    ]


def _findings(formatter: MetricFormatter, exhibits: Exhibits) -> Iterator[Node]:
    yield paragraph(formatter.summary.paragraph)
    for finding, wording in formatter.findings("critical", "warning", "caution", "info"):
        if not metric_tables.stands_by_metrics(formatter, finding):
            advice = [paragraph(Span(formatter("document.advice"), "b"), wording.advice)] if wording.advice else []
            box = finding_box(formatter, finding, Heading(wording.title), paragraph(wording.text), *advice)
            yield from exhibits.beside(box, finding.shows)
    if passed := method.check_subjects(formatter, "passed"):
        yield paragraph(formatter("document.passed", subjects=passed), style="note")


def _metrics(formatter: MetricFormatter) -> Iterator[Node]:
    if not (layers := list(metric_tables.layers(formatter))):
        return
    said = formatter("document.metrics-intro"), method.positive_sentence(formatter), method.baseline_sentence(formatter)
    yield paragraph(*said, style="lead-in soft")
    yield from layers
    tables = (
        class_tables.classes_table(formatter),
        class_tables.thresholds_table(formatter),
        group_tables.training_table(formatter),
    )
    yield from (table for table in tables if table and table.rows)


def _fairness(formatter: MetricFormatter) -> Iterator[Node]:
    if "protected" in formatter.record.data.columns:
        from reporter.render.fairness import fairness_section

        yield from fairness_section(formatter)


def _gates(formatter: MetricFormatter) -> Iterator[Node]:
    rows = []
    for gate in formatter.record.gates:
        said = describe_gate(gate, formatter)
        outcome = Cell(f"{SIGNS[gate.outcome]} {said.outcome}", style=f"strong {gate.outcome}")
        heading = Cell(said.terms, shortened(gate.name, LABEL), "stacked")
        rows.append([heading, Cell(said.value, said.interval, "n stacked"), outcome, Cell(said.why, style="soft")])
    columns = [
        label_column(formatter("tables.gates.gate")),
        Column(formatter("tables.value"), 18),
        label_column(formatter("tables.gates.outcome"), 17),
        label_column(formatter("tables.gates.why"), 33),
    ]
    if rows:
        widened = any(gate.why == "gap-may-be-chance" for gate in formatter.record.gates)
        rule = formatter.sentences("gates", {"rule": True, "rule-of-gaps": widened})
        yield TableBlock(columns, rows, [rule], style="gates")


def _glossary(formatter: MetricFormatter) -> Iterator[Node]:
    symbols = "classes" if TASKS[formatter.record.task].classifies else "errors"
    yield paragraph(formatter(f"document.symbols.{symbols}"), style="lead-in note")
    yield from metric_tables.glossary(formatter)


def _signature(formatter: MetricFormatter) -> Iterator[Node]:
    yield paragraph(formatter("document.signature.note", id=formatter.record.id), style="soft")
    titles = ("role", "name", "decision", "date", "signature")
    blanks = [Cell()] * (len(titles) - 1)
    usual = [formatter(f"document.signature.{role}") for role in ("reviewer", "approver")]
    roles = [shortened(role, LABEL) for role in formatter.record.document.roles] or usual
    rows = [[Cell(role), *blanks] for role in (formatter("document.signature.author"), *roles)]
    yield TableBlock(
        [label_column(formatter(f"document.signature.{each}")) for each in titles], rows, style="signature"
    )
