"""Writes a document tree as Markdown. Drawings are left out; their titles and captions stay."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, repeat
from typing import assert_never

from reporter.i18n.text import strip_controls
from reporter.render.model import (
    Box,
    Bullets,
    Facts,
    Figures,
    Heading,
    Node,
    Paragraph,
    Picture,
    Section,
    Span,
    TableBlock,
)

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=](?!\d)|(?<=\d)[.)](?= )")
# No escape stops a forge from making a mention, a reference, an emoji or a link. An invisible joiner does.
_LIVE = re.compile(r"(?<=[@#:])(?=\S)|(?<=www)(?=\.)|(?<=GH)(?=-\d)|(?<=!)(?=\d)", re.IGNORECASE)
_EMPHASIS = {"span": "{}", "b": "**{}**", "strong": "**{}**", "small": "<sub>{}</sub>", "em": "*{}*", "code": "{}"}


def to_markdown(nodes: Iterable[Node | Section]) -> str:
    return "\n\n".join(filter(None, _blocks(nodes))) + "\n"


def escaped(text: str) -> str:
    """One line that shows as it is written, and notifies nobody."""
    line = re.sub(r"[^\S\u00a0]+", " ", strip_controls(text)).strip()
    return _MARKUP.sub(r"\\\g<0>", _LIVE.sub("\u2060", line))


def _blocks(nodes: Iterable[Node | Section]) -> Iterator[str]:
    for node in nodes:
        match node:
            case Section():
                yield from _blocks([Heading(node.title, 2), *node.children])
            case Box():
                yield from _blocks(node.children)
            case Heading():
                yield f"{'#' * node.level} {escaped(node.text)}"
            case Span():
                yield _inline([node])
            case Paragraph():
                yield _inline(node.spans)
            case Bullets():
                items = (" ".join(_blocks([item])) for item in node.items)
                marks = repeat("-") if node.start is None else (f"{number}." for number in count(node.start))
                yield "\n".join(f"{mark} {item}" for mark, item in zip(marks, items, strict=False))
            case Picture():
                yield escaped(node.caption)
            case Facts():
                yield "\n".join(f"- {_inline([Span(f'{name}:', 'b'), Span(text)])}" for name, text in node.facts)
            case TableBlock():
                yield from _table(node)
            case Figures():
                for _, figure in (numbered for row in node.rows for numbered in row):
                    table = [figure.table] if figure.table else []
                    yield from _blocks([Span(figure.title, "strong"), *table, Span(figure.caption)])
            case _:
                assert_never(node)


def _inline(spans: Iterable[Span]) -> str:
    return " ".join(_EMPHASIS[span.kind].format(escaped(span.text)) for span in spans if span.text.strip())


def _table(table: TableBlock) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    if table.title:
        yield from _blocks([Heading(table.title)])
    rows = [line(f"{cell.text} ({cell.note})" if cell.note else cell.text for cell in row) for row in table.rows]
    yield "\n".join([line(column.title for column in table.columns), "|---" * len(table.columns) + "|", *rows])
    yield escaped(" ".join(table.notes))
