"""Pauses the garbage collector, which the layers that read and render both need."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_later() -> Iterator[None]:
    """For work that makes many objects and keeps them to its end: parsing JSON, and a PDF's layout.

    Collecting meanwhile takes longer than the parsing. It also ages a layout's cycles, so 7 MB a report would pile up.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
