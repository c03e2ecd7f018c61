"""Documents from the record alone."""

from collections.abc import Collection, Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reporter._process.ahead import wherever_ready
from reporter._process.tuning import without_compilers

if TYPE_CHECKING:
    from reporter.config import Config
    from reporter.options import Audience
    from reporter.record import Record
    from reporter.signoff.verification import Verification


def documents(
    record: "Record",
    formats: Collection[str],
    *,
    lang: str | None = None,
    audience: "Audience | None" = None,
    config: "Config | None" = None,
    review: "Verification | None" = None,
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content: the HTML first, since the PDF's system library may be missing."""
    if "html" not in formats and "pdf" not in formats:
        return iter(())
    return wherever_ready(partial(_made, record, formats, lang, audience, config, review))


def prepare(formats: Collection[str], lang: str | None) -> Iterator[object]:
    """Loads, step by step, what `documents` needs whatever the record. For a process that waits for one."""
    if "pdf" in formats:
        with without_compilers():
            import_module("weasyprint")
    yield import_module("reporter.render.sections")

    from reporter.i18n.language import translator
    from reporter.render.html import layouts, to_html, to_pdf

    language = translator(lang or "en")
    yield from (language.has(name) for name in ("document", "figures", "tables", "method", "numbers", "metrics"))
    yield from layouts(language)
    if "html" in formats:
        yield to_html("page.html", language)
    if "pdf" in formats:
        yield to_pdf("page.html", language, created="2000-01-01")


def _made(
    record: "Record",
    formats: Collection[str],
    lang: str | None,
    audience: "Audience | None",
    config: "Config | None",
    review: "Verification | None",
) -> Iterator[tuple[str, bytes]]:
    from reporter.config import template_folder
    from reporter.i18n.language import translator
    from reporter.i18n.phrases import MetricFormatter
    from reporter.record import encode
    from reporter.render.colour import DEFAULT_ACCENT, legible
    from reporter.render.html import checked, to_html, to_pdf
    from reporter.render.model import Figures
    from reporter.render.sections import document_tree

    language = translator(lang or record.settings.lang or "en", template_folder(config))
    accent = legible(checked(record.document).accent or DEFAULT_ACCENT)
    executive = (audience or record.settings.audience) == "executive"
    formatter = MetricFormatter(record, language)
    tree = document_tree(formatter, accent, executive)
    attachments = {"report.json": encode(record)} if "pdf" in formats else {}
    if review is not None:
        from reporter.render.certificate import proofs
        from reporter.render.signed import with_decision

        tree, attachments = with_decision(tree, formatter, review), attachments | proofs(review)
    illustrated = any(isinstance(node, Figures) and node.rows for node in tree.first_page)
    shown: dict[str, Any] = {"record": record, "tree": tree, "executive": executive, "opening_figures": illustrated}
    if "html" in formats:
        yield "report.html", to_html("report.html", language, record.document, **shown)
    if "pdf" in formats:
        shown |= {"created": record.created, "attachments": attachments, "one_page": executive}
        yield "report.pdf", to_pdf("report.html", language, record.document, **shown)
