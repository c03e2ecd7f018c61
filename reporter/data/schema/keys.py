"""The columns that name, order and divide the rows."""

from collections.abc import Callable

import polars as pl

from reporter.data import column_names as names
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.splits import marks_split
from reporter.data.parse.values import format_list
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import lies_between
from reporter.data.schema.schema import Role
from reporter.errors import ChoiceError


def detect_keys(draft: Draft) -> None:
    """Adds the keys that were not chosen. An empty name, as in --time '', switches a key's detection off."""
    sample = draft.sample
    finders: dict[Role, Callable[[], list[str]]] = {
        "cutoff": lambda: [name for name in draft.named_like(names.CUTOFF) if _is_cutoff(draft, name)],
        "time": lambda: _times(draft),
        "series": lambda: draft.named_like(names.SERIES) if _is_ordered(draft) else [],
        "split": lambda: [name for name in draft.named_like(names.SPLIT) if marks_split(sample[name])],
        "fold": lambda: [name for name in draft.named_like(names.FOLD) if 1 < sample[name].n_unique() <= 200],
        "id": lambda: draft.named_like(names.ID) or _identifiers(draft),
    }
    for role, finder in finders.items():
        if getattr(draft.options, role) is None and (found := [name for name in finder() if _may_be_key(sample[name])]):
            draft.columns[role] = found[0]
    if "time" not in draft.columns and not draft.chosen("cutoff"):
        draft.columns.pop("cutoff", None)


def _may_be_key(values: pl.Series) -> bool:
    return values.count() > 0 and not values.dtype.is_nested()


def _is_ordered(draft: Draft) -> bool:
    return "time" in draft.columns or draft.options.task == "forecast" or bool(draft.options.history)


def _is_cutoff(draft: Draft, name: str) -> bool:
    """A numeric `cutoff` is as often a classifier's threshold."""
    return holds_dates(draft.sample[name]) or draft.chosen("time") or bool(draft.named_like(("ds",)))


def _times(draft: Draft) -> list[str]:
    options, sample = draft.options, draft.sample
    expected = options.task == "forecast" or bool(
        options.history or options.season or options.horizon or options.cutoff
    )
    usual = [
        name
        for name in draft.named_like(names.TIME + names.STEP)
        if holds_dates(sample[name])
        or (numeric_share(sample[name]) > 0.5 and (expected or names.squash(name) == "ds" or _in_panel(draft, name)))
    ]
    if usual:
        return usual
    likely = draft.free() if expected else [name for name in draft.free() if names.is_about_time(name)]
    dates = [name for name in likely if holds_dates(sample[name])]
    if len(dates) > 1 and expected:
        problem = f"Several columns of {draft.name} could order the forecasts."
        raise ChoiceError(problem, ({"time": name} for name in dates))
    if expected and not dates:
        return _calendar_time(draft)
    return dates if len(dates) == 1 else []


def _calendar_time(draft: Draft) -> list[str]:
    """A year dates a row. A month or week may come round again, so it can only confirm the rows' own order."""
    sample = draft.sample
    parts = [name for unit in names.CALENDAR for name in draft.free() if names.calendar_unit(name) == unit]
    parts = [name for name in parts if numeric_share(sample[name]) > 0.5 and sample[name].n_unique() > 1]
    if not parts or (len(parts) == 1 and lies_between(sample[parts[0]], 1_000, float("inf"))):
        return parts
    series = [draft.columns["series"]] if "series" in draft.columns else draft.named_like(names.SERIES)[:1]
    rows = pl.DataFrame([*(loose_numbers(sample[name]).alias(name) for name in parts), *sample.select(series)])
    rises = pl.struct(parts).rank("dense").cast(pl.Int64).diff() > 0
    if rows.drop_nulls().select((rises.over(series) if series else rises).all()).item():
        return []
    if len(parts) == 1 and _goes_round(draft, rows[parts[0]]):
        return []
    raise ChoiceError(
        f"The rows of {draft.name} are not in the order of {format_list(parts)}, or repeat it.",
        ({"time": name} for name in (*parts, "")),
        "With an empty time, the rows are in order as they stand.",
    )


def _goes_round(draft: Draft, numbers: pl.Series) -> bool:
    """As one series' months do. Where another column changes at each new round, that column names several series."""
    steps = numbers.diff()
    anew = steps < 0
    if not ((steps == 1) | (anew & (numbers == numbers.min()) & (numbers.shift() == numbers.max()))).all():
        return False
    others = (draft.sample[name] for name in draft.free() if name != numbers.name)
    return not any((each.ne_missing(each.shift()) == anew).all() for each in others if _may_be_key(each))


def _in_panel(draft: Draft, name: str) -> bool:
    return names.squash(name) in ("timestamp", "date") and bool(
        draft.chosen("series") or draft.named_like(names.SERIES)
    )


def _identifiers(draft: Draft) -> list[str]:
    likely = [name for name in draft.free() if names.words(name)[-1:] == ("id",)]
    return [name for name in likely if draft.sample[name].n_unique() == draft.sample.height]
