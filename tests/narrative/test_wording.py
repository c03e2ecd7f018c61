"""The sentences: complete in every language, unchanged unless meant, and true of any table."""

import os
import re
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, nodes
from narrative.stories import MEAN, STORIES, Story, Y, finding, labels, numbers, told

import reporter
from reporter.config import Config, read_toml
from reporter.errors import InputError
from reporter.i18n.language import TEMPLATES, Translator, languages
from reporter.narrative import load_rulebook
from reporter.narrative.rules import read_tells
from reporter.narrative.text_context import spoken
from reporter.record.data_summary import LeftOut
from reporter.record.measure import Cause

SNAPSHOT = Path(__file__).with_name("wording.txt")
TELLS = read_tells(load_rulebook(Config(), "en").rules.values())
JARGON = re.compile(r"\b(MAE|RMSE|MASE|s?MAPE|RelMAE|ROC|AUC|ECE|FPR|FNR|F1|recall|precision|interval)\b|R²|\bp [=<]")
BLEMISH = re.compile(r"None|\b(nan|inf)\b|—|[{}]|\.\.|\s[,.;:]|  |\b1 (rows|cases|groups|concerns|misses)\b")


def flat(table, prefix):
    for name, value in table.items():
        yield from flat(value, f"{prefix}.{name}") if isinstance(value, dict) else [(f"{prefix}.{name}", value)]


def texts(lang, files=("findings*", "reference", "summary", "skill", "targets", "causes")):
    paths = (path for name in files for path in TEMPLATES.glob(f"text/{lang}/{name}.toml"))
    return {key: text for path in paths for key, text in flat(read_toml(path), path.stem)}


def keys(lang):
    """A text with all its variants counts as one."""
    found = set(texts(lang))
    for key, tell in TELLS.items():
        if isinstance(tell, dict) and (variants := {f"{key}.{name}" for name in tell}) <= found:
            found = found - variants | {key}
    return found


def sentences(record, lang):
    summary = record.summary[lang]
    yield from (summary.headline, summary.paragraph, summary.plain, summary.next_step)
    for each in record.findings:
        yield from filter(None, (each.wording[lang].text, each.wording[lang].plain, each.wording[lang].advice))


def assert_well_formed(record):
    for lang in languages():
        for text in sentences(record, lang):
            assert text.endswith(".") and not BLEMISH.search(re.sub(r"[\d.,]+\d", "9", text)), text
    summary = record.summary["en"]
    assert summary.headline not in summary.plain + summary.paragraph
    if record.task in ("regression", "forecast"):
        assert not any("accura" in text.lower() for text in sentences(record, "en"))
    concerns = [each for each in record.findings if each.severity in ("warning", "critical")]
    assert not (concerns and "no concern" in summary.plain + summary.paragraph)
    assert not any(f"“{each.wording['en'].title}”" in summary.plain for each in concerns)
    for text in (summary.headline, summary.plain, *(each.wording["en"].plain for each in concerns)):
        assert not JARGON.search(text), text


@pytest.mark.parametrize("lang", languages())
def test_no_text_is_missing(lang):
    assert keys(lang) == keys("en")
    needed = {*TELLS, *(f"causes.{cause}" for cause in get_args(Cause))}
    needed |= {f"findings-data.rows-left-out.reason.{reason}" for reason in get_args(LeftOut)}
    for rule in load_rulebook(Config(), lang).rules.values():
        table = rule.table
        parts = ("title", "text") if rule.definition.layer else ("subject", "title", "text", "plain", "advice")
        needed |= {f"{table}.{part}" for part in parts + ("aside",) * bool(rule.definition.merges_into)}
        assert all(any(key.startswith(f"{table}.{case}.") for key in keys(lang)) for case in rule.definition.cases)
    assert needed <= keys(lang)


def decisions(text):
    """What in a text decides something: conditions, comparisons, tests and cuts of a list at some length."""
    tree = Environment().parse(str(text))
    kinds = (nodes.If, nodes.CondExpr, nodes.Compare, nodes.Test, nodes.And, nodes.Not, nodes.Slice)
    return [*tree.find_all(kinds), *(loop for loop in tree.find_all(nodes.For) if loop.test)]


@pytest.mark.parametrize(
    "text", ["{% if a %}b{% endif %}", "{{ 'a' if b }}", "{{ ['a', 'b'][n > 30] }}", "{{ some(a[:3]) }}"]
)
def test_decisions_are_recognised(text):
    assert decisions(text)


