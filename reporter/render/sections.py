"""A record's document as a tree: the first page, then the sections of the review."""

from collections.abc import Iterator

from reporter.i18n.gate_phrases import describe_gate
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.render import class_tables, comparison_tables, group_tables, method, metric_tables
from reporter.render.decision import decision_section
from reporter.render.decision_figure import decision_figure
from reporter.render.figures import figures, in_rows
from reporter.render.first_page import finding_box, first_page
from reporter.render.heading import byline, title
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


def document_tree(formatter: MetricFormatter, accent: str, executive: bool) -> DocumentTree:
    """The executive document is the first page alone."""
    opening, rest = figures(formatter, accent, executive)
    plain = PlainFormatter(formatter.record, formatter.language)
    plain.named = formatter.named
    page = list(first_page(plain, opening))
    sections = [] if executive else _review(formatter, accent, len(opening), rest)
    return DocumentTree(
        title(formatter), byline(formatter), page, [section for section in sections if section.children]
    )


def _review(formatter: MetricFormatter, accent: str, numbered: int, rest: list[Figure]) -> list[Section]:
    """`numbered` figures came before."""
    own = [figure] if (figure := decision_figure(formatter, accent)) else []
    drawn = [in_rows(rest, numbered + len(own) + 1)] if rest else []

    def section(key: str, *children: Node, style: str = "") -> Section:
        return Section(key, formatter(f"document.sections.{key}"), children, style)

    return [
        section("findings", *_findings(formatter)),
        decision_section(formatter, [in_rows(own, numbered + 1)] if own else []),
        section("comparison", *comparison_tables.comparison_tables(formatter)),
        section("metrics", *_metrics(formatter)),
        section("figures", *drawn),
        section("slices", *_slices(formatter)),
        section("gates", *_gates(formatter)),
        section("governance", *method.governance(formatter)),
        section("method", method.method(formatter)),
        section("provenance", *method.provenance(formatter)),
        section("gaps", method.not_assessed(formatter)),
        # It explains the metrics named so far.
        section("glossary", *_glossary(formatter)),
        section("signature", *_signature(formatter), style="whole"),
    ]


def _findings(formatter: MetricFormatter) -> Iterator[Node]:
    yield paragraph(formatter.summary.paragraph)
    for finding, wording in formatter.findings("critical", "warning", "caution", "info"):
        if not metric_tables.stands_by_metrics(formatter, finding):
            advice = [paragraph(Span(formatter("document.advice"), "b"), wording.advice)] if wording.advice else []
            yield finding_box(formatter, finding, Heading(wording.title), paragraph(wording.text), *advice)
    if passed := method.check_subjects(formatter, "passed"):
        yield paragraph(formatter("document.passed", subjects=passed), style="note")


def _metrics(formatter: MetricFormatter) -> Iterator[Node]:
    if not (layers := list(metric_tables.layers(formatter))):
        return
    positive = formatter.record.data.positive
    intro = formatter.sentences("document", {"metrics-intro": True, "positive": positive}, positive=positive)
    yield paragraph(intro, method.baseline_sentence(formatter), style="lead-in soft")
    yield from layers
    tables = (
        class_tables.classes_table(formatter),
        class_tables.thresholds_table(formatter),
        group_tables.training_table(formatter),
    )
    yield from (table for table in tables if table and table.rows)


def _slices(formatter: MetricFormatter) -> Iterator[Node]:
    if tables := group_tables.slice_tables(formatter):
        yield paragraph(
            formatter("document.slices-intro", sign=SIGNS["warning"], harder=SIGNS["caution"]), style="lead-in soft"
        )
        yield from tables
    if series := group_tables.series_table(formatter):
        yield series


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
        yield TableBlock(columns, rows, [formatter("gates.rule")], style="gates")


def _glossary(formatter: MetricFormatter) -> Iterator[Node]:
    symbols = "classes" if TASKS[formatter.record.task].classifies else "errors"
    yield paragraph(formatter(f"document.symbols.{symbols}"), style="lead-in note")
    yield from metric_tables.glossary(formatter)


def _signature(formatter: MetricFormatter) -> Iterator[Node]:
    yield paragraph(formatter("document.signature.note", id=formatter.record.id), style="soft")
    titles = ("role", "name", "decision", "date", "signature")
    blanks = [Cell()] * (len(titles) - 1)
    rows = [[Cell(formatter(f"document.signature.{role}")), *blanks] for role in ("author", "reviewer", "approver")]
    yield TableBlock(
        [label_column(formatter(f"document.signature.{each}")) for each in titles], rows, style="signature"
    )
