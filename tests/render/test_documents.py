"""What the HTML says. The PDF is set from the same page."""

import re

import msgspec
import pytest

import reporter
from reporter.cli import main
from reporter.i18n.gate_phrases import describe_gate
from reporter.i18n.language import Translator
from reporter.i18n.phrases import MetricFormatter
from reporter.record import encode
from reporter.record.gates import GateResult
from reporter.record.measure import Measure, MetricInfo
from reporter.record.provenance import ModelVersion, Origin
from reporter.render import documents
from reporter.render.summaries import terminal_summary

JARGON = r"\b(MAE|RMSE|MASE|MAPE|R²|AUC|ROC|F1|FPR|recall|precision|residual|quantile|bootstrap|p [<=])"


def html(record, **style):
    return dict(documents(record, ["html"], **style))["report.html"]


@pytest.mark.parametrize("lang", ["en", "vi"])
def test_every_record_makes_a_whole_page(case, any_case, lang, parsed):
    record = case(any_case)
    content = html(record, lang=lang)
    page = parsed(content)
    assert len(content) < 600_000
    assert record.id in page.text
    assert " ".join(record.summary[lang].headline.split()) in page.text
    assert not re.search(r"\b(nan|inf)\b|\bNone[.,%]|Undefined\b(?!:)", re.sub(r"base64,[^\"]*", "", content.decode()))
    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert [attributes["href"] for _, attributes in page.elements if "href" in attributes] == [f"#{id}" for id in ids]
    for finding in record.findings:
        assert (" ".join(finding.wording[lang].text.split()) in page.text) == (finding.merged_into is None), (
            finding.code
        )


@pytest.mark.parametrize("name", ["regression", "forecast", "binary", "multiclass", "two-scores", "many-models"])
def test_the_executive_page_opens_the_review_and_has_no_jargon(case, name, parsed):
    executive, review = (parsed(html(case(name), audience=audience)).text for audience in ("executive", "review"))
    assert re.findall(JARGON, executive, re.IGNORECASE) == []
    assert review.startswith(executive.partition("The full review of report")[0])


def test_tables_hold_the_records_numbers(case, parsed):
    record = case("regression")
    text, mae = parsed(html(record)).text, record.metrics["mae"]
    baseline = record.baseline.metrics["mae"].value
    assert f"MAE Mean absolute error {mae.value:.2f} {mae.low:.2f} to {mae.high:.2f} {baseline:.1f} " in text
    islands = record.slices["region"]["Islands"]
    assert f"Islands ▲ larger errors {islands.rows} {islands.metrics['rmse'].value:.1f} " in text
    worst = record.worst_rows[0]
    assert f"Row Actual Predicted {worst.row} {worst.actual:.1f} {worst.predicted:.1f} " in text
    assert text.count("R² / VAF 1 − Σe²") == 1
    assert "accura" not in text.lower()


def test_the_matrix_has_actual_classes_in_rows(case, parsed):
    record = case("binary")
    (tn, fp), (fn, tp) = record.confusion.counts
    no = f"negative (no) {tn:,} {tn / (tn + fp):.1%} {fp} {fp / (tn + fp):.1%}"
    yes = f"positive (yes) {fn} {fn / (fn + tp):.1%} {tp} {tp / (fn + tp):.1%}"
    assert f"Actual negative (no) positive (yes) {no} {yes}" in parsed(html(record)).text


def test_errors_show_beside_huge_values(case, parsed):
    worst = (record := case("offset")).worst_rows[0]
    assert f"{worst.actual:,.1f} {worst.predicted:,.1f}" in parsed(html(record)).text


def test_what_was_not_given_is_listed_once(case, parsed):
    text = parsed(html(case("challenger"))).text
    before, _, gaps = text.rpartition("What was not assessed")
    assert "Huber" not in before
    assert (gaps.count("Huber"), text.count("Not provided")) == (1, 1)
    assert "Not provided Risk tier, limitations, and monitoring plan." in gaps
    assert "Intended use Promising a delivery time at checkout." in before


