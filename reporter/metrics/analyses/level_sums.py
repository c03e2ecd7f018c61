"""Adds up a forecast's rows for each group of series, time and origin, a bounded number of sums at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b

import numpy as np
from msgspec import Struct

from reporter.dataset import KEY_SEPARATOR, Array, Batch, Dataset, Floats, Prediction
from reporter.metrics.core.blocks import scramble
from reporter.metrics.core.merge import Tally
from reporter.metrics.estimation.request import scan

# With more numbers than this to hold, the times take turns.
MOST_VALUES = 12_000_000
_TOTALS = {"total", "totals", "subtotal", "grand total", "all", "overall", "aggregated", "tổng", "tổng cộng", "tất cả"}
# A level, as the places of the key's columns that it keeps.
Kept = tuple[int, ...]


class Summed(Batch, frozen=True):
    """A row for each sum. `cluster` has its group."""

    # How many rows it holds; and by model, the sum of their absolute errors and that of their squared errors.
    members: Floats | None = None
    parts: list[tuple[Floats, Floats]] = []


class Census(Struct):
    # By level: the number of series in each group.
    groups: dict[Kept, Tally]
    # The distinct pairs of time and origin.
    moments: Tally
    # The actuals' size; and for each column of the key, that in the series which it calls a total.
    size: float
    called_total: Floats


class _Cells(Struct):
    """Sums by code. Batches wait until they outnumber those already joined, which keeps the work linear."""

    # Each holds the codes, then their group and time, then a row of sums for each quantity.
    parts: list[tuple[Array, Array, Floats, Floats]]

    @classmethod
    def of(cls, codes: Array, group: Array, time: Floats, values: Sequence[Floats] | Floats) -> "_Cells":
        distinct, place = np.unique(codes, return_inverse=True)
        one = np.empty(len(distinct), np.intp)
        one[place] = np.arange(len(place))
        return cls([(distinct, group[one], time[one], np.array([np.bincount(place, each) for each in values]))])

    def __add__(self, other: "_Cells") -> "_Cells":
        both = _Cells(self.parts + other.parts)
        return both.joined() if sum(len(part[0]) for part in both.parts) > 2 * len(both.parts[0][0]) else both

    def joined(self) -> "_Cells":
        return _Cells.of(*(np.concatenate(each, axis=-1) for each in zip(*self.parts, strict=True)))


def take_census(dataset: Dataset, levels: Sequence[Kept]) -> Census:
    def count(batch: Batch) -> Census:
        groups = {level: Tally.of(codes, None) for level, codes in _groups(batch, levels).items()}
        sizes = np.bincount(np.asarray(batch.series), np.abs(batch.actual), len(batch.series_keys))
        called_total = []
        for names in _key_columns(batch):
            totals = {name for name in set(names) if name.casefold().strip(" <>()[]_") in _TOTALS}
            called_total.append(sizes[[name in totals for name in names]].sum() if totals else 0.0)
        return Census(groups, Tally.of(_moments(batch), None), float(sizes.sum()), np.array(called_total))

    census: Census = scan(dataset, count)
    return census


def count_turns(dataset: Dataset, census: Census, levels: Sequence[Kept]) -> int:
    cells = sum(
        min(len(census.groups[each].codes) * len(census.moments.codes), dataset.reading.rows) for each in levels
    )
    return -(-cells * (6 + 3 * len(dataset.models)) // MOST_VALUES)


def summed(dataset: Dataset, levels: Sequence[Kept], turn: int, turns: int) -> Iterator[tuple[Kept, Summed]]:
    """One pass, for this turn's share of the times. A weight multiplies its row, as repeating the row would."""
    found: dict[Kept, _Cells] = scan(dataset, partial(_add_up, levels, turn, turns))
    for level in list(found):
        ((_, group, time, (members, actual, benchmark, *outputs)),) = found.pop(level).joined().parts
        yield level, Summed(
            row=np.arange(1, len(actual) + 1),
            actual=actual,
            predictions=[Prediction(each) for each in outputs[::3]],
            cluster=group,
            benchmark=benchmark,
            time=time,
            members=members,
            parts=list(zip(outputs[1::3], outputs[2::3], strict=True)),
        )  # fmt: skip


def _add_up(levels: Sequence[Kept], turn: int, turns: int, batch: Batch) -> dict[Kept, _Cells]:
    assert batch.time is not None and batch.series is not None
    moments = _moments(batch)
    chosen = np.flatnonzero(moments % np.uint64(turns) == turn)
    if not len(chosen):
        return {}
    weight = 1 if batch.weight is None else batch.weight[chosen]
    actual = batch.actual[chosen] * weight
    benchmark = np.full(len(chosen), np.nan) if batch.benchmark is None else batch.benchmark[chosen] * weight
    values = [np.ones(len(chosen)), actual, benchmark]
    for prediction in batch.predictions:
        predicted = np.asarray(prediction.predicted)[chosen] * weight
        values += [predicted, np.abs(predicted - actual), np.square(predicted - actual)]
    moments, time, series = moments[chosen], batch.time[chosen], batch.series[chosen]
    return {
        level: _Cells.of(scramble(codes[series] ^ moments), codes[series], time, values)
        for level, codes in _groups(batch, levels).items()
    }


def _moments(batch: Batch) -> Array:
    """A code for each row's time and origin. Without cutoffs, the rows of a time share their origin."""
    codes = np.zeros(len(batch.row), np.uint64)
    for times in (batch.time, batch.cutoff):
        if times is not None:
            codes = scramble(codes ^ (times + 0.0).view(np.uint64))
    return codes


def _key_columns(batch: Batch) -> Iterator[tuple[str, ...]]:
    return zip(*(key.split(KEY_SEPARATOR) for key in batch.series_keys), strict=True)


def _groups(batch: Batch, levels: Sequence[Kept]) -> dict[Kept, Array]:
    """By level, a code for the group of each of the batch's series, which is the same in every batch."""
    columns = []
    for names in _key_columns(batch):
        known = {name: int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) for name in set(names)}
        columns.append(np.fromiter(map(known.__getitem__, names), np.uint64))
    groups = {}
    for level in levels:
        codes = scramble(np.zeros_like(columns[0]))
        for place in level:
            codes = scramble(codes ^ columns[place])
        groups[level] = codes
    return groups
