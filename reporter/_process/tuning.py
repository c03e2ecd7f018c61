"""Settings of the allocator, the garbage collector and BLAS. Each stays only while it saves what it says."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tuned_process(*, runs_a_model: bool) -> Iterator[None]:
    """For the command line alone, which owns its process, enters this before NumPy loads, and exits afterwards."""
    # Imports make many objects and little garbage: a plain report needs no collection.
    gc.set_threshold(300_000)
    if not runs_a_model:
        # Nothing here uses BLAS's threads, which spin while NumPy loads: about 0.06 s on two cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    yield
    # The interpreter then exits without a last collection: about 0.1 s.
    gc.freeze()


@contextmanager
def without_compilers() -> Iterator[None]:
    """For importing WeasyPrint, in a process of our own.

    It tries other systems' names for its libraries first, and on Linux ctypes runs gcc and ld for each: about 0.15 s.
    """
    path = os.environ.get("PATH", os.defpath)
    os.environ["PATH"] = os.devnull if sys.platform == "linux" else path
    try:
        yield
    finally:
        os.environ["PATH"] = path


def reuse_large_blocks() -> None:
    """Freeing one large block makes glibc reuse memory for a batch's arrays, instead of mapping new pages for each.

    This halves the page faults of a few million rows. `mallopt` would switch off glibc's own tuning for good, in what
    may be the user's process.
    """
    import numpy as np

    np.empty(4_000_000)