def test_a_caution_about_the_first_pages_numbers_is_on_it(case, parsed):
    record = case("many-classes")
    (caution,) = [each for each in record.findings if each.severity == "caution" and not each.merged_into]
    assert f"Caution {caution.wording['en'].plain}" in parsed(html(record, audience="executive")).text


def test_the_method_is_stated(case, parsed):
    forecast, binary = (parsed(html(case(name))).text for name in ("forecast", "binary"))
    for fact in (
        "Forecast, detected",
        "season of 7 steps",
        "scale comes from the history",
        "not retraining",
        "variance over time",
    ):
        assert fact in forecast
    assert "The positive class is “yes”" in binary
    assert "score is at least 0.5" in binary


def test_the_verdict_leads_and_only_gates_make_one(case, parsed):
    record = case("challenger")
    text = parsed(html(record)).text
    assert record.summary["en"].headline.startswith("Not every requirement is met.")
    assert "Slices that got worse" in text
    assert re.search(r"MAE [\d.]+ [\d.]+ −[\d.]+ −[\d.]+ to −[\d.]+ < 0.001 better", text)
    assert "judged" not in str(parsed(html(case("regression"))).elements)


@pytest.mark.parametrize(("p", "reading"), [(0.039, "better"), (0.045, "unclear")])
def test_the_comparison_table_uses_the_summarys_bar(case, parsed, p, reading):
    record = case("challenger")
    record.differences[record.comparison.challenger]["mae"].p_value = p
    text = parsed(html(record)).text
    assert re.search(rf"MAE [\d.]+ [\d.]+ −[\d.]+ −[\d.]+ to −[\d.]+ {p} {reading}", text)
    assert "only where p is below 0.04" in text


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ({"metric": "roc_auc"}, "Pairs ranked correctly: 70.0%, where at least 80.0% is required."),
        ({"metric": "recall", "label": "no"}, "Share of “negative” cases found: 70.0%"),
        ({"metric": "fnr", "label": "no"}, "Real cases missed of class “negative”: 70.0%"),
        (
            {"metric": "recall", "kind": "slices", "where": ["plan", "trial"]},
            "where plan is “trial”, the weakest",
        ),
        ({"metric": "accuracy", "kind": "difference"}, "as a change from the reference model: +70.0"),
        ({"metric": "brier", "why": "no-champion", "measure": None}, "at least 0.8 is required. No other model"),
        ({"kind": "no-critical-finding", "where": ["near-chance"]}, "No critical risk: the checks found 1."),
    ],
)
def test_the_first_page_tells_a_gate_without_jargon(case, parsed, terms, said):
    record = case("binary")
    usual = {
        "name": terms.get("metric", "no-critical-finding"),
        "kind": "overall",
        "min": 0.8,
        "why": "outside",
        "measure": Measure(value=0.7),
    }
    record.gates, record.verdict = [GateResult(outcome="fail", **usual | terms)], "fail"
    text = parsed(html(record, audience="executive")).text
    assert said in text
    assert not re.search(r"ROC|Recall|FNR|Brier|slice|bound|champion|gate", text)


def test_what_is_textof_intervals_depends_on_how_they_were_made(case, parsed):
    over_time, none = (parsed(html(case(name))).text for name in ("forecast", "five-rows"))
    assert "while things stay as in this period" in over_time
    assert "sampling of the test rows" not in over_time + none
    assert "No likely range can be given" in none


@pytest.mark.parametrize(
    ("terms", "measure", "said"),
    [
        ({"kind": "overall", "min": 0.8}, Measure(value=0.79996), ("Recall at least 80.0%", "79.996%")),
        ({"kind": "overall", "min": 0.80125}, Measure(value=0.7), ("Recall at least 80.125%", "70.0%")),
        (
            {"kind": "difference", "min": -0.01},
            Measure(value=-0.02),
            ("champion’s at least −1.0\xa0pts", "−2.0\xa0pts"),
        ),
        ({"kind": "relative-difference", "max": 0.0}, Measure(value=0.031), ("champion at most 0%", "+3.1%")),
    ],
)
def test_a_gate_never_looks_met_when_it_is_not(case, terms, measure, said):
    gate = GateResult(name="gate", metric="recall", outcome="fail", why="outside", measure=measure, **terms)
    text = describe_gate(gate, MetricFormatter(case("binary"), Translator("en")))
    assert text.terms.endswith(said[0])
    assert text.value == said[1]


