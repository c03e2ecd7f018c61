"""Reads [document] in reporter.toml."""

import base64
import hashlib
import mimetypes
from pathlib import Path

import msgspec

from reporter.config import Config
from reporter.errors import InputError
from reporter.record.document import LOGO_BYTES, Described, Document


class DocumentSettings(Described, kw_only=True, forbid_unknown_fields=True):
    # Both relative to the settings file.
    logo: str | None = None
    templates: str | None = None


def read_document(config: Config) -> Document:
    settings = _settings(config)
    folder = template_folder(config)
    described = {name: getattr(settings, name) for name in Described.__struct_fields__}
    logo = _logo(config.folder / settings.logo) if settings.logo else None
    return Document(**described, logo=logo, templates_digest=_digest(folder) if folder else None)


def template_folder(config: Config | None) -> Path | None:
    """The user's folder, laid out like templates/, whose files override the built-in ones."""
    if config is None or not (name := _settings(config).templates):
        return None
    if not (folder := config.folder / name).is_dir():
        raise InputError(f"{config.path}, [document]: there is no template folder {folder}. Check the path.")
    return folder


def _settings(config: Config) -> DocumentSettings:
    given = config.sections.get("document")
    if isinstance(given, dict):
        given = {key.replace("-", "_"): _as_text(value) for key, value in given.items()}
        if isinstance(paper := given.get("paper"), str):
            given["paper"] = paper.capitalize()
        config = msgspec.structs.replace(config, sections={"document": given})
    return config.section("document", DocumentSettings, {})


def _as_text(value: object) -> object:
    """People write `risk_tier = 2`, and limitations as a list."""
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return str(value) if type(value) is int else value


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for pattern in ("layout/*.html", "style/*.css", "fonts/*.ttf", "text/*/*.toml"):
        for path in sorted(folder.glob(pattern)):
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _logo(path: Path) -> str:
    kind = mimetypes.guess_type(path)[0]
    if kind not in ("image/png", "image/jpeg", "image/svg+xml"):
        raise InputError(f"The logo {path} is not a PNG, JPEG or SVG file. Save it as one of those.")
    try:
        if not 0 < (size := path.stat().st_size) <= LOGO_BYTES:
            raise InputError(
                f"The logo {path} has {size:,} bytes; it may have 1 to {LOGO_BYTES:,}. Save it about 600 pixels wide."
            )
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except OSError as error:
        raise InputError(f"Cannot read the logo {path}: {error.strerror}. Check the path.") from None
