"""Sets a page as tagged PDF/A-3 with WeasyPrint."""

import atexit
import logging
import platform
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from reporter._collector import collecting_later
from reporter.errors import ServiceError

log = logging.getLogger(__name__)

_INSTALL = {
    "Darwin": "brew install pango",
    "Windows": "pacman -S mingw-w64-x86_64-pango (in MSYS2), and set WEASYPRINT_DLL_DIRECTORIES to its mingw64\\bin",
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "fedora": "sudo dnf install pango",
    "alpine": "apk add pango harfbuzz-subset",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install pango",
}
# In points: what a page that overflows is set in, until it fits.
_SMALLER = (9.5, 8.5, 7.5, 6.5, 5.5)
# Pango and Fontconfig are not safe to use from several threads.
_ONE_AT_A_TIME = threading.Lock()


def typeset(
    page: str, fonts: Mapping[str, Path], created: str, attachments: Mapping[str, bytes], one_page: bool = False
) -> bytes:
    with _ONE_AT_A_TIME, collecting_later():
        return _typeset(page, fonts, created, attachments, one_page)


def _typeset(
    page: str, fonts: Mapping[str, Path], created: str, attachments: Mapping[str, bytes], one_page: bool
) -> bytes:
    """Once this has returned, the layout is garbage, and the next collection frees it."""
    weasyprint = _weasyprint()
    when = datetime.fromisoformat(created)
    attached = [
        weasyprint.Attachment(
            string=content, name=name, description=name, created=when, modified=when, relationship="Source"
        )
        for name, content in attachments.items()
    ]
    with _quiet():
        html = weasyprint.HTML(string=page, url_fetcher=_fetcher(weasyprint, fonts))
        faces = (*re.findall(r"@font-face[^}]*", page), *((path, path.stat().st_mtime) for path in fonts.values()))
        config = _font_configuration(faces, hour=time.monotonic() // 3600)
        options = {"pdf_variant": "pdf/a-3a", "attachments": attached}
        document = html.render(config, **options)
        if one_page and len(document.pages) > 1:
            sheets = (weasyprint.CSS(string=f"html {{ font-size: {size}pt !important }}") for size in _SMALLER)
            smaller = (html.render(config, stylesheets=[sheet], **options) for sheet in sheets)
            # A user's template may add more than any page can hold.
            document = next((each for each in smaller if len(each.pages) == 1), document)
        return document.write_pdf(finisher=_warn_of_missing_letters, **options)


def install_command() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    systems = [platform.system(), release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    return next((_INSTALL[name] for name in systems if name in _INSTALL), "conda install -c conda-forge pango")


@lru_cache(maxsize=1)
def _font_configuration(faces: tuple[Any, ...], hour: float) -> Any:
    """Each new one leaks about 0.3 MB, so it lasts while the fonts do; but not for days, as its files are temporary."""
    from weasyprint.text.fonts import FontConfiguration

    return FontConfiguration()


# Its folder of fonts goes only when it does.
atexit.register(_font_configuration.cache_clear)


def _warn_of_missing_letters(document: Any, _: Any) -> None:
    missing = sorted({code for font in document.fonts.values() for code in getattr(font, "missing", ())})
    if missing:
        log.warning(
            "No font on this system has %s, so the PDF shows boxes there and is not valid PDF/A. "
            "Install fonts for that script, such as Noto, and run `reporter render`.",
            " ".join(f"U+{code:04X}" for code in missing[:5]),
        )


def _weasyprint() -> ModuleType:
    try:
        import weasyprint
    except OSError:
        raise ServiceError(
            f"The PDF needs the Pango library, which was not found. Install it with: {install_command()}\n"
            "Or leave the PDF out with --format html."
        ) from None
    return weasyprint


def _fetcher(weasyprint: ModuleType, fonts: Mapping[str, Path]) -> Any:
    """Gives the templates' fonts and what is embedded in the page: no other file, and no network."""

    class Fetcher(weasyprint.urls.URLFetcher):  # type: ignore[name-defined]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if url.startswith("font:"):
                return weasyprint.urls.URLFetcherResponse(url, fonts[url.removeprefix("font:")].read_bytes())
            return super().fetch(url, headers)

    return Fetcher(allowed_protocols={"data"})


@contextmanager
def _quiet() -> Iterator[None]:
    """Drops what the libraries log from this thread meanwhile. Levels and handlers stay as the user set them."""
    thread = threading.get_ident()

    def from_elsewhere(_: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(("weasyprint", "fontTools"))]
    for name in names:
        logging.getLogger(name).addFilter(from_elsewhere)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(from_elsewhere)
