"""Reads reporter.toml."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli

from reporter.errors import InputError, suggest
from reporter.options import OPTIONS, TABLES, Options

Section = TypeVar("Section")
SECTIONS = ("document", "rules", "gate", "signoff")


class Config(msgspec.Struct, frozen=True):
    """The file's options, and its sections, which the parts that own them read with `section`."""

    path: Path | None = None
    options: Options = msgspec.field(default_factory=Options)
    sections: dict[str, Any] = {}

    @property
    def folder(self) -> Path:
        """What paths in the file are relative to."""
        return self.path.parent if self.path else Path()

    def section(self, name: str, kind: type[Section], absent: Any) -> Section:
        """A section as `kind`, whose structs should forbid unknown fields so that a misspelt key is an error."""
        try:
            return msgspec.convert(self.sections.get(name, absent), kind)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.path}, [{name}]: {explain_mismatch(error, kind)}") from None


class _Templates(msgspec.Struct):
    """The one key of [document] that parts other than the renderer read."""

    templates: str | None = None


def template_folder(config: Config | None) -> Path | None:
    """The user's folder, laid out like templates/, whose files override the built-in ones."""
    if config is None or not (name := config.section("document", _Templates, {}).templates):
        return None
    if not (folder := config.folder / name).is_dir():
        raise InputError(f"{config.path}, [document]: there is no template folder {folder}. Check the path.")
    return folder


def explain_mismatch(error: msgspec.ValidationError, kind: Any) -> str:
    """msgspec's message, with the nearest known key where one is misspelt."""
    unknown = re.search(r"unknown field `(.*?)`", str(error))
    structs = msgspec.json.schema_components([kind])[1].values()
    keys = [key for struct in structs for key in struct.get("properties", ())]
    return f"{error}.{suggest(unknown[1], keys) if unknown else ''}"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct the file.") from None


def load_config(named: str | None) -> Config:
    path = Path(named or "reporter.toml")
    if named is None and not path.exists():
        return Config()
    content = {key.replace("-", "_"): value for key, value in read_toml(path).items()}
    known = (*SECTIONS, *OPTIONS)
    for key in content.keys() - set(known):
        raise InputError(f"{path} has the unknown key '{key}'.{suggest(key, known)}")
    sections = {name: content.pop(name) for name in SECTIONS if name in content}
    for name in TABLES:
        if isinstance(content.get(name), str) and (beside := path.parent / content[name]).exists():
            content[name] = beside
    try:
        return Config(path, Options.of(content), sections)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
