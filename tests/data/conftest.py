import operator
from pathlib import Path

import numpy as np
import pytest

from reporter.cli.choices import as_flags
from reporter.data.build.open import open_dataset
from reporter.data.engine import local, table
from reporter.errors import ChoiceError, InputError
from reporter.options import Options
from reporter.source import Source, local_source


class Read:
    """A dataset with its batches put together, in the order of the source's rows."""

    def __init__(self, *tables, comparing=False, history=None, actuals=None, **options):
        def source(each):
            return each if each is None or isinstance(each, Source) else local_source(each)

        more = {"history": source(history), "actuals": source(actuals)}
        self.dataset = open_dataset(list(map(source, tables)), Options.of(options), comparing=comparing, **more)
        self.reading, self.models = self.dataset.reading, self.dataset.models
        self.groupings = {each.column: each for each in self.dataset.groupings}
        self.batches = self.dataset.map_reduce(lambda batch: [batch], operator.add, list(self.groupings))
        self.order = np.argsort(np.concatenate([batch.row for batch in self.batches]))

    def gather(self, get):
        parts = [get(batch) for batch in self.batches]
        return None if parts[0] is None else np.concatenate(parts, axis=-1)[..., self.order].tolist()

    def __getattr__(self, name):
        if name in ("predicted", "score", "proba"):
            return self.of(-1, name)
        return self.gather(lambda batch: getattr(batch, name))

    def of(self, model, name="predicted"):
        return self.gather(lambda batch: getattr(batch.predictions[model], name))

    def named(self, name):
        return [self.reading.labels[code] for code in getattr(self, name)]

    def groups(self, column):
        return [self.groupings[column].labels[code] for code in self.gather(lambda batch: batch.groups[column])]


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture(scope="session")
def refusal():
    def message(*tables, **options):
        with pytest.raises(InputError) as caught:
            Read(*tables, **options)
        return caught.value.explain(as_flags) + "\n" if isinstance(caught.value, ChoiceError) else str(caught.value)

    return message


@pytest.fixture
def write(tmp_path):
    def written(content, name="t.csv") -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return written


@pytest.fixture
def little_memory(monkeypatch):
    """Call it to make small tables take the ways of huge ones."""

    def shrink():
        monkeypatch.setattr(table, "CHUNK_ROWS", 64)
        monkeypatch.setattr(local, "MEMORY_CELLS", 500)

    return shrink
