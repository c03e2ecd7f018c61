"""Whatever a table holds, it gives batches that keep their promises, or a message."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from reporter.errors import InputError
from reporter.workflows.describe import describe

NAN, INF = float("nan"), float("inf")
POOLS = [
    pl.Series([0, 1]),
    pl.Series([0, 1, 2, None], dtype=pl.UInt8),
    pl.Series(range(200)),
    pl.Series(np.linspace(0, 1, 99)),
    pl.Series(np.linspace(-5, 5, 99), dtype=pl.Float32),
    pl.Series([0.5, 1e300, NAN, INF, None]),
    pl.Series([NAN]),
    pl.Series([True, False, None]),
    pl.Series(["yes", "no", "NA", ""]),
    pl.Series(["cat", "dog", "fox"], dtype=pl.Categorical),
    pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])),
    pl.Series(["1,5", "2", "-", " "]),
    pl.Series(["train", "test", "val", None]),
    pl.Series(["2024-01-05", "2024-02-13 10:00", "13/02/2024", None]),
    pl.Series([date(2024, 1, 1) + timedelta(days) for days in range(300)]),
    pl.Series([datetime(2024, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC), None]),
    pl.Series([timedelta(1), timedelta(2)]),
    pl.Series([time(1), time(2)]),
    pl.Series([Decimal("1.5"), Decimal("2.0")]),
    pl.Series([None]),
    pl.Series([None], dtype=pl.String),
    pl.Series([[0.2, 0.8], [0.6, 0.4], None]),
    pl.Series([[1], [0]]),
    pl.Series([{"a": 1}, {"a": 2}]),
    pl.Series([b"\xff", b"b"]),
]
OTHERS = ["probability", "score", "prob_1", "ds", "date", "unique_id", "cutoff", "id", "split", "fold", "x", "^x.*$"]
OPTIONS = [
    *({}, {}, {"task": "forecast"}, {"task": "regression"}, {"task": "binary"}, {"task": "multiclass"}, {"season": 2}),
    *({"positive": "1"}, {"threshold": 0.5}),
    *({role: "z"} for role in ("weight", "slice", "series", "time", "fold", "split", "id", "score", "benchmark")),
]
# The first few pools make a table that can be read, so that the other columns are reached.
CORE = st.sampled_from([(0, 0), (1, 1), (0, 3), (4, 3), (2, 4), (9, 9), (8, 8)]) | st.tuples(
    *[st.integers(0, len(POOLS) - 1)] * 2
)


@settings(max_examples=250)
@given(
    core=CORE,
    others=st.fixed_dictionaries({"z": st.sampled_from(range(len(POOLS)))}).flatmap(
        lambda z: st.dictionaries(st.sampled_from(OTHERS), st.sampled_from(range(len(POOLS))), max_size=3).map(z.__or__)
    ),
    rows=st.sampled_from([1, 3, 70]),
    options=st.sampled_from(OPTIONS),
    second=st.sampled_from([None, None, None, "history", "actuals", "champion"]),
)
def test_any_table_is_read_or_refused(read, core, others, rows, options, second):
    random, pools = np.random.default_rng(0), {"y_true": core[0], "y_pred": core[1], **others}
    frame = pl.DataFrame(
        {name: POOLS[at].gather(random.integers(len(POOLS[at]), size=rows)) for name, at in pools.items()}
    )
    tables = [frame] * (2 if second == "champion" else 1)
    try:
        found = read(*tables, **options, **({second: frame} if second in ("history", "actuals") else {}))
    except InputError as error:
        assert "⟦" not in str(error)
        return
    reading = found.reading
    assert (
        len(set(found.row)) == reading.rows == rows - reading.rows_left_out - reading.training_rows
        or "split" in reading.columns
    )
    for values in (found.actual, found.predicted, found.score, found.proba, found.weight, found.time):
        assert values is None or np.isfinite(values).all()
    assert all(len(found.groups(name)) == reading.rows for name in found.groupings)
    assert reading.task in describe(found.dataset)
