"""The HTML in Chromium: alone, in a sandboxed frame, and in MLflow's own interface."""

import shutil
from urllib.parse import urlsplit

import pytest

from reporter.render import documents
from reporter.result import Report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CLIPPED_LABELS = """[...document.querySelectorAll('svg text')].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect()
    return own.left < frame.left - 1.5 || own.right > frame.right + 1.5 || own.top < frame.top - 1.5
}).map(text => text.textContent)"""
SCROLLING_TABLES = (
    "[...document.querySelectorAll('.table')].filter(table => table.scrollWidth > table.clientWidth + 1).length"
)

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """Reaches loopback only. `page.trouble` lists other requests, and errors."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.trouble = []

    def refuse(route):
        page.trouble.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).scheme != "blob" and urlsplit(url).hostname != "127.0.0.1", refuse)
    page.on("console", lambda message: message.type == "error" and page.trouble.append(message.text))
    page.on("dialog", lambda dialog: page.trouble.append(dialog.message) or dialog.dismiss())
    yield page
    page.close()


def follow_contents(frame):
    frame.get_by_role("link", name="Provenance").click()
    assert abs(frame.locator("#provenance").evaluate("section => section.getBoundingClientRect().top")) < 30


@pytest.mark.parametrize(
    "name", ["forecast", "binary", "challenger", "many-models", "offset", "long-labels", "hostile"]
)
def test_nothing_is_clipped_or_fetched_at_any_width(page, case, name):
    ((_, content),) = documents(case(name), ["html"], lang="vi")
    page.set_content(content.decode())
    assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == ["loaded"] * 3
    for width in (1280, 625, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CLIPPED_LABELS) == []
        assert width < 625 or page.evaluate(SCROLLING_TABLES) == 0
    assert page.trouble == []


def test_the_page_is_complete_without_scripts(browser, case, parsed):
    ((_, content),) = documents(case("binary"), ["html"])
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.set_content(content.decode())
    assert page.locator("figure svg:visible").count() >= 5
    assert page.get_by_role("heading", name="Signatures").is_visible()


def test_the_contents_work_in_a_notebooks_frame(page, case):
    page.set_content(Report(case("regression"))._repr_html_())
    follow_contents(page.frame_locator("iframe"))
    assert page.trouble == []


@pytest.mark.slow
def test_the_report_reads_inside_mlflow(page, tmp_path):
    from mlflow import MlflowClient
    from mlflow_server import mlflow_server, new_experiment

    import reporter

    (tmp_path / "predictions.csv").write_text("y_true,y_pred\n" + "".join(f"{n}.5,{n + n % 7}\n" for n in range(200)))
    with mlflow_server(tmp_path / "server") as uri:
        client = MlflowClient(uri)
        run = client.create_run(experiment := new_experiment(client)).info.run_id
        client.log_artifact(run, tmp_path / "predictions.csv")
        record = reporter.report(run, tracking_uri=uri, format="html").record
        page.goto(f"{uri}/#/experiments/{experiment}/runs/{run}/artifacts/reports/{record.id}/report.html")
        frame = page.frame_locator("iframe")
        assert frame.locator(".headline").inner_text(timeout=90_000) == record.summary["en"].headline
        assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
        follow_contents(frame)