@pytest.mark.parametrize("lang", languages())
def test_language_files_decide_nothing(lang):
    assert [key for key, text in texts(lang, ["*"]).items() if decisions(text)] == []


@pytest.mark.parametrize(("rows", "told_of_p90"), [(29, False), (30, True)])
def test_nine_in_ten_starts_at_the_same_number_of_rows_everywhere(rows, told_of_p90):
    record = numbers(Y[:rows], MEAN[:rows]).record()
    assert ("nine out of ten" in finding(record, "reading-size").text) == told_of_p90
    assert ("9 in 10 cases" in record.summary["en"].plain) == told_of_p90


@pytest.mark.parametrize("lang", languages())
@pytest.mark.parametrize("rows", [None, 1, 1200])
def test_causes_are_clauses(lang, rows):
    for cause in get_args(Cause):
        text = Translator(lang).text(f"causes.{cause}", rows=rows)
        assert text[0].islower() and not BLEMISH.search(text)


def test_an_undefined_metric_gives_its_reason_in_the_report_s_language():
    assert "zero in 1 row" in numbers([100, 100, 0], [110, 90, 4]).record().metrics["mape"].reason
    record = numbers([100, 0, 0], [110, 9, 4], columns={"g": list("aab")}, slice="g", lang="vi").record()
    assert "2 dòng" in record.metrics["mape"].reason
    assert "1 dòng" in record.slices["g"]["b"].metrics["mape"].reason
    assert record.findings[0].text.startswith(record.findings[0].wording["vi"].text)


@pytest.mark.parametrize("name", STORIES)
def test_stories_are_well_formed(name):
    assert_well_formed(told(name))


def test_wording_is_as_recorded():
    """Each distinct sentence once, without its numbers and names. To accept a change, run with UPDATE_WORDING=1."""
    lines = {}
    for lang in languages():
        for name in STORIES:
            for text in sentences(told(name), lang):
                bare = re.sub(r" \((95% interval|khoảng tin cậy)[^)]*\)", "", text)
                bare = re.sub(r"p [=<]", "p =", re.sub(r"[−+]?\d+([.,]\d+)*(×10\S*\w)?", "#", bare))
                lines.update(dict.fromkeys(re.split(r"(?<=\.) ", re.sub(r"“.*?”", "“”", bare.replace("# kg", "#")))))
    wording = "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_WORDING"):
        SNAPSHOT.write_text(wording, encoding="utf-8")
    assert wording == SNAPSHOT.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "headline", "next_step"),
    [
        (
            "passes",
            "The requirement is met. The model beats always",
            "Send the report for sign-off",
        ),
        ("passes with a concern", "; one concern needs attention", "Resolve or accept"),
        ("fails", "met. The model beats", "Hold the release until the requirement “Average error” is met"),
        ("too close to call", "cannot show", "no practical test"),
        ("gate without a metric", "cannot show", "supply what"),
        ("beats the champion", "does better than the reference model", "Send the model for sign-off"),
        ("loses to the champion", "does worse than the reference model", "Keep the reference model"),
        ("ties with the champion", "cannot tell", "Keep the reference model"),
        ("clear winner", "“b” is the best", "Choose “b”"),
        ("two equal", "cannot tell", "on cost or simplicity"),
        ("average or tail", "depends on how large misses count", "Say which errors matter"),
        ("rare event", "ranks the positive cases", "Choose a threshold. Of every 1,000 cases"),
    ],
)
def test_headline_and_next_step_agree_with_the_outcome(name, headline, next_step):
    assert headline in told(name).summary["en"].headline
    assert next_step in told(name).summary["en"].next_step


def test_a_manager_reads_the_error_in_the_unit():
    record = numbers(np.tile([200, 300, 250, 500], 50), np.tile([206, 294, 256, 494], 50), unit="thousand USD").record()
    assert record.summary["en"].headline == "The model beats always predicting the average: its error is 95% smaller."
    assert "Predictions are typically off by 6 thousand USD." in record.summary["en"].plain


def test_labels_and_units_stay_text():
    label = "{{ 7 * 7 }}<b>"
    record = labels([label, "items", "keys"] * 40, ["keys", "keys", "keys"] * 40).record()
    assert f"“{label}”" in finding(record, "class-never-predicted").text
    assert "3.81 {{ x }}" in numbers(Y, MEAN, unit="{{ x }}").record().summary["en"].plain


