"""The author's Markdown and MLflow's notes: shown, stored, and able to run or fetch nothing."""

import io
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from PIL import Image
from reviewing import ANA, needs_ssh, write_policy
from runs import regression

import reporter
from reporter.errors import InputError

METHOD = """# How it was built

Trained on **2024**'s *orders*, with `depth=4`. See [the card](https://example.org/card).

3. First
   - nested

| Part | Rows |
|---|--:|
| Test | 60 |

![Feature weights](<plots/my weights.png>)
![A chart](chart.svg)
"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink">{}</svg>'


def png(size=(30, 20)):
    Image.new("RGB", size, "red").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def project(markdown, files=None):
    settings = '[document]\nsections = ["method.md"]\n'
    for name, content in {"reporter.toml": settings, "method.md": markdown, **(files or {})}.items():
        (path := Path("project", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return "project/reporter.toml"


def page_of(report, parsed):
    return parsed(dict(report.files(reporter.options.Options(format=("html",))))["report.html"])


def test_a_section_travels_in_the_record(parsed, read_pdf):
    (chart := Figure()).subplots().plot([1, 2])
    chart.savefig(svg := io.BytesIO(), format="svg")
    config = project(METHOD, {"plots/my weights.png": png(), "chart.svg": svg.getvalue()})
    made = reporter.evaluate(regression(), config=config, out="out", format="json")
    Path("project/method.md").write_text("Changed.")
    assert reporter.evaluate(regression(), config=config).record.id != made.record.id
    reporter.load("out").save("again", format=["html", "pdf"])
    content = Path("again/report.html").read_bytes()
    assert b"on <strong>2024</strong>&#39;s <em>orders</em>, with <code>depth=4</code>." in content
    page = parsed(content)
    assert "How it was built The author’s own words, from method.md" in page.text
    assert "(https://example.org/card) . First nested Part Rows Test 60 Feature weights A chart" in page.text
    assert [each["src"][:15] for tag, each in page.elements if tag == "img"] == ["data:image/png;", "data:image/svg+"]
    pages = read_pdf(Path("again/report.pdf").read_bytes()).pages
    assert {image.image.size for each in pages for image in each.images} == {(30, 20)}


def test_markup_and_links_stay_text(parsed):
    texts = ["<script>alert(1)</script>", '<img src="x.png" onerror="y">', "[go](javascript:alert(1))", "{{ 7 * 7 }}"]
    config = project("\n\n".join([*texts, "[a](https://example.org) <https://example.org>"]))
    page, plain = (page_of(reporter.evaluate(regression(), config=each), parsed) for each in (config, None))
    assert [text for text in texts if text not in page.text] == []
    assert {tag for tag, _ in page.elements} == {tag for tag, _ in plain.elements}
    assert all(each["href"].startswith("#") for tag, each in page.elements if tag == "a")


@pytest.mark.parametrize(
    ("markdown", "files", "message"),
    [
        ("![a](https://example.invalid/a.png)", {}, "not a relative path"),
        ("![a](/a.png)", {}, "not a relative path"),
        ("![a](../outside.png)", {}, "outside the folder"),
        ("![a](%2e%2e/outside.png)", {}, "outside the folder"),
        ("![a](link.png)", {}, "outside the folder"),
        ("", {"reporter.toml": '[document]\nsections = "../outside.png"'}, "outside the folder"),
        ("", {"reporter.toml": '[document]\nsections = ["absent.md"]'}, "there is no file"),
        ("![a](absent.png)", {}, "not beside the file"),
        ("![a](reporter.toml)", {}, "not a PNG, JPEG or SVG"),
        ("![a](a.png)", {"a.png": png((300, 300))[:200]}, "not a PNG, JPEG or SVG"),
        ("![a](a.png)", {"a.png": bytes(1_000_001)}, "over 1,000,000"),
        ("![a](a.png)" * 21, {"a.png": png()}, "20 images"),
        ("![a](a.svg)", {"a.svg": SVG.format("<script>1</script>")}, "not a plain SVG"),
        ("![a](a.svg)", {"a.svg": SVG.format('<g onload="1"/>')}, "not a plain SVG"),
        ("![a](a.svg)", {"a.svg": SVG.format('<image x:href="b.png"/>')}, "not a plain SVG"),
        ("![a](a.svg)", {"a.svg": SVG.format("<style>g { fill: url(b.svg) }</style>")}, "not a plain SVG"),
        ("x" * 50_001, {}, "over 50,000"),
        (b"\xff\xfe", {}, "not UTF-8"),
        ("|a" * 13 + "\n" + "|-" * 13, {}, "12 columns"),
    ],
    ids=range(19),
)
def test_what_cannot_be_held_safely_is_refused(markdown, files, message):
    config = project(markdown, files)
    Path("outside.png").write_bytes(png())
    Path("project/link.png").symlink_to("../outside.png")
    with pytest.raises(InputError, match=message):
        reporter.evaluate(regression(), config=config)


def test_a_runs_image_and_notes_are_shown(store, parsed):
    run = store.run(regression(), tags={"mlflow.note.content": "Refit on **May**, password=hunter22 ![x](a.png)"})
    Path("shap.png").write_bytes(png())
    store.client.log_artifact(run, "shap.png", "plots")
    store.client.create_registered_model(run)
    store.client.create_model_version(run, f"runs:/{run}/model", run, description="For the north.")
    options = {"tracking_uri": store.uri, "no_log": True, "config": project("![SHAP](plots/shap.png)")}
    report = reporter.report(f"models:/{run}/1", **options)
    page = page_of(report, parsed)
    assert "description For the north. The run’s note Refit on May , password=*** x" in page.text
    assert [each["alt"] for tag, each in page.elements if tag == "img"] == ["SHAP"]
    assert "hunter22" not in str(report.to_dict())
    other = store.run(regression(1))
    with pytest.raises(InputError, match="nor among the run's artifacts"):
        reporter.report(other, **options)
    assert reporter.compare(run, other, **options).record.document.sections[0].images == {}


@needs_ssh
def test_an_edited_note_voids_no_approval(store, keys, cli):
    write_policy(Path(), keys, f'[signoff]\nallowed_signers = "reviewers"\nroles = {{ owner = "{ANA}" }}')
    run = store.run(regression(), tags={"mlflow.note.content": "First."})
    first = reporter.report(run, tracking_uri=store.uri, format="html")
    store.client.set_tag(run, "mlflow.note.content", "Second.")
    reporter.sign(run, tracking_uri=store.uri, key=keys[ANA], identity=ANA, role="owner", decision="approve")
    store.client.set_tag(run, "mlflow.note.content", "Third.")
    again = reporter.report(run, tracking_uri=store.uri, format="html")
    assert (again.uri, again.record.document.notes) == (first.uri, {"run": "First."})
    assert reporter.verify(run, tracking_uri=store.uri).status == "approved"
