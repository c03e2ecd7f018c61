import re
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import reporter
from reporter.i18n.language import TEMPLATES, Translator
from reporter.render.markdown import escaped

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = "<img src=x> [a](b) *c* | `d` @team #12"


def shown(markdown):
    """The text of each paragraph and cell, and every kind of element."""
    tokens = PARSER.parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    kinds = {token.type for token in [*tokens, *(child for children in inline for child in children)]}
    return ["".join(child.content for child in children).replace("\u2060", "") for children in inline], kinds


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(1)
    actual = random.normal(50, 10, 400)
    return {
        "y": actual,
        "old": actual + random.normal(0, 4, 400),
        AWKWARD: actual + random.normal(0, 2, 400),
        "group": [AWKWARD] * 200 + ["plain"] * 200,
    }


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>#|~&$!-+=.:@1a \n", "&amp;", "http://a.org", "    ", "1. "])).map("".join)
)
def test_any_text_shows_as_itself(text):
    expected = " ".join(text.split())
    texts, kinds = shown(escaped(text))
    assert texts == ([expected] if expected else [])
    assert kinds <= {"paragraph_open", "inline", "text", "paragraph_close"}
    assert shown(f"| {escaped(text)} | b |\n|---|---|")[0] == [expected, "b"]


def test_nobody_is_notified_and_nothing_is_linked():
    assert not re.search(r"@\w|#\d|:/|www\.|GH-\d|:\w+:", escaped("@team #12 https://a.org www.a.org GH-3 :tada:"))


def test_a_report_leads_with_its_verdict_and_shows_its_numbers(table, tmp_path):
    config = tmp_path / "reporter.toml"
    config.write_text('[[gate]]\nmetric = "r2"\nmin = 0.5\n[[gate]]\nmetric = "mae"\nmax = 0.1\nslices = true')
    report = reporter.evaluate(table, actual="y", predicted="old", slice="group", unit=AWKWARD, config=config)
    texts, kinds = shown(report.to_markdown())
    assert texts[1] == "✗ Failed 1 of 2 gates"
    assert texts.index("✗ Failed") < texts.index("✓ Passed")
    assert texts[texts.index(f"MAE ({AWKWARD})") + 1] == f"{np.abs(table['old'] - table['y']).mean():.2f}"
    assert not kinds & {"link_open", "image", "em_open", "code_inline", "html_block"}


@pytest.mark.parametrize(("lang", "title"), [("en", "Model comparison"), ("vi", "So sánh")])
def test_a_comparison_is_ranked(table, lang, title):
    report = reporter.compare(table, actual="y", predicted=["old", AWKWARD], primary="mae", lang=lang)
    texts, kinds = shown(report.to_markdown())
    assert texts[0].startswith(title)
    assert texts.index(AWKWARD) < texts.index("old")
    assert texts[texts.index(AWKWARD) + 3].startswith("−1")
    assert not kinds & {"link_open", "image", "em_open", "code_inline", "html_block"}


def test_every_text_is_translated():
    english = tomllib.loads((TEMPLATES / "text/en/review.toml").read_text(encoding="utf-8"))
    for name, texts in english.items():
        keys = [f"review.{name}.{key}" for key in texts] if isinstance(texts, dict) else [f"review.{name}"]
        assert all(map(Translator("vi").has, keys)), name
