"""The document tree, its writers, and the texts that fill it."""

import re

import pytest
from markdown_it import MarkdownIt

from reporter.i18n.language import TEMPLATES, Translator
from reporter.i18n.phrases import MetricFormatter
from reporter.record.horizon import HorizonSpan
from reporter.render.html import to_html
from reporter.render.markdown import to_markdown
from reporter.render.model import Box, Bullets, Cell, Column, Facts, Heading, Section, Span, TableBlock, paragraph
from reporter.render.sections import document_tree


def tree_of(record):
    return document_tree(MetricFormatter(record, Translator("en")), "#123456", executive=False)


def test_a_new_section_is_one_node_for_every_writer(case, parsed):
    table = TableBlock([Column("Policy"), Column("Cost")], [[Cell("Flag <all>"), Cell("12")]], ["In euros."])
    box = Box([Heading("Saving"), paragraph(Span("About", "b"), "*3* euros"), Bullets([paragraph("First")])])
    section = Section("costs", "Costs", [box, table, Facts([("Owner", "Risk")])])
    tree = tree_of(record := case("five-rows"))
    tree = tree._replace(sections=[*tree.sections, section])
    page = parsed(to_html("report.html", Translator("en"), record=record, tree=tree, executive=False))
    markdown = parsed(MarkdownIt().enable("table").render(to_markdown([section])).encode())
    for written in (page, markdown):
        assert "Costs Saving About *3* euros First Policy Cost Flag <all> 12 In euros. Owner" in written.text
    assert ("a", {"href": "#costs"}) in page.elements


def test_the_whole_review_can_be_written_as_markdown(case, parsed):
    tree = tree_of(record := case("challenger"))
    page = parsed(MarkdownIt().enable("table").render(to_markdown([*tree.first_page, *tree.sections])).encode())
    for text in (
        record.summary["en"].paragraph,
        "lies nearest a perfect model",
        *(section.title for section in tree.sections),
    ):
        assert " ".join(text.split()) in page.text.replace("\u2060", "")


@pytest.mark.parametrize("name", ["document", "figures", "gates", "index", "method", "numbers", "review", "tables"])
def test_no_text_holds_a_condition(name):
    sources = [path.read_text(encoding="utf-8") for path in TEMPLATES.glob(f"text/*/{name}.toml")]
    assert [re.findall(r"\{%|\{\{[^}]*(?: if | or |[<>=]=|\{)", source) for source in sources] == [[], []]


@pytest.mark.parametrize(("key", "middle"), [("1", 1), ("25–30", 27.5)])
def test_a_horizons_key_is_read_as_it_was_stored(key, middle):
    span = HorizonSpan.from_key(key)
    assert (span.key, span.middle) == (key, middle)
