"""A model's manifest: the SHA-256 of each of its files, by path."""

import hashlib
import marshal
import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from reporter.progress import counted, working

MANIFEST_FILE = "model.sha256"
# No part of a model: MLflow 2's note of a download, and our own files where the model is the whole of a run.
NOT_THE_MODELS = re.compile(
    r"registered_model_meta|reporter/(scored|predictions)-[0-9a-f]{16}\.parquet|reports/[0-9a-f]{16}(-\w+)?/"
    r"(report\.(json|html|pdf)|signoffs/([0-9a-f]{64}\.json(\.sig)?|certificate\.pdf|model\.sha256))"
)
_BYTECODE = re.compile(rf"(.*/|)__pycache__/([^/]+)\.{sys.implementation.cache_tag}\.pyc")
_BYTECODE_HEADER = 16
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})


@working("Hashing the model")
def hash_files(top: Path) -> dict[str, str]:
    """The manifest of a folder or a single file. Links are followed, as loading the model would."""
    paths = _walk(top) if top.is_dir() else [top]
    base = top if top.is_dir() else top.parent
    named = {os.fsencode(path.relative_to(base).as_posix()).decode(errors="backslashreplace"): path for path in paths}
    return {
        name: _hash_file(path)
        for name, path in counted(sorted(named.items()))
        if not NOT_THE_MODELS.fullmatch(name) and not _is_compiled_from(path, named.get(source_of(name)))
    }


def source_of(name: str) -> str:
    """The file from which this Python would compile the one named. Empty if there is none."""
    return f"{found[1]}{found[2]}.py" if (found := _BYTECODE.fullmatch(name)) else ""


def _is_compiled_from(path: Path, source: Path | None) -> bool:
    """Loading a model leaves bytecode, which Python runs in the source's place. Neither is run to compare them."""
    if source is None or not (source.is_file() and path.is_file()):
        return False
    content = path.read_bytes()
    try:
        found = marshal.loads(content[_BYTECODE_HEADER:]) if content.startswith(MAGIC_NUMBER) else None
        wanted = found and compile(source.read_bytes(), found.co_filename, "exec", dont_inherit=True, optimize=0)
        # Format 2 has every field, and no references that depend on what else is in memory.
        return bool(found) and marshal.dumps(found, 2) == marshal.dumps(wanted, 2)
    except Exception:  # a damaged file can raise anything
        return False


def _hash_file(path: Path) -> str:
    if not path.is_file():  # reading a pipe would never end
        raise OSError(f"{path} is not an ordinary file")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        yield from _walk(path) if path.is_dir() else [path]


def checksums(manifest: Mapping[str, str]) -> bytes:
    """As `sha256sum` writes and reads it."""
    lines = []
    for name, digest in sorted(manifest.items()):
        escaped = name.translate(_ESCAPES)
        lines.append(("" if escaped == name else "\\") + f"{digest}  {escaped}\n")
    return "".join(lines).encode()


def manifest_digest(manifest: Mapping[str, str]) -> str:
    return hashlib.sha256(checksums(manifest)).hexdigest()


def differences(before: Mapping[str, str], after: Mapping[str, str], gone: str = "removed") -> list[str]:
    """A phrase for each file that differs."""
    return [
        f"{name} was {'added' if name not in before else 'changed' if name in after else gone}"
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]
