"""Lays figures out in rows, numbers them, and moves a figure or table to the finding that it shows."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from reporter.i18n.phrases import MetricFormatter
from reporter.render.model import Box, Figure, Figures, Node, Section, TableBlock, paragraph


def in_rows(listed: Sequence[Figure]) -> Figures:
    """A wide figure alone, the others two by two. `numbered` gives them their numbers.

    An odd one out comes first. Its row is the lowest, and so the likeliest to fit under the section's heading.
    """
    rows: list[list[Figure]] = []
    for figure in reversed(listed):
        waiting = [row for row in rows if len(row) == 1 and not row[0].wide]
        if waiting and not figure.wide:
            waiting[0].insert(0, figure)
        else:
            rows.insert(0, [figure])
    return Figures([[(0, figure) for figure in row] for row in rows])


def numbered(nodes: Iterable[Node], numbers: "itertools.count[int]") -> list[Node]:
    def one(node: Node) -> Node:
        if isinstance(node, Figures):
            return Figures([[(next(numbers), figure) for _, figure in row] for row in node.rows])
        return node._replace(children=numbered(node.children, numbers)) if isinstance(node, Box) else node

    return list(map(one, nodes))


def figures_in(nodes: Iterable[Node | Section]) -> Iterator[Figure]:
    for node in nodes:
        if isinstance(node, Figures):
            yield from (figure for row in node.rows for _, figure in row)
        elif isinstance(node, Box | Section):
            yield from figures_in(node.children)


class Exhibits:
    """The figures and tables of `sections`, which the findings may take. Each is shown once, and later pointed to."""

    def __init__(self, formatter: MetricFormatter, first_page: Sequence[Node], sections: Sequence[Section]) -> None:
        self._formatter, self._sections = formatter, [each for each in sections if each.children]
        # The keys of those shown so far; the figures' in the order of their numbers.
        self._figures = [figure.key for figure in figures_in(first_page)]
        self._tables: dict[str, str] = {}

    def beside(self, finding: Box, shows: Sequence[str]) -> list[Node]:
        """The finding with the first of `shows` that this report has: a figure, tables, or a whole section."""
        for key in shows:
            if pointer := self._pointer(key):
                return [finding._replace(children=[*finding.children, paragraph(pointer, style="note")])]
            nodes = [node for section in self._sections for node in section.children]
            if figure := next((each for each in figures_in(nodes) if each.key == key), None):
                self._figures.append(key)
                shown = in_rows([figure._replace(wide=True)])
                halves = [Box([finding], "half"), Box([shown], "half")]
                return [Box([finding, shown], "whole") if figure.wide else Box(halves, "shown whole")]
            if tables := [node for node in nodes if isinstance(node, TableBlock) and node.key == key]:
                self._tables[key] = tables[0].title
                return [finding._replace(style=f"{finding.style} lead-in"), *tables]
        return [finding]

    def left(self) -> list[Section]:
        """The sections without what was taken. One that loses tables says where they went."""
        sections = []
        for section in self._sections:
            kept: list[Node] = []
            moved = []
            for node in section.children:
                if isinstance(node, TableBlock) and node.key in self._tables:
                    moved.append(f"“{node.title}”")
                elif not isinstance(node, Figures):
                    kept.append(node)
                elif rest := [figure for figure in figures_in([node]) if figure.key not in self._figures]:
                    kept.append(in_rows(rest))
            if kept or moved:
                note = [paragraph(self._formatter("document.moved", titles=moved), style="note")] if moved else []
                sections.append(section._replace(children=[*kept, *note]))
        return sections

    def _pointer(self, key: str) -> str:
        if key in self._figures:
            return self._formatter("document.see.figure", number=self._figures.index(key) + 1)
        if key in self._tables:
            return self._formatter("document.see.table", title=self._tables[key])
        title = next((section.title for section in self._sections if section.key == key), None)
        return self._formatter("document.see.section", title=title) if title else ""