@given(st.floats(1e-6, 1 - 1e-6))
def test_a_spoken_fraction_is_honestly_close(share):
    if (fraction := spoken(share)) is not None:
        assert float(fraction) == pytest.approx(share, rel=0.051)
        assert float(1 - fraction) == pytest.approx(1 - share, rel=0.051)


def test_spoken_fractions():
    assert [spoken(share) for share in (0.34, 0.75, 0.0101, 0.37, 0.97)] == [
        Fraction(1, 3), Fraction(3, 4), Fraction(1, 100), None, None,
    ]  # fmt: skip


def record_of(story):
    try:
        return story.record()
    except InputError as error:
        assert "rule" not in str(error) and "the text" not in str(error)
        return None


def columns(values, names):
    """Each row repeated, so that tests and intervals come into play."""
    rows = st.lists(st.tuples(*[values] * len(names)), min_size=1, max_size=8)
    return st.builds(lambda rows, times: dict(zip(names, np.tile(rows, (times, 1)).T, strict=True)), rows, TIMES)


TIMES = st.sampled_from([1, 1, 7, 40])
VALUES = st.sampled_from([0.0, 0.0, 1.0, -1.0, 2.5, 100.0, 101.0, 1e-9, 1e12])
CHANCES = st.sampled_from([0.0, 0.2, 0.5, 0.9, 1.0])


@given(
    columns(VALUES, ["y_true", "a", "b"]),
    st.sampled_from(["regression", "forecast"]),
    st.sampled_from(
        [{}, {"benchmark": "b"}, {"predicted": ["a", "b"]}, {"features": 1, "loss": "mse"}, {"slice": "b"}]
    ),
)
def test_any_numbers(table, task, options):
    if record := record_of(Story(table, options={"task": task, "predicted": "a"} | options)):
        assert_well_formed(record)
        actual, error = table["y_true"], table["a"] - table["y_true"]
        if finding(record, "worse-than-mean"):
            assert np.square(error).sum() > np.square(actual - actual.mean()).sum()
        if found := finding(record, "bias") or finding(record, "smape-hides-direction"):
            assert ("too high" in found.wording["en"].plain) == (error.mean() > 0)
        if record.kind == "report":
            assert ("Every prediction equals" in finding(record, "reading-size").text) == (not error.any())


@given(
    columns(CHANCES, ["y_true", "a", "b"]),
    st.sampled_from([{}, {"threshold": 0.9}, {"weight": "b"}, {"score": ["a", "b"]}, {"slice": "b"}]),
    st.sampled_from([1, 7]),
)
def test_any_scores(table, options, scale):
    table = table | {"y_true": (table["y_true"] > 0.3).astype(int), "a": scale * table["a"]}
    if record := record_of(Story(table, options={"task": "binary", "score": "a"} | options)):
        assert_well_formed(record)
        if finding(record, "misses-positives"):
            assert record.metrics["fn"].value > record.metrics["fp"].value
        if "picks none" in record.summary["en"].plain:
            assert record.metrics["tp"].value == record.metrics["fp"].value == 0


@given(
    columns(st.sampled_from(["ant", "bee", "cow"]), ["y_true", "a", "b"]),
    st.sampled_from([{}, {"positive": "ant"}, {"predicted": ["a", "b"]}, {"slice": "b"}]),
)
def test_any_labels(table, options):
    if record := record_of(Story(table, options={"predicted": "a"} | options)):
        assert_well_formed(record)
        if record.kind == "report":
            missing = set(table["y_true"]) - set(table["a"])
            assert bool(finding(record, "class-never-predicted")) == bool(missing)


@pytest.mark.parametrize(("other", "headline"), [(-1.0, "cannot tell"), (-3.0, "“a” is the better")])
def test_opposite_biases_are_compared_by_their_size(other, headline):
    noise = np.random.default_rng(0).normal(0, 2, (3, 800))
    table = {"y": noise[0], "a": noise[0] + 1 + noise[1], "b": noise[0] + other + noise[2]}
    summary = reporter.compare(table, actual="y", predicted=["a", "b"], primary="me").record.summary["en"]
    assert headline in summary.headline
    assert "the difference in size is" in summary.paragraph
    assert "interval" not in summary.paragraph
