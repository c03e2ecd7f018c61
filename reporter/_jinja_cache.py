"""Keeps compiled templates between commands. Compiling them takes longer than evaluating most tables."""

from contextlib import suppress
from functools import cache

import jinja2
from jinja2.bccache import Bucket

from reporter.version import VERSION


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        # A full disk costs time, never the report.
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def pin_folder() -> str | None:
    """Jinja's folder that only this user can open. It stays there if the process's temporary folder then moves."""
    with suppress(OSError, RuntimeError):
        return jinja2.FileSystemBytecodeCache().directory
    return None


def compiled_cache(kind: str) -> jinja2.BytecodeCache | None:
    """Environments with different options need different kinds."""
    folder = pin_folder()
    return _OptionalCache(folder, f"reporter-{VERSION}-{jinja2.__version__}-{kind}-%s") if folder else None
