"""The document tree, which the writers of HTML, Markdown and terminal text walk.

Its text is never markup. A `style` holds classes of document.css, which the other writers ignore.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.measure import Measure
from reporter.render.colour import Pen

if TYPE_CHECKING:
    from reporter.render.plot import Plot

BAR_WIDTH = 140


class Bar(NamedTuple):
    """A value, its interval and a line to compare it with, each as a position in a drawing BAR_WIDTH wide."""

    value: float | None
    low: float | None
    high: float | None
    reference: float | None
    # Whether the scale has fixed ends, and is drawn.
    track: bool


class Cell(NamedTuple):
    text: str = ""
    # In small print after the text.
    note: str = ""
    style: str = ""
    span: int = 1
    bar: Bar | None = None
    # Background and text colour.
    shade: tuple[str, str] | None = None


class Column(NamedTuple):
    title: str
    # A percentage; columns without one share the rest.
    width: float = 0
    style: str = "n"


class TableBlock(NamedTuple):
    """The first cell of each row is its heading."""

    columns: list[Column]
    rows: list[list[Cell]]
    notes: Sequence[str] = ()
    title: str = ""
    style: str = ""
    # By which a rule's `shows` names it.
    key: str = ""


class Drawing(NamedTuple):
    width: int
    height: int
    # SVG elements.
    content: str
    # Such as "×10⁹", where an axis's numbers are scaled.
    x_scale: str = ""
    y_scale: str = ""
    # What drew it, from left to right.
    plots: Sequence["Plot"] = ()


class Key(NamedTuple):
    """An entry of a legend."""

    label: str
    pen: Pen
    as_marker: bool = False


class Figure(NamedTuple):
    """Titles and the legend are set as text around the drawing, where they wrap and any script has its font."""

    title: str
    caption: str
    drawing: Drawing | None = None
    table: TableBlock | None = None
    x_title: str = ""
    y_title: str = ""
    legend: Sequence[Key] = ()
    wide: bool = False
    # By which a rule's `shows` and `Report.figure` name it.
    key: str = ""


class Figures(NamedTuple):
    """Rows of one or two figures, each with its number."""

    rows: Sequence[Sequence[tuple[int, Figure]]]


class Span(NamedTuple):
    """A run of text, in a paragraph or on a line of its own. The kinds are named as in HTML."""

    text: str
    kind: Literal["span", "b", "strong", "small", "em", "code"] = "span"
    style: str = ""


class Paragraph(NamedTuple):
    spans: Sequence[Span]
    style: str = ""
    # Between each two spans.
    separator: str = " "


class Heading(NamedTuple):
    text: str
    # The document's title is 1, and a section's 2.
    level: int = 3
    style: str = ""


class Bullets(NamedTuple):
    items: Sequence["Paragraph | Box"]
    # The first number, if they are numbered.
    start: int | None = None


class Picture(NamedTuple):
    # A data: URI.
    source: str
    caption: str


class Facts(NamedTuple):
    """Texts, each after its name."""

    facts: Sequence[tuple[str, str]]


class Box(NamedTuple):
    """Nodes that belong together."""

    children: Sequence["Node"]
    style: str = ""


Node = Span | Paragraph | Heading | Bullets | Facts | Box | TableBlock | Figures | Picture


class Section(NamedTuple):
    # Its anchor, and the name of the block by which a user's template replaces it.
    key: str
    title: str
    children: Sequence[Node]
    # With "appendix" it gets a letter in place of a number.
    style: str = ""


class DocumentTree(NamedTuple):
    title: str
    byline: Sequence[str]
    first_page: Sequence[Node]
    sections: Sequence[Section]


def paragraph(*parts: str | Span, style: str = "") -> Paragraph:
    """Of the parts that are not empty."""
    spans = (Span(part) if isinstance(part, str) else part for part in parts)
    return Paragraph([span for span in spans if span.text], style)


def stacked(formatter: MetricFormatter, key: str, measure: Measure | None) -> Cell:
    """The value over its interval, which takes a dash where no minus sign could be mistaken for it."""
    value, interval = formatter.measured(key, measure)
    word = f" {formatter.between('', '')} "
    return Cell(value, interval if "−" in interval else interval.replace(word, "–"), "n stacked")


def class_name(formatter: MetricFormatter, label: str) -> str:
    """The declared name, or else the label at the length that a table has room for."""
    called = formatter.vocabulary.called(label)
    if formatter.vocabulary.is_nameless(label):
        return f"{called} ({label})"
    return shortened(label, LABEL) if called == shortened(label, len(called)) and "…" in called else called


def label_column(title: str, width: float = 0) -> Column:
    return Column(title, width, "")


def bars(
    measures: Sequence[Measure | None], reference: float | None = None, include: Sequence[float] = ()
) -> list[Cell]:
    """A cell for each measure, all on one scale, which also holds the values in `include`."""
    triples = [(each.value, each.low, each.high) if each else (None, None, None) for each in measures]
    known = [
        number for number in (*(n for triple in triples for n in triple), reference, *include) if number is not None
    ]
    start, end = min(known, default=0), max(known, default=0)

    def placed(number: float | None) -> float | None:
        if number is None:
            return None
        return round(4 + (BAR_WIDTH - 8) * ((number - start) / (end - start) if end > start else 0.5), 1)

    line, track = placed(reference), bool(include)
    return [
        Cell(style="bar", bar=Bar(placed(value), placed(low), placed(high), line, track))
        for value, low, high in triples
    ]
