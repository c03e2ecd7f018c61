"""Polars waits forever in a process forked after it was used, as `multiprocessing` forks its workers on Linux.

A call made in such a worker is therefore handed to a new interpreter. Import this before Polars.
"""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _was_forked() -> bool:
    """Linux flags a process that has forked and not started a program (PF_FORKNOEXEC)."""
    status = Path("/proc/self/stat")
    return status.exists() and bool(int(status.read_bytes().rpartition(b")")[2].split()[6]) & 0x40)


def _note_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules


_inherited_polars = "polars" in sys.modules and _was_forked()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def fork_safe(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*values: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if _inherited_polars:
            return hand_over(functools.partial(call, *values, **keywords))
        return function(*values, **keywords)

    return call


def hand_over(work: Callable[[], Result]) -> Result:
    """Does the work in a new interpreter."""
    from reporter._process.worker import Worker

    with Worker() as worker:
        return worker(work)
