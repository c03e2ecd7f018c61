"""Chunks in memory up to a budget, and the rest in temporary files."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from reporter.data.engine.table import pick

# Text takes several times the room of a number.
_TEXT_CELLS = 3


class Store:
    def __init__(self, chunks: Iterable[pl.DataFrame], budget: int) -> None:
        self.held: list[pl.DataFrame] = []
        self.files: list[Path] = []
        heights, cells = [0], 0
        for chunk in chunks:
            if self.held and chunk.columns != self.held[0].columns:
                raise ValueError("its parts have different columns")
            if cells > budget:
                self._spill(chunk)
            else:
                self.held.append(chunk)
            heights.append(chunk.height)
            cells += chunk.height * sum(_TEXT_CELLS if kind == pl.String else 1 for kind in chunk.dtypes)
        self.starts = np.cumsum(heights)

    def _spill(self, chunk: pl.DataFrame) -> None:
        if not self.files:
            self.folder = Path(tempfile.mkdtemp(prefix="reporter-"))
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.files.append(self.folder / f"{len(self.files)}.arrow")
        chunk.write_ipc(self.files[-1], compression="uncompressed")

    def read(self, columns: Sequence[str], start: int, stop: int) -> pl.DataFrame:
        first = min(int(np.searchsorted(self.starts, start, "right")), len(self.starts) - 1) - 1
        end = max(int(np.searchsorted(self.starts, stop)), first + 1)
        chunks = pl.concat(self._chunk(at, columns) for at in range(first, end))
        return chunks.slice(start - int(self.starts[first]), stop - start)

    def _chunk(self, at: int, columns: Sequence[str]) -> pl.DataFrame:
        if at < len(self.held):
            return pick(self.held[at], columns)
        return pl.scan_ipc(self.files[at - len(self.held)], glob=False).select(pl.selectors.by_name(columns)).collect()
