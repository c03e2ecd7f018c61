import re
import tomllib
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import meta
from jinja2.exceptions import SecurityError, UndefinedError

from reporter.errors import InputError
from reporter.i18n.language import TEMPLATES, Translator, languages
from reporter.metrics.catalogue.registry import declared
from reporter.record import data_summary as reading
from reporter.record import gates, measure

EN, VI = Translator("en"), Translator("vi")
OWN_FILES = ("document", "figures", "gates", "method", "numbers", "tables")


def read_back(text):
    text = text.replace("−", "-").replace(",", "").translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))
    return float(
        text.replace("×10", "e").replace(" million", "e6").replace(" billion", "e9").replace(" trillion", "e12")
    )


def texts(code, name):
    def flat(prefix, table):
        for key, value in table.items():
            yield from flat(f"{prefix}.{key}", value) if isinstance(value, dict) else [(f"{prefix}.{key}", value)]

    return dict(flat(name, tomllib.loads((TEMPLATES / "text" / code / f"{name}.toml").read_text(encoding="utf-8"))))


@pytest.mark.parametrize(
    ("value", "english", "vietnamese"),
    [
        (0, "0", "0"),
        (6, "6", "6"),
        (0.85012, "0.850", "0,850"),
        (0.99971, "0.9997", "0,9997"),
        (-1234.56, "−1,235", "−1.235"),
        (2.675, "2.68", "2,68"),
        (1.234e-9, "1.23×10⁻⁹", "1,23×10⁻⁹"),
        (1.234e12, "1.23 trillion", "1,23 nghìn tỷ"),
        (None, "—", "—"),
    ],
)
def test_numbers(value, english, vietnamese):
    assert (EN.number(value), VI.number(value)) == (english, vietnamese)


@given(st.floats(1e-30, 1e30), st.sampled_from([-1, 1]), st.integers(2, 12))
def test_a_number_keeps_its_significant_digits(size, sign, digits):
    assert read_back(EN.number(sign * size, digits)) == pytest.approx(sign * size, rel=5.01 * 10.0**-digits, abs=0)


@given(st.floats(1e-11, 1 - 1e-11), st.integers(0, 2))
def test_a_share_is_never_rounded_to_all_or_none(share, places):
    for fraction in (share, 1 - share):
        assert 0 < read_back(EN.percent(fraction, places).removesuffix("%")) < 100


def test_units_shares_dates_and_lists():
    metrics = declared()
    assert EN.metric(6.021, metrics["mae"], "thousand USD") == "6.02 thousand USD"
    assert EN.metric(36.5, metrics["mse"], "thousand USD") == "36.5 (thousand USD)²"
    assert EN.metric(12.34, metrics["mape"], "kg") == "12.3%"
    assert VI.metric(493 / 2000, metrics["recall"]) == "24,7%"
    assert [EN.p_value(p) for p in (1e-9, 0.0271, 0.0499)] == ["p < 0.001", "p = 0.027", "p = 0.0499"]
    assert (EN.date("2025-03-04T10:00:00Z"), VI.join("abc")) == ("March 4, 2025", "a, b và c")


@pytest.mark.parametrize("code", sorted(set(languages()) - {"en"}))
@pytest.mark.parametrize("name", OWN_FILES)
def test_no_text_is_missing_or_loses_a_value(code, name):
    def values(sources):
        named = {key: meta.find_undeclared_variables(EN.environment.parse(source)) for key, source in sources.items()}
        # Languages differ in where a sentence needs the reader's noun.
        return {key: names - {"noun", "nouns"} for key, names in named.items()}

    assert values(texts(code, name)) == values(texts("en", name))


def test_every_metric_is_translated():
    built_in = [key for key, info in declared().items() if info.layer != "custom"]
    fields = ("name", "title", "meaning", "formula")
    # A task may have words of its own for a metric.
    translated = {key.replace(".multilabel.", ".") for key in texts("vi", "metrics")}
    assert translated == {f"metrics.{key}.{field}" for key in built_in for field in fields}


