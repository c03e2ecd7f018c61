"""Reads [document] in reporter.toml."""

import hashlib
import re
from pathlib import Path

import msgspec

from reporter.config import Config, template_folder
from reporter.errors import InputError
from reporter.record.document import ACCENT, LOGO_BYTES, Described, Document
from reporter.render.images import data_uri
from reporter.signoff.policy import read_roles


class DocumentSettings(Described, kw_only=True, forbid_unknown_fields=True):
    # All relative to the settings file.
    sections: list[str] = []
    logo: str | None = None
    templates: str | None = None


def read_document(config: Config) -> Document:
    settings = _settings(config)
    folder = template_folder(config)
    described = {name: getattr(settings, name) for name in Described.__struct_fields__}
    logo = _logo(config.folder / settings.logo) if settings.logo else None
    return Document(
        **described, logo=logo, roles=read_roles(config), templates_digest=_digest(folder) if folder else None
    )


def section_files(config: Config) -> list[str]:
    return _settings(config).sections


def _settings(config: Config) -> DocumentSettings:
    given = config.sections.get("document")
    if isinstance(given, dict):
        given = {
            key.replace("-", "_"): value if key in ("case", "sections") else _as_text(value)
            for key, value in given.items()
        }
        if isinstance(noun := given.get("case"), str):  # in a language without plurals
            given["case"] = [noun, noun]
        if isinstance(file := given.get("sections"), str):
            given["sections"] = [file]
        if isinstance(paper := given.get("paper"), str):
            given["paper"] = paper.capitalize()
        if not re.match(ACCENT, str(given.get("accent", "#000"))):
            raise InputError(f'{config.path}, [document]: the accent is not a colour. Give one such as "#1d4e79".')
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
    try:
        if (size := path.stat().st_size) > LOGO_BYTES:
            raise InputError(f"The logo {path} has {size:,} bytes, over {LOGO_BYTES:,}. Save it about 600 pixels wide.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the logo {path}: {error.strerror}. Check the path.") from None
    return data_uri(content, path.name, f"The logo {path}")
