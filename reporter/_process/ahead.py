"""A second process that loads the slow libraries while the first reads and evaluates, and then makes the documents.

With a second core, it shortens a command by about a third, for a little more processor time.
"""

import gc
import io
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reporter.errors import ReporterError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Files = Iterator[tuple[str, bytes]]
Preparation = Callable[[], Iterator[object]]
_waiting: list["Connection"] = []


@contextmanager
def rendering_ahead(prepare: Preparation) -> Iterator[None]:
    """For the command line, which owns its process and enters this before any thread has started.

    The second process takes the steps of `prepare` for as long as it has nothing else to do.
    """
    import multiprocessing

    if multiprocessing.get_start_method() == "fork":
        # Both processes need these, so they are loaded once.
        for module in ("reporter.metrics.tasks", "reporter.i18n.phrases"):
            import_module(module)
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory(prefix="reporter-", ignore_cleanup_errors=True) as folder:
        process = multiprocessing.Process(target=_serve, args=(theirs, ours, prepare, folder), daemon=True)
        # Where no process can be started, the closed pipe sends the work back here.
        with theirs, suppress(OSError):
            process.start()
        _waiting.append(ours)
        try:
            yield
        finally:
            _waiting.pop().close()
            if process.pid:
                process.kill()
                process.join()


def wherever_ready(make: Callable[[], Files]) -> Files:
    """In the second process if there is one. Should that break, making the files here shows why."""
    answer = None
    if _waiting:
        with suppress(EOFError, OSError):
            _waiting[0].send(make)
            answer = _waiting[0].recv()
    if answer is None:
        yield from make()
        return
    files, error = answer
    yield from files
    if error:
        raise error


def _serve(connection: "Connection", other_end: "Connection", prepare: Preparation, folder: str) -> None:
    from reporter._jinja_cache import pin_folder

    other_end.close()
    # It makes a few documents, and ends.
    gc.disable()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Without Pango, WeasyPrint prints advice of its own.
    with suppress(Exception), redirect_stdout(io.StringIO()):
        # This process is killed when the command ends, so the first removes its temporary files.
        pin_folder()
        tempfile.tempdir = folder
        # What fails here fails again, with its message, when the documents are made.
        with suppress(Exception):
            for _ in prepare():
                if connection.poll():
                    break
        while True:
            connection.send(_answer(connection.recv()))


def _answer(make: Callable[[], Files]) -> tuple[list[Any], ReporterError | None]:
    files: list[Any] = []
    try:
        files.extend(make())
    except ReporterError as error:
        return files, error
    return files, None