@pytest.mark.parametrize(
    ("table", "codes"),
    [
        ("method.left-out", reading.LeftOut),
        ("method.skipped", reading.Skipped),
        ("method.methods", measure.Method),
        ("tables.tests", measure.Test),
        ("tables.layers", measure.Layer),
        ("tables.direction", measure.Direction),
        ("gates.why", gates.Why),
        ("gates.terms", gates.Kind),
    ],
)
def test_every_code_of_the_record_has_words(table, codes):
    assert [code for code in get_args(codes) if not EN.has(f"{table}.{code}")] == []


def test_values_are_never_templates_and_texts_are_sandboxed():
    assert EN.fill("{{ label }}", label="{{ 7 * 7 }}") == "{{ 7 * 7 }}"
    with pytest.raises(SecurityError):
        EN.fill("{{ label.__class__.__mro__ }}", label="")
    with pytest.raises(UndefinedError):
        EN.fill("{{ misspelt }}")


def test_a_folder_overrides_single_texts_and_adds_languages(tmp_path):
    for code, line in (("en", 'risks = "Hazards"\npage = "{{ oops }}"'), ("de", 'risks = "Risiken"')):
        (tmp_path / "text" / code).mkdir(parents=True)
        (tmp_path / "text" / code / "document.toml").write_text(line)
    english, german = Translator("en", tmp_path), Translator("de", tmp_path)
    assert [english.text(f"document.{key}") for key in ("risks", "contents")] == ["Hazards", "Contents"]
    assert (german.text("document.risks"), german.text("document.of"), german.number(1234)) == (
        "Risiken",
        "of",
        "1.234",
    )
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "text" / "en" / "document.toml"))):
        english.text("document.page")
    with pytest.raises(InputError, match="en, vi"):
        Translator("de")


@pytest.fixture
def speaking(tmp_path):
    def translator(code, texts=""):
        (tmp_path / "text" / code).mkdir(parents=True)
        (tmp_path / "text" / code / "own.toml").write_text(texts, encoding="utf-8")
        return Translator(code, tmp_path)

    return translator


@pytest.mark.parametrize(
    ("code", "whole", "negative"),
    [("de", "12\xa0%", "−3,5\xa0%"), ("tr", "%12", "−%3,5"), ("vi", "12%", "−3,5%"), ("en", "12%", "−3.5%")],
)
def test_percentages_follow_the_language(speaking, code, whole, negative):
    language = speaking(code)
    assert (language.percent(0.12), language.amount(12, "%"), language.percent(-0.035)) == (whole, whole, negative)
    assert language.without_percent(whole) == "12"


def test_digits_are_grouped_as_the_language_does(speaking):
    hindi = speaking("hi")
    assert (hindi.count(12345678), hindi.number(-123456.5, 7)) == ("1,23,45,678", "−1,23,456.5")


@pytest.mark.parametrize(
    ("code", "forms"),
    [
        ("ru", "many one few many one other"),
        ("pl", "many one few many many other"),
        ("fr", "one one other other other one"),
        ("en", "other one other other other other"),
        ("ja", "other one other other other other"),
    ],
)
def test_plurals_follow_the_language(speaking, code, forms):
    language = speaking(code, "form = \"{{ n | plural(one='one', few='few', many='many', other='other') }}\"")
    assert [language.text("own.form", n=n) for n in (0, 1, 2, 5, 21, 1.5)] == forms.split()


def test_zero_can_have_words_of_its_own():
    assert [Translator("en").plural(n, zero="none", other="some") for n in (None, 0, 1)] == ["none", "none", "some"]


def test_borrowed_english_keeps_its_plurals(speaking):
    assert speaking("ru").text("causes.zero-actual", rows=1021).endswith("1\xa0021 rows")
