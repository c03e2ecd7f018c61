"""What the command line prints is safe for any terminal."""

import logging
import sys

from reporter.i18n.text import NEAREST_LETTERS, strip_controls
from reporter.progress import bar_aside


class ConsoleHandler(logging.StreamHandler):
    def format(self, record: logging.LogRecord) -> str:
        # Messages name runs and files, in which anyone may have put escape codes.
        return strip_controls(super().format(record))

    def emit(self, record: logging.LogRecord) -> None:
        with bar_aside():
            super().emit(record)


def tolerate_any_encoding() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors=NEAREST_LETTERS)
