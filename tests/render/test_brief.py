"""The executive brief: one page, in the reader's words, with nothing told twice."""

import re

import msgspec
import numpy as np
import pytest

import reporter
from reporter.record.document import Document
from reporter.record.provenance import ModelVersion
from reporter.render import documents

POLICY = """
[document]
intended_use = "Choosing whom to call."
case = ["customer", "customers"]
labels = { 1 = "left", 0 = "stayed" }
limitations = ["Private accounts only."]

[[gate]]
name = "Finds most leavers"
metric = "recall"
min = 0.8

[[gate]]
metric = "roc_auc"
min = 0.6
"""
random = np.random.default_rng(15)
CHANCE = 1 / (1 + np.exp(2.8 - 1.3 * random.normal(size=6000)))
CHURN = {"y_true": (random.random(6000) < CHANCE).astype(int), "score": CHANCE}


def brief(record, kind="html", **options):
    return dict(documents(record, [kind], audience="executive", **options))[f"report.{kind}"]


@pytest.fixture
def churn(tmp_path):
    (tmp_path / "reporter.toml").write_text(POLICY, encoding="utf-8")
    return reporter.evaluate(CHURN, score="score", threshold=0.2, config=tmp_path / "reporter.toml").record


def test_it_speaks_in_the_readers_nouns_and_in_order(churn, parsed):
    text, actual, picked = parsed(brief(churn)).text, CHURN["y_true"] == 1, CHANCE >= 0.2
    real, reached = round(1000 * actual.mean()), round(1000 * (actual & picked).mean())
    parts = [
        "Choosing whom to call.",
        "it ranks the “left” customers above the others",
        f"Of every 1,000 customers, {real} count as “left”.",
        f"Acting on the {round(1000 * picked.mean())} that the model picks reaches {reached} of those {real}",
        "Figure 1",
        "Not met Finds most leavers:",
        "Met Pairs ranked correctly:",
        "Limitations Private accounts only.",
        "Next step",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Figure 2" not in text and "“1”" not in text and " cases" not in text


def test_a_class_known_only_as_1_is_called_positive(parsed):
    text = parsed(brief(reporter.evaluate(CHURN, score="score").record)).text
    assert "count as “positive”" in text and not re.search("“[01]”", text)


def test_every_brief_has_few_percentages_and_no_sentence_twice(case, any_case, parsed):
    page = parsed(re.sub(rb"<title>.*?</title>", b"", brief(case(any_case))))
    assert page.text.count("%") <= 15
    sentences = [each for each in re.split(r"(?<=\.) ", page.text) if len(each) > 30]
    assert len(sentences) == len(set(sentences))
    assert "ROC" not in page.text


def test_what_the_headline_tells_is_not_listed_as_a_risk(parsed):
    actual = random.normal(size=500)
    record = reporter.evaluate({"y_true": actual, "y_pred": actual[::-1]}).record
    text = parsed(brief(record)).text
    assert text.count("always predicting the average") == 1
    assert "None of the checks" not in text


def test_ranges_and_versions_are_said_in_words(case, parsed):
    age = random.integers(18, 80, 4000)
    actual = 100 + 20 * random.normal(size=4000)
    table = {"y_true": actual, "y_pred": actual * np.where(age >= 70, 0.7, 1) + random.normal(size=4000), "Age": age}
    record = reporter.evaluate(table, slice="Age").record
    origin = record.provenance.origins[0]
    origin.name, origin.model = "credit/1", ModelVersion(name="credit", version="1")
    text = parsed(brief(record)).text
    assert re.search(r"Age is \d+ or more", text)
    assert "credit, version 1" in text and "credit/1" not in text


@pytest.mark.parametrize(
    ("name", "lang", "paper"),
    [("challenger", "vi", "Letter"), ("many-models", "en", "A4"), ("long-labels", "vi", "Letter")],
)
def test_it_is_one_page_whatever_the_words(case, name, lang, paper, read_pdf):
    record, wordy = case(name), "WORDS THAT GO ON. " * 500
    described = dict.fromkeys(("title", "owner", "footer", "intended_use"), wordy)
    record.document = Document(**described, limitations=f"{wordy}\n" * 9, paper=paper)
    record.settings = msgspec.structs.replace(record.settings, unit=wordy)
    worst = case("challenger").findings[0]
    worst.wording[lang].plain = wordy
    record.findings = [worst] * 30
    record.gates *= 20
    (page,) = read_pdf(brief(record, "pdf", lang=lang)).pages
    assert round(page.mediabox[3]) == {"Letter": 792, "A4": 842}[paper]
    assert ("Next step" if lang == "en" else "Bước tiếp theo") in page.extract_text()


@pytest.mark.parametrize(("bar", "step"), [(0.0, "Send the report"), (0.01, "a test on about"), (1e-5, "no practical")])
def test_an_undecided_requirement_says_what_would_settle_it(tmp_path, bar, step):
    value = reporter.evaluate(CHURN, score="score").metrics["roc_auc"].value
    (tmp_path / "reporter.toml").write_text(f'[[gate]]\nmetric = "roc_auc"\nmin = {value - bar if bar else 0.5}')
    record = reporter.evaluate(CHURN, score="score", config=tmp_path / "reporter.toml").record
    assert step in record.summary["en"].next_step
    if found := re.search(r"about ([\d,]+) cases", record.summary["en"].next_step):
        reach = value - record.metrics["roc_auc"].low
        assert int(found[1].replace(",", "")) == pytest.approx(6000 * (reach / bar) ** 2, rel=0.05)


def test_a_class_name_of_55_characters_is_said_whole(parsed):
    name = "Defaulted on the credit card balance within 24 months.."
    table = CHURN | {"y_true": np.where(CHURN["y_true"], name, "repaid")}
    text = parsed(brief(reporter.evaluate(table, score="score", positive=name).record)).text
    assert name in text and "…" not in text
