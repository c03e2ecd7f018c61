import hashlib
import io
import logging
import os
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from reporter.record import encode
from reporter.record.document import AuthorSection
from reporter.render import documents
from reporter.render.images import data_uri

WITHOUT_PANGO = """
import sys, cffi
def missing(self, name, *flags):
    raise OSError(f"cannot load library {name}")
cffi.FFI.dlopen = missing
from reporter.cli import main
sys.exit(main(sys.argv[1:]))
"""


def pdf(record, **style):
    return dict(documents(record, ["pdf"], **style))["report.pdf"]


def test_a_review_can_be_navigated_and_carries_its_record(case, read_pdf):
    record = case("challenger")
    reader = read_pdf(pdf(record))
    pages = [" ".join(page.extract_text().split()) for page in reader.pages]
    assert reader.attachments["report.json"] == [encode(record)]
    assert "/StructTreeRoot" in reader.root_object
    assert (reader.metadata.title, reader.root_object["/Lang"]) == ("Delivery time model", "en")
    assert "Not every requirement is met." in pages[0]
    for number, text in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in text
        assert "Example Ltd · Internal" in text
        assert (f"Report {record.id}" in text) == (number > 1)
    marks = [mark for mark in reader.outline[1] if not isinstance(mark, list)]
    sections = [mark for mark in marks if re.match(r"\d|Appendix", mark.title)]
    assert len(sections) == 13
    listed = {link.get_object()["/Dest"] for page in reader.pages[:2] for link in page.get("/Annots", [])}
    assert {reader.get_destination_page_number(reader.named_destinations[name]) for name in listed} == {
        reader.get_destination_page_number(mark) for mark in sections
    }


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_the_contents_give_the_right_pages(case):
    layout = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf(case("forecast")), capture_output=True)
    pages = layout.stdout.decode().split("\f")
    entries = re.findall(r"(\d+) +([A-Z][a-z ]+?) {2,}(\d+)", pages[0].partition("Contents")[2])
    assert sorted(int(index) for index, _, _ in entries) == list(range(1, 9))
    for index, title, page in entries:
        assert re.search(rf"^ *{index} +{title}$", pages[int(page) - 1], re.MULTILINE)


def test_bytes_are_the_same_in_another_process(case, tmp_path):
    record = case("other-scripts")
    (tmp_path / "report.json").write_bytes(encode(record))
    command = [sys.executable, "-m", "reporter", "render", "report.json", "--out", "again"]
    other = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    done = subprocess.run(command, cwd=tmp_path, env=other, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for name, content in documents(record, ["html", "pdf"]):
        assert hashlib.sha256((tmp_path / "again" / name).read_bytes()).digest() == hashlib.sha256(content).digest(), (
            name
        )


def test_the_libraries_log_nothing_and_the_users_logging_is_untouched(case, caplog):
    with caplog.at_level(logging.INFO):
        pdf(case("two-scores"), audience="executive")
        assert [each for each in caplog.records if each.name.startswith(("weasyprint", "fontTools"))] == []
        logging.getLogger("weasyprint.progress").info("the user's own")
    assert caplog.messages[-1] == "the user's own"


def test_a_letter_that_no_font_has_is_reported(case, caplog):
    record = case("multiclass")
    record.document.title = "Unassigned: \U0003ff00"
    pdf(record, audience="executive")
    assert "U+3FF00" in caplog.text


def test_without_pango_the_rest_is_written_and_the_cure_is_named(case, tmp_path):
    (tmp_path / "report.json").write_bytes(encode(case("multiclass")))
    command = [sys.executable, "-c", WITHOUT_PANGO, "render", "report.json", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3
    assert re.search(r"Install it with: .*pango", done.stderr)
    assert "Traceback" not in done.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["report.html", "report.json"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("verapdf"), reason="needs veraPDF")
def test_verapdf_accepts_every_kind_of_document(case, tmp_path):
    names = ("regression", "forecast", "binary", "challenger", "many-models", "long-labels", "other-scripts", "hostile")
    Image.new("RGBA", (30, 20), "#7a1f5c80").save(image := io.BytesIO(), "PNG")
    markdown = "# Method\n## Data\n### Rows\n3. *One* `two`\n   - three\n\n|a|b|\n|-|-|\n|1|2|\n\n![Plot](a.png)"
    authored = AuthorSection(name="a.md", markdown=markdown, images={"a.png": data_uri(image.getvalue(), "a.png", "")})
    for number, name in enumerate(names):
        record = case(name)
        record.document.sections = [authored] if name == "regression" else []
        (tmp_path / f"{name}.pdf").write_bytes(pdf(record, lang=("en", "vi")[number % 2]))

    def validated(flavour):
        command = ["verapdf", "--flavour", flavour, "--format", "text", "--verbose", *tmp_path.glob("*.pdf")]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert re.findall(r"PASS|FAIL.*", validated("3a")) == ["PASS"] * len(names)
    # Of PDF/UA's rules, only the one that asks a file to declare itself PDF/UA.
    assert re.findall(r"  FAIL (\S+)", validated("ua1")) == ["5-1"] * len(names)
