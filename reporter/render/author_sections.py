"""The author's Markdown as nodes of the document tree. HTML in it stays text, and links are written out."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.render.model import (
    Box,
    Bullets,
    Cell,
    Column,
    Heading,
    Node,
    Paragraph,
    Picture,
    Section,
    Span,
    TableBlock,
)

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_ALIGNMENTS = {"text-align:right": "n", "text-align:center": "column"}
_KINDS: dict[str, Any] = {"strong": "strong", "em": "em", "code_inline": "code"}


def parsed(markdown: str) -> "SyntaxTreeNode":
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).enable("table").parse(markdown))


def author_sections(formatter: MetricFormatter) -> Iterator[Section]:
    """Each says whose words they are, so that none passes for the report's own."""
    document = formatter.record.document
    for number, section in enumerate(document.sections, 1):
        blocks, title = parsed(section.markdown).children, ""
        if blocks and blocks[0].type == "heading":
            title, blocks = _text(blocks[0]), blocks[1:]
        title = title or PurePath(section.name).stem.replace("_", " ").replace("-", " ").capitalize()
        source = Paragraph([Span(formatter("document.authored.file", name=section.name))], "lead-in note")
        yield Section(
            f"author-{number}", shortened(title, LABEL), [source, *_nodes(blocks, section.images)], "authored"
        )
    notes: list[Node] = []
    for kind, note in document.notes.items():
        notes += [Heading(formatter(f"document.authored.{kind}")), *_nodes(parsed(note).children, {}, top=4)]
    yield Section("notes", formatter("document.sections.notes"), notes, "authored")


def _nodes(blocks: Iterable["SyntaxTreeNode"], images: Mapping[str, str], top: int = 3) -> Iterator[Node]:
    """`top` is the level of the largest headings."""
    for block in blocks:
        match block.type:
            case "heading":
                yield Heading(_text(block), top if block.tag in ("h1", "h2") else 4)
            case "paragraph":
                spans = list(_spans(block, images))
                if any(span.text.strip() for span in spans):
                    yield Paragraph(spans, separator="")
            case "bullet_list" | "ordered_list":
                items = [Box(list(_nodes(item.children, images, top))) for item in block.children]
                yield Bullets(items, int(block.attrs.get("start", 1)) if block.type == "ordered_list" else None)
            case "blockquote":
                yield Box(list(_nodes(block.children, images, top)), "quote")
            case "fence" | "code_block":
                yield Paragraph([Span(block.content.rstrip(), "code")], "listing")
            case "table":
                head, *rows = (row.children for part in block.children for row in part.children)
                styles = [_ALIGNMENTS.get(str(cell.attrs.get("style")), "") for cell in head]
                columns = [Column(_text(cell), 0, style) for cell, style in zip(head, styles, strict=True)]
                cells = [
                    [Cell(_text(cell), style=style) for cell, style in zip(row, styles, strict=True)] for row in rows
                ]
                yield TableBlock(columns, cells)
        if block.type in ("heading", "paragraph", "table"):
            for each in block.walk():
                if each.type == "image" and (address := str(each.attrs["src"])) in images:
                    yield Picture(images[address], _text(each) or PurePath(unquote(address)).name)


def _spans(node: "SyntaxTreeNode", images: Mapping[str, str], kind: Any = "span") -> Iterator[Span]:
    """An image that is not among `images` leaves its description."""
    for child in node.children:
        if child.type in ("text", "code_inline"):
            yield Span(child.content, _KINDS.get(child.type, kind))
        elif child.type in ("softbreak", "hardbreak"):
            yield Span(" " if child.type == "softbreak" else "\n")
        elif child.type != "image" or child.attrs["src"] not in images:
            yield from _spans(child, images, _KINDS.get(child.type, kind))
            if child.type == "link" and child.markup != "autolink":
                yield Span(f" ({child.attrs['href']})", "small")


def _text(node: "SyntaxTreeNode") -> str:
    return "".join(span.text for span in _spans(node, {})).strip()
