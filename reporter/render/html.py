"""Fills a layout, as one self-contained HTML file or as a PDF. Layouts extend layout/page.html."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from traceback import extract_tb
from typing import Any, get_args

import msgspec
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from reporter._jinja_cache import compiled_cache
from reporter.errors import InputError
from reporter.i18n.language import FILTERS, TEMPLATES, Translator, template_folders, translator
from reporter.i18n.text import shortened, strip_controls
from reporter.record.document import Document
from reporter.render.colour import DEFAULT_ACCENT, legible
from reporter.render.model import Node

# Plain anchors fail in MLflow's preview, which loads the page into a sandboxed frame.
_SCRIPT = Markup(
    'addEventListener("click",e=>{const a=e.target.closest(\'a[href^="#"]\'),'
    't=a&&document.getElementById(a.getAttribute("href").slice(1));if(t){e.preventDefault();t.scrollIntoView()}})'
)
_FLAG = re.compile(r"(?<![^ (])--[a-z][a-z-]{1,24}\b")
_FONT = re.compile(r'url\("font:([\w-]+\.ttf)"\)')


def to_html(layout: str, language: Translator, document: Document | None = None, /, **values: Any) -> bytes:
    """`layout` is a file's name in layout/. It gets `values`, `document`, and `t`, which looks up a text."""
    head, end, body = _filled(layout, language, document, "screen", values).partition("</head>")
    fonts = _fonts(language)

    def embedded(link: re.Match[str]) -> str:
        content = fonts[link[1]].read_bytes() if link[1] in fonts else b""
        return f'url("data:font/ttf;base64,{base64.b64encode(content).decode()}")'

    return (_FONT.sub(embedded, head) + end + body).encode()


def to_pdf(
    layout: str,
    language: Translator,
    document: Document | None = None,
    /,
    *,
    created: str,
    attachments: Mapping[str, bytes] | None = None,
    one_page: bool = False,
    **values: Any,
) -> bytes:
    """The same page as PDF/A-3, dated by `created` (ISO 8601), with files attached by name."""
    from reporter.render.pdf import typeset

    page = _filled(layout, language, document, "print", values | {"created": created})
    return typeset(page, _fonts(language), created, attachments or {}, one_page)


def layouts(language: Translator) -> Iterator[Template]:
    """Loads the built-in layouts of a report."""
    environment = _built_in_environment(language.code)
    return (environment.get_template(f"layout/{name}.html") for name in ("report", "first-page", "nodes", "parts"))


def checked(document: Document | None) -> Document:
    """The accent and the logo go into style and markup, and a record built in Python has passed no check."""
    try:
        return msgspec.convert(msgspec.to_builtins(document or Document()), Document)
    except msgspec.ValidationError as error:
        raise InputError(f"The record's document settings are damaged: {error}. Make the report again.") from None


def _filled(layout: str, language: Translator, document: Document | None, medium: str, values: dict[str, Any]) -> str:
    document = checked(document)
    brand = document.accent or DEFAULT_ACCENT
    # Templates get plain data and functions only: the sandbox would let them call a path's methods.
    common = {
        "t": language.text,
        "lang": language.code,
        "document": document,
        "medium": medium,
        "brand": brand,
        "accent": legible(brand),
        "script": _SCRIPT,
        "script_digest": base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
    }
    try:
        # A user's templates may change while a watcher runs, so only the built-in ones stay compiled.
        environment = _environment(language) if language.folder else _built_in_environment(language.code)
        return strip_controls(environment.get_template(f"layout/{layout}").render(common | values))
    except Exception as error:  # an expression in a user's template can raise anything
        if not language.folder or isinstance(error, InputError):
            raise
        own = [frame for frame in extract_tb(error.__traceback__) if frame.filename.endswith((".html", ".css"))]
        place = f"{own[-1].filename}, line {own[-1].lineno}" if own else f"A template in {language.folder}"
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct the template.") from error


@cache
def _built_in_environment(code: str) -> Environment:
    return _environment(translator(code))


def _environment(language: Translator) -> Environment:
    loaders = [
        PrefixLoader({"builtin": FileSystemLoader(TEMPLATES)}),
        FileSystemLoader(template_folders(language.folder)[::-1], encoding="utf-8-sig"),
    ]
    # The sandbox doubles the time, and the built-in layouts alone need none.
    environment = (ImmutableSandboxedEnvironment if language.folder else Environment)(
        loader=ChoiceLoader(loaders),
        bytecode_cache=compiled_cache("layout" if language.folder else "built-in-layout"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters.update({name: getattr(language, name) for name in FILTERS}, shortened=shortened, flags=_flags)
    environment.tests.update({kind.__name__: partial(_is_a, kind) for kind in get_args(Node)})
    return environment


def _flags(text: str) -> Markup:
    """A line must not break within a flag such as --cost-miss."""
    return Markup(_FLAG.sub(r'<span class="flag">\g<0></span>', str(escape(text))))


def _is_a(kind: type, node: object) -> bool:
    return isinstance(node, kind)


def _fonts(language: Translator) -> dict[str, Path]:
    return {path.name: path for root in template_folders(language.folder) for path in root.glob("fonts/*.ttf")}
