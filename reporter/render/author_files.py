"""Reads the author's Markdown files and their images, for the record."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from reporter.config import Config
from reporter.errors import InputError
from reporter.record.document import IMAGE_BYTES, SECTION_BYTES, AuthorSection
from reporter.render.images import data_uri
from reporter.render.settings import section_files

_MOST_FILES = 10
_MOST_IMAGES = 20
_ALL_IMAGE_BYTES = 5_000_000
# Of all the files. Typesetting takes a millisecond for each cell.
_MOST_CELLS = 5000
_MOST_COLUMNS = 12
# From an artifact's path and the most bytes it may have, to its content, or None if there is no such file.
ArtifactReader = Callable[[str, int], bytes | None]


def read_sections(config: Config, artifact: ArtifactReader | None, *, comparing: bool = False) -> list[AuthorSection]:
    """A comparison has no one run, so there an image that is not beside its file is left out."""
    if not (names := section_files(config)):
        return []
    from reporter.render.author_sections import parsed

    if len(names) > _MOST_FILES:
        raise InputError(f"{config.path}, [document]: there are over {_MOST_FILES} sections. Join some of the files.")
    sections, sizes, cells = [], [], 0
    for name in names:
        if (content := _read(config, path := config.folder / name, SECTION_BYTES)) is None:
            raise InputError(f"{config.path}, [document]: there is no file {path}. Check `sections`.")
        try:
            section = AuthorSection(name=path.name, markdown=content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as Markdown, in UTF-8.") from None
        for node in parsed(section.markdown).walk():
            cells += node.type == "td"
            if cells > _MOST_CELLS or (node.type == "tr" and len(node.children) > _MOST_COLUMNS):
                raise InputError(
                    f"{path}: a table may have {_MOST_COLUMNS} columns, and all of them {_MOST_CELLS:,} cells. "
                    "Split or shorten it."
                )
            if node.type == "image":
                address = str(node.attrs["src"])
                if image := _image(config, path, unquote(address), artifact, comparing):
                    section.images[address] = image
                    sizes.append(len(image) * 3 // 4)
                if len(sizes) > _MOST_IMAGES or sum(sizes) > _ALL_IMAGE_BYTES:
                    raise InputError(
                        f"{path}: the sections may show {_MOST_IMAGES} images, of {_ALL_IMAGE_BYTES:,} bytes in all. "
                        "Use fewer or smaller ones."
                    )
        sections.append(section)
    return sections


def _image(config: Config, file: Path, address: str, artifact: ArtifactReader | None, optional: bool) -> str | None:
    what, path = f"{file}: the image {address!r:.100}", PurePosixPath(address)
    if not address or not address.isprintable() or path.is_absolute() or set(address) & set(":\\"):
        raise InputError(f"{what} is not a relative path. Put it beside the file, or among the run's artifacts.")
    content = _read(config, file.parent / path, IMAGE_BYTES)
    if content is None and artifact and ".." not in path.parts:
        content = artifact(str(path), IMAGE_BYTES)
    if content is None and not optional:
        places = "neither beside the file nor among the run's artifacts" if artifact else "not beside the file"
        raise InputError(f"{what} is {places}. Check its path.")
    return None if content is None else data_uri(content, address, what, inert=True)


def _read(config: Config, path: Path, most: int) -> bytes | None:
    """None if there is no such file. Links are followed, but not out of the settings' folder."""
    try:
        if not path.resolve().is_relative_to(config.folder.resolve()):
            raise InputError(f"{path} lies outside the folder of {config.path}. Move it into that folder.")
        if not path.is_file():
            return None
        if (size := path.stat().st_size) > most:
            raise InputError(f"{path} has {size:,} bytes, over {most:,}. Make it smaller.")
        return path.read_bytes()
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path.") from None
