"""Finds the columns that divide a table into series, where their names do not say so."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from reporter.data import column_names as names
from reporter.data.engine.table import ROW, distinct_names
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.schema.draft import Draft
from reporter.errors import Choice, ChoiceError

_MOST_TRIED = 8
_WIDEST_KEY = 4
_FEWEST_TIMES = 4


def detect_series(draft: Draft) -> None:
    """Where times repeat, the fewest columns that set their rows apart and leave the panel at least half full."""
    if draft.options.series is not None or "time" not in draft.columns:
        return
    sample, time = draft.sample, draft.columns["time"]
    known = distinct_names([draft.columns.get("series")])
    keys = distinct_names([time, *known, draft.columns.get("cutoff"), draft.columns.get("fold")])
    times = sample[time].n_unique()
    if not _FEWEST_TIMES <= times <= 0.75 * sample.height or not sample.select(keys).is_duplicated().any():
        return
    most = 2 * draft.opened.table.height / times
    candidates = [name for name in _key_columns(draft) if sample[name].n_unique() <= most][:_MOST_TRIED]
    hashes = sample.select(pl.col(name).hash() for name in (*keys, *candidates))

    def count(columns: Sequence[str]) -> int:
        return hashes.select(columns).hash_rows().n_unique()

    for width in range(1, _WIDEST_KEY + 1):
        for columns in combinations(candidates, width):
            if count([*known, *columns]) <= most and count([*keys, *columns]) == sample.height:
                draft.set_series([*known, *columns])
                return


def refuse_repeated_times(draft: Draft) -> None:
    """Offers the columns that would set a forecast's rows apart. True duplicates are refused later, by their rows."""
    if "time" not in draft.columns or "split" in draft.columns:
        return
    keys = distinct_names([draft.columns["time"], draft.columns.get("series"), draft.columns.get("cutoff")])
    sample = draft.sample.drop_nulls(keys)
    if any(sample[name].dtype.is_nested() for name in keys) or sample.n_unique(keys) == sample.height:
        return
    dates = [name for name in draft.free()[:200] if "cutoff" not in draft.columns and holds_dates(sample[name])]
    others = [
        name for name in _key_columns(draft) if name not in dates and sample[name].n_unique() <= sample.height / 3
    ]
    known = draft.series_columns or distinct_names([draft.columns.get("series")])
    choices: list[Choice] = [
        {"cutoff": name} if name in dates else {"series": (*known, name) if known else name}
        for name in (*dates, *others[:_MOST_TRIED])
        if sample.n_unique([*keys, name]) == sample.height
    ]
    if choices:
        raise ChoiceError(f"Rows of {draft.name} have the same time, and another column tells them apart.", choices)


def refuse_unnamed_series(draft: Draft) -> None:
    """A forecast without times is one series, unless a column divides it into stretches or its groups take turns."""
    if draft.options.series is not None or not draft.columns.keys().isdisjoint(("series", "time")):
        return
    sample, found = draft.sample, []
    for name in _key_columns(draft):
        sizes = sample[name].unique_counts().to_numpy()
        is_label = names.is_identifier(name) or numeric_share(sample[name]) <= 0.5
        in_stretches = sample[name].rle().len() == len(sizes)
        is_even = sizes.min() >= 0.7 * sizes.max() if is_label else sizes.min() == sizes.max()
        # A feature's values come at random, and a key's at regular distances.
        gaps = sample.select(pl.int_range(pl.len()).alias(ROW), name).select(pl.col(ROW).diff().over(name)).to_series()
        is_regular = gaps.drop_nulls().unique_counts().sort().tail(2).sum() >= 0.9 * gaps.count()
        if sizes.min() >= 3 and ((is_even and is_regular) or (is_label and in_stretches)):
            found.append(name)
    if found:
        together = [tuple(found)] if sample.select(found).n_unique() > sample[found[0]].n_unique() else []
        raise ChoiceError(
            f"'{found[0]}' seems to name several series in {draft.name}.",
            ({"series": key} for key in (*together, *found, "")),
            "With an empty series, the rows are one series.",
        )


def _key_columns(draft: Draft) -> list[str]:
    """Free columns of text or whole numbers, the likeliest keys first."""
    sample, numeric = draft.sample, {}
    for name in draft.free()[:200]:
        values = sample[name]
        is_other = name in draft.output_columns or names.is_about_results(name) or names.is_within_time(name)
        if is_other or values.dtype.is_nested() or values.dtype.is_temporal() or values.has_nulls():
            continue
        if 1 < values.n_unique() <= sample.height - 2:
            is_number = numeric_share(values) > 0.5
            if not (is_number and (loose_numbers(values) % 1 != 0).any()):
                numeric[name] = is_number and not names.is_identifier(name)
    return sorted(numeric, key=lambda name: numeric[name])
