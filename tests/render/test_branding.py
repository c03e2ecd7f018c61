"""[document] in reporter.toml, the user's templates, and what rendering may not fetch."""

import http.server
import re
import threading

import pytest
from PIL import Image

import reporter
from reporter.config import load_config
from reporter.errors import InputError
from reporter.record import decode, encode
from reporter.render import documents
from reporter.render.settings import read_document
from reporter.render.summaries import terminal_summary


@pytest.fixture
def configured(tmp_path):
    """The config with these lines in [document], and these files in its template folder."""

    def configure(lines="", files=None):
        for name, content in (files or {}).items():
            (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "own" / name).write_text(content, encoding="utf-8")
        folder = 'templates = "own"' if files else ""
        (tmp_path / "reporter.toml").write_text(f"[document]\n{lines}\n{folder}", encoding="utf-8")
        return load_config(str(tmp_path / "reporter.toml"))

    return configure


def test_the_brand_travels_in_the_record(case, configured, tmp_path, parsed, read_pdf):
    Image.new("RGBA", (300, 100), "#7a1f5c").save(tmp_path / "logo.png")
    record = case("regression")
    lines = 'title = "Prices"\nlogo = "logo.png"\naccent = "#7a1f5c"\npaper = "letter"\nrisk-tier = 2\nfooter = "Ltd"'
    record.document = read_document(configured(lines))
    (tmp_path / "logo.png").unlink()
    made = dict(documents(decode(encode(record), "report.json"), ["html", "pdf"], audience="executive"))
    (logo,) = [attributes for tag, attributes in parsed(made["report.html"]).elements if tag == "img"]
    assert logo["src"].startswith("data:image/png;base64,")
    assert b'="#7a1f5c"' in made["report.html"]
    assert b"#1d4e79" not in made["report.html"]
    (page,) = read_pdf(made["report.pdf"]).pages
    assert ([image.image.size for image in page.images], record.document.risk_tier) == ([(300, 100)], "2")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('acent = "#123"', "Did you mean 'accent'"),
        ('accent = "red; } body { display: none"', 'such as "#1d4e79"'),
        ('paper = "A3"', "A3"),
        ('logo = "absent.png"', "Cannot read the logo"),
        ('logo = "reporter.toml"', "not a PNG, JPEG or SVG"),
        ('logo = "large.png"', "300,000 bytes"),
        ('logo = "broken.png"', "not a PNG, JPEG or SVG"),
        ('logo = "broken.svg"', "not a PNG, JPEG or SVG"),
        ('templates = "absent"', "no template folder"),
    ],
)
def test_mistaken_settings_are_named(configured, tmp_path, lines, message):
    for name, size in (("large.png", 300_000), ("broken.png", 10), ("broken.svg", 10)):
        (tmp_path / name).write_bytes(bytes(size))
    with pytest.raises(InputError, match=message):
        read_document(configured(lines))


@pytest.mark.parametrize(("field", "value"), [("accent", "#123\n}"), ("logo", "logo.png"), ("paper", "A4 }")])
def test_a_records_brand_is_checked_too(case, field, value):
    record = case("multiclass")
    setattr(record.document, field, value)
    with pytest.raises(InputError, match=field):
        next(documents(record, ["html"]))
    with pytest.raises(InputError, match=field):
        decode(encode(record), "report.json")


def test_a_block_a_text_and_the_style_can_each_be_overridden(case, configured, parsed):
    files = {
        "layout/report.html": '{% extends "builtin/layout/report.html" %}{% block signature %}'
        "<p>Form 7 for {{ record.data.rows | count }} rows</p>{{ parts.facts([('Desk', 'Risk')]) }}{% endblock %}",
        "text/en/document.toml": 'risks = "Hazards"',
        "style/custom.css": "h1 { color: teal }",
    }
    config = configured(files=files)
    ((_, content),) = documents(case("multiclass"), ["html"], config=config)
    text = parsed(content).text
    assert all(part in text for part in ("Signatures Form 7 for 1,500 rows Desk Risk", "Hazards", "Glossary"))
    assert "Prepared by" not in text
    assert b"h1 { color: teal }" in content
    before = read_document(config).templates_digest
    assert read_document(configured(files=files | {"style/custom.css": ""})).templates_digest != before


BLOCKS = """masthead first_page contents findings comparison gates metrics figures slices governance method provenance
gaps signature other_metrics glossary"""


def test_every_block_can_add_to_the_built_in_one(case, configured, parsed):
    blocks = "".join(f"{{% block {name} %}}{{{{ super() }}}} [{name}] {{% endblock %}}" for name in BLOCKS.split())
    config = configured(files={"layout/report.html": '{% extends "builtin/layout/report.html" %}' + blocks})
    own, usual = (parsed(next(documents(case("challenger"), ["html"], config=each))[1]).text for each in (config, None))
    assert re.findall(r"\[(\w+)\]", own) == BLOCKS.split()
    assert re.sub(r"\[\w+\] ", "", own) == usual


def test_a_users_language_reaches_the_markdown_and_the_terminal(configured):
    config = configured(files={"text/de/document.toml": 'next-step = "Nächster Schritt"'})
    table = {"y_true": [1000.5, 2000.5, 4000.5, 8000.5], "y_pred": [1002.0, 2002.0, 4002.0, 8002.0]}
    report = reporter.evaluate(table, task="regression", lang="de", config=config.path)
    for summary in (report.to_markdown(), str(report)):
        assert "Nächster Schritt:" in summary
        assert " 1,5 " in summary
    assert "Next step:" in terminal_summary(report.record)


@pytest.mark.parametrize(
    "mistake",
    [
        "{{ t.__self__.folder }}",
        "{{ record.findings.append(1) }}",
        "{{ misspelt }}",
        "{% if %}",
        '{% include "../reporter.toml" %}',
    ],
)
def test_a_faulty_or_overreaching_template_is_an_error_naming_it(case, configured, mistake):
    config = configured(files={"layout/first-page.html": f"<p>\n{mistake}"})
    with pytest.raises(InputError, match=r"first-page\.html, line 2"):
        next(documents(case("multiclass"), ["html"], config=config))


def test_the_pdf_fetches_no_url_and_no_file(case, configured, tmp_path, read_pdf):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    Image.new("RGB", (8, 8)).save(private := tmp_path / "private.png")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        places = (f"http://127.0.0.1:{server.server_port}/a.png", private.as_uri(), "font:../../private.png")
        images = "".join(f'<image href="{place}" width="9" height="9"/>' for place in places)
        (tmp_path / "logo.svg").write_text(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{images}</svg>'
        )
        links = "".join(f'<img alt="a" src="{place}"><link rel="attachment" href="{place}">' for place in places)
        config = configured(
            'logo = "logo.svg"',
            {"layout/first-page.html": links, "style/custom.css": f"p {{ background: url({places[0]}) }}"},
        )
        record = case("multiclass")
        record.document = read_document(config)
        ((_, content),) = documents(record, ["pdf"], config=config, audience="executive")
        server.shutdown()
    reader = read_pdf(content)
    assert (asked, list(reader.attachments), len(reader.pages[0].images)) == ([], ["report.json"], 0)
