"""A second interpreter, for work that may abort, hang or exhaust memory, or that a forked process cannot do.

Unlike multiprocessing, it does not import the caller's script again.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from logging.handlers import BufferingHandler
from math import inf
from queue import SimpleQueue
from threading import Thread, Timer
from time import monotonic
from typing import IO, TypeVar

from reporter.errors import InputError, ServiceError

Result = TypeVar("Result")


class Worker(ExitStack):
    """Starts when first needed, and again after it dies. Work that outlasts `time_limit` seconds is killed."""

    def __init__(self, time_limit: float | None = None) -> None:
        super().__init__()
        self.time_limit = time_limit
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, work: Callable[[], Result]) -> Result:
        import cloudpickle

        from reporter.metrics.catalogue.registry import CATALOGUE

        call = cloudpickle.dumps((work, {key: each for key, each in CATALOGUE.items() if each.layer == "custom"}))
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        timer, due = Timer(self.time_limit or 0, process.kill), monotonic() + (self.time_limit or inf)
        if self.time_limit:
            timer.start()
        try:
            _send(call, process.stdin)
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            if monotonic() >= due:
                raise InputError(
                    f"The report took over {self.time_limit:g} s. If that is as it should be, "
                    "raise --time-limit and add --rescan."
                ) from None
            raise ServiceError("The process that made the report died, perhaps for lack of memory.") from None
        finally:
            timer.cancel()
        result, error, messages = pickle.loads(answer)
        for name, level, message in messages:
            logging.getLogger(name).log(level, "%s", message)
        if error:
            raise error
        return result

    def _start(self) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-P", "-m", __name__]
        if self.time_limit:
            # A process that is killed removes no temporary files, so they lie in a folder of ours.
            folder = tempfile.TemporaryDirectory(prefix="reporter-", ignore_cleanup_errors=True)
            command.append(self.enter_context(folder))
        # Two processes cannot share the line of a progress bar.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TQDM_DISABLE": "1"}
        self.enter_context(suppress(BrokenPipeError))
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.enter_context(process)
        self.callback(process.kill)
        self.callback(setattr, self, "_process", None)
        return process


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(folder: str | None = None) -> None:
    # The parent decides when to stop.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    # What a model prints must not pass for an answer.
    answers, calls = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    os.dup2(2, 1)
    Thread(target=_receive, args=(os.fdopen(os.dup(0), "rb"), calls), daemon=True).start()

    from reporter._jinja_cache import pin_folder
    from reporter.metrics.catalogue.registry import CATALOGUE

    pin_folder()
    tempfile.tempdir = folder
    log, held = logging.getLogger("reporter"), BufferingHandler(1_000)
    log.setLevel(logging.INFO)
    log.addHandler(held)
    while call := calls.get():
        result, error = None, None
        try:
            work, added = pickle.loads(call)
            CATALOGUE.update(added)
            result = work()
        except Exception as raised:
            error = raised
        messages = [(each.name, each.levelno, each.getMessage()) for each in held.buffer]
        held.flush()
        _send(pickle.dumps((result, error, messages)), answers)


def _receive(pipe: IO[bytes], calls: SimpleQueue[bytes]) -> None:
    """In a thread, so that the process ends with its parent even in the middle of its work."""
    try:
        while True:
            calls.put(pickle.load(pipe))
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
