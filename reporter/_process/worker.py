"""A process for work that may abort or exhaust memory, so that the process which asked for it lives on."""

import logging
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from logging.handlers import BufferingHandler
from threading import Thread
from typing import Any, TypeVar

from reporter._jinja_cache import pin_folder
from reporter.errors import ServiceError

Result = TypeVar("Result")


class Worker(ExitStack):
    """Starts when first needed, and again after it dies. For the command line, whose main module is safe to import."""

    _pool: ProcessPoolExecutor | None = None

    def __call__(self, work: Callable[[], Result]) -> Result:
        if self._pool is None:
            # Its temporary files lie in a folder of ours, since a process that dies removes none.
            folder = self.enter_context(tempfile.TemporaryDirectory(prefix="reporter-", ignore_cleanup_errors=True))
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (folder,))
            self._pool = self.enter_context(pool)
        try:
            result, messages = self._pool.submit(_with_messages, work).result()
        except BrokenProcessPool:
            self._pool = None
            self.close()
            raise ServiceError("The process that made the report died, perhaps for lack of memory.") from None
        for name, level, message in messages:
            logging.getLogger(name).log(level, "%s", message)
        return result


def _start(folder: str) -> None:
    pin_folder()
    tempfile.tempdir = folder
    # The parent decides when to stop, and this process ends with it.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _with_messages(work: Callable[[], Result]) -> tuple[Result, list[tuple[Any, ...]]]:
    log, held = logging.getLogger("reporter"), BufferingHandler(1_000)
    log.setLevel(logging.INFO)
    log.addHandler(held)
    try:
        return work(), [(each.name, each.levelno, each.getMessage()) for each in held.buffer]
    finally:
        log.removeHandler(held)
