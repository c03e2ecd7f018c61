"""Keeps compiled templates between commands. Compiling them takes longer than evaluating most tables."""

from contextlib import suppress

import jinja2
from jinja2.bccache import Bucket

from reporter.version import VERSION


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        # A full disk costs time, never the report.
        with suppress(OSError):
            super().dump_bytecode(bucket)


def compiled_cache(kind: str) -> jinja2.BytecodeCache | None:
    """In Jinja's folder that only this user can open. Environments with different options need different kinds."""
    try:
        return _OptionalCache(pattern=f"reporter-{VERSION}-{jinja2.__version__}-{kind}-%s")
    except (OSError, RuntimeError):
        return None