def test_a_gate_on_another_tasks_metric_is_described_from_the_record(tmp_path, parsed):
    (config := tmp_path / "reporter.toml").write_text('[[gate]]\nmetric = "recall"\nmin = 0.8')
    record = reporter.evaluate({"y_true": [1.5, 2.5, 4.5], "y_pred": [1.0, 2.0, 4.0]}, config=config).record
    assert "Recall at least 80.0%" in parsed(html(record)).text
    del record.glossary["recall"]
    assert "recall at least 0.8" in parsed(html(record)).text


def test_users_text_stays_text(case, parsed):
    record = case("hostile")
    labels = record.data.labels
    record.document.title = record.document.footer = record.document.owner = "</title></style><b id=x>{{ 7 * 7 }}"
    model = ModelVersion(name=labels[0], version="1", source='url("font:text.ttf")')
    record.provenance.origins = [Origin(name=labels[1], model=model, parameters=dict.fromkeys(labels, "\x1b[2J\u202e"))]
    page = parsed(html(record))
    assert [tag for tag, _ in page.elements if tag in ("script", "img", "style")] == ["style", "script"]
    assert not any(name.startswith("on") or value == "x" for _, each in page.elements for name, value in each.items())
    for text in (*labels, record.document.title, model.source):
        assert text in page.text
    record.document.title = "\x1b[2J\u202e"
    assert not re.search("[\x1b\u202e]", page.text + terminal_summary(record))


def test_a_custom_metric_falls_back_to_its_declaration(case, parsed):
    record = case("regression")
    record.metrics["cost"] = Measure(value=1234.5, low=1000.2, high=1400.1)
    about = {"layer": "custom", "unit": "number", "direction": "lower", "formula": ""}
    record.glossary["cost"] = MetricInfo(name="Cost", title="Cost of errors", meaning="What errors cost.", **about)
    text = parsed(html(record, lang="vi")).text
    assert "Cost Cost of errors 1.235 1.000 đến 1.400" in text
    assert "What errors cost." in text


def test_vietnamese_has_no_english_left(case, parsed):
    for name in ("forecast", "binary", "many-models"):
        text = parsed(html(case(name), lang="vi")).text
        assert re.findall(r"\b(?:the|of|and|rows?|error|Figure|with|mean)\b", text) == []


def test_the_terminal_gets_a_short_summary(case):
    record = case("challenger")
    lines = terminal_summary(record).splitlines()
    assert len(lines) < 25
    assert max(map(len, lines)) <= 100
    assert lines[3] == "Failed 1 of 2 gates"
    assert any(re.match(rf" +MAE \(minutes\) +{record.metrics['mae'].value:.2f} ", line) for line in lines)
    assert re.search(r"^ +model 0 .*\n +model 1 ", terminal_summary(case("many-models")), re.MULTILINE)


def test_render_switches_language_and_leaves_the_original(case, tmp_path, monkeypatch, parsed):
    monkeypatch.chdir(tmp_path)
    record = case("binary")
    record.settings = msgspec.structs.replace(record.settings, format=("json",))
    (tmp_path / "report.json").write_bytes(encode(record))
    assert main(["render", "report.json", "--lang", "vi", "--audience", "executive", "--format", "html"]) == 0
    folder = tmp_path / "reports" / f"{record.id}-executive-vi"
    assert (folder / "report.json").read_bytes() == encode(record)
    assert record.summary["vi"].headline in parsed((folder / "report.html").read_bytes()).text
    assert not (tmp_path / "report.html").exists()
    assert main(["render", "report.json", "--lang", "xx"]) == 2


def test_an_edited_record_is_refused_without_a_traceback(case, tmp_path, capsys):
    record = case("many-models")
    record.comparison.ranking[0] = "no such model"
    (tmp_path / "report.json").write_bytes(encode(record))
    assert main(["render", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert "If it was edited" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
