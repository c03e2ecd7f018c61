"""A progress bar for work that lasts, where standard error is a terminal.

A thread draws it, so that its clock also runs through one long call, such as a model's `predict`.
"""

import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import monotonic
from typing import Any, TypeVar

Item = TypeVar("Item")
# In seconds.
DELAY, _REFRESH = 2.0, 0.2
# In characters: the bar that a mark crosses again and again, where the end is not known.
_WIDTH, _MARK = 16, 3


class _Step:
    # Over the rows. How many it will take is not known.
    passes: float = 0
    done: int = 0
    # Nothing is being counted while this is 0.
    total: int = 0
    # What is being counted, if that is only a part of the step.
    part: str | None = None

    def __init__(self, label: str) -> None:
        self.label, self.start = label, monotonic()


# The main thread's steps, outermost first.
_steps: list[_Step] = []
_bar: Any = None


@contextmanager
def working(label: str) -> Iterator[None]:
    """A step of work, as a block or a decorator. Nothing within it may ask the user a question."""
    if not (_in_main_thread() and getattr(sys.stderr, "isatty", bool)()):
        yield
        return
    _steps.append(_Step(label))
    try:
        with _drawing() if len(_steps) == 1 else nullcontext():
            yield
    finally:
        _steps.pop()


def counted(items: Iterable[Item], total: int | None = None, part: str | None = None) -> Iterator[Item]:
    """The items that make up the current step, or a named `part` of it. Without a `total` they must have a length."""
    total = len(items) if total is None and isinstance(items, Collection) else total or 0
    if total < 2 or not _in_main_thread() or not _steps or _steps[-1].total:
        yield from items
        return
    step = _steps[-1]
    step.part, step.done, step.total = part, 0, total
    try:
        for item in items:
            yield item
            step.done += 1
    finally:
        step.total = 0


def one_pass(pieces: Collection[Item]) -> Iterator[Item]:
    """The pieces of a table, in one of a step's many passes, whose percentage would start again and again."""
    for piece in pieces:
        yield piece
        if _in_main_thread() and _steps:
            _steps[-1].passes += 1 / len(pieces)


def bar_aside() -> AbstractContextManager[None]:
    """For printing a line where the bar may be."""
    return bar.external_write_mode(sys.stderr) if (bar := _bar) is not None else nullcontext()


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _drawing() -> Iterator[None]:
    ended = threading.Event()
    thread = threading.Thread(target=_draw, args=(ended,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _draw(ended: threading.Event) -> None:
    global _bar
    if ended.wait(DELAY):
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True) as _bar:
        while not ended.is_set() and (steps := _steps[:]):
            # Among many runs, how many are done says more than how far one of them is.
            step = next((each for each in steps if each.total), steps[-1])
            total, seconds = step.total, monotonic() - step.start
            clock = tqdm.format_interval(seconds)
            if total:
                _bar.bar_format = f"{step.part or step.label} {{percentage:3.0f}}%|{{bar}}| {clock}"
            else:
                mark = " " * (int(seconds / _REFRESH) % (_WIDTH - _MARK + 1)) + "=" * _MARK
                passes = f", {step.passes:.1f} passes over the rows" if step.passes else ""
                _bar.bar_format = f"{step.label} |{mark:{_WIDTH}}| {clock}{passes}"
            _bar.n, _bar.total = min(step.done, total), total
            _bar.refresh()
            ended.wait(_REFRESH)
    _bar = None
