"""Writes a short document tree as plain text, with a blank line between its outermost nodes."""

import sys
import textwrap
from collections.abc import Iterable, Iterator

from reporter.i18n.text import NEAREST_LETTERS, strip_controls
from reporter.render.model import Box, Bullets, Heading, Node, Paragraph, Span, TableBlock

_WIDTH = 100


def to_terminal(nodes: Iterable[Node]) -> str:
    text = strip_controls("\n\n".join(filter(None, ("\n".join(_lines(node)) for node in nodes))))
    # A script's print(report) must not fail either.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, NEAREST_LETTERS).decode(encoding)


def _lines(node: Node, indent: str = "") -> Iterator[str]:
    match node:
        case Box():
            yield from (line for child in node.children for line in _lines(child))
        case Bullets():
            yield from (line for item in node.items for line in _lines(item, "  "))
        case Heading() | Span() | Paragraph():
            text = " ".join(span.text for span in node.spans) if isinstance(node, Paragraph) else node.text
            yield textwrap.fill(indent + text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        case TableBlock():
            rows = [[column.title for column in node.columns], *([cell.text for cell in row] for row in node.rows)]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            for name, *cells in rows:
                yield "   ".join([f"  {name:<{first}}", *map(str.rjust, cells, widths)]).rstrip()
        case _:
            raise TypeError(f"The terminal cannot show {type(node).__name__}.")
