"""--markdown: writes in place, so that the target may be a link, a pipe, a standard stream or a CI service's file."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from reporter.errors import InputError, ServiceError


def standard_stream(path: Path) -> TextIO | None:
    """The stream that the path names. Opening it anew would empty a file that it is redirected to."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            if str(path) == "-" or os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def write_markdown(path: Path, text: str) -> None:
    from reporter.data.io.files import TABLE_SUFFIXES

    # Taken for a switch, the flag swallows the source after it.
    if path.name.lower().endswith(TABLE_SUFFIXES) and path.is_file():
        raise InputError(f"The summary would replace the table {path}. Give --markdown another file.")
    try:
        if stream := standard_stream(path):
            stream.flush()
            stream.buffer.write(text.encode())
            stream.flush()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if _is_shared(path) else "wb") as file:
            # Without a blank line, the summary would continue a table or a list before it.
            file.write((b"\n\n" if file.seekable() and file.tell() else b"") + text.encode())
    except OSError as error:
        is_mistake = isinstance(error, FileExistsError | IsADirectoryError | NotADirectoryError)
        raise (InputError if is_mistake else ServiceError)(
            f"Cannot write the summary to {path}: {error.strerror}. Give --markdown another file."
        ) from None


def _is_shared(path: Path) -> bool:
    """All commands of a GitHub step add to one summary, and a descriptor's file is the shell's to empty."""
    step_summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return path.parent == Path("/dev/fd") or bool(step_summary and path.resolve() == Path(step_summary).resolve())
