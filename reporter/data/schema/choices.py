"""Which of the user's and the stored options apply to a table."""

from collections.abc import Sequence

import msgspec

from reporter.data.schema.schema import MODEL_PARTS, ROLES, match_column
from reporter.options import CLASS_COSTS, COSTS, Options


def drop_stale_options(options: Options, stored: Options) -> Options:
    """The stored options, without those stored for columns that the user replaces."""
    stale = set() if options.threshold is None else {"threshold"}
    if options.predicted and options.predicted != stored.predicted:
        stale |= {*MODEL_PARTS, "threshold"}
    if options.score or options.proba:
        theirs = {*(stored.score or ()), *(stored.proba or {}).values()}
        same_model = {*(options.score or ()), *(options.proba or {}).values()} <= theirs
        stale |= {"score", "proba"} | (set() if same_model or not theirs else {"predicted", "threshold"})
    ours, theirs_named = options.actual_columns, stored.actual_columns
    same_actuals = len(ours) == len(theirs_named) and all(match_column(name, theirs_named) for name in ours)
    if ours and theirs_named and not same_actuals and not options.actuals:
        stale |= set(MODEL_PARTS) if stored.has_several_targets else set()
        stale |= {"task", "positive", "benchmark", "unit", "huber_delta", "capacity", *COSTS}
    if options.task in ("regression", "forecast"):
        stale |= {"score", "proba", "positive", "threshold", "capacity", *CLASS_COSTS}
    return msgspec.structs.replace(stored, **dict.fromkeys(stale))


def drop_absent_columns(options: Options, columns: Sequence[str]) -> Options:
    """The options for a second table: the chosen columns that it has. Weights and slices come from the first."""
    absent = {"weight", "benchmark", "slice", "protected"}
    for role in (*ROLES, *MODEL_PARTS):
        value = getattr(options, role) or ()
        chosen = [value] if isinstance(value, str) else value.values() if isinstance(value, dict) else value
        if not all(match_column(name, columns) for name in chosen):
            absent.add(role)
    return msgspec.structs.replace(options, **dict.fromkeys(absent))
