"""Actuals and predictions that no name marks, where the rest of the table leaves no other reading."""

from collections.abc import Sequence

import numpy as np

from reporter.data import column_names as names
from reporter.data.parse.numbers import numeric_share
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import labels_of, paired_numbers
from reporter.data.schema.target import unnamed_columns
from reporter.dataset import Floats

_FEWEST_ROWS = 10


def partner_by_error(draft: Draft, known: str) -> str | None:
    """The one column from which the table's own `error` or `correct` is worked out, together with the known one."""
    errors = list(filter(names.is_error, draft.free()))[:5]
    others = unnamed_columns(draft, [known]) if draft.sample.height >= _FEWEST_ROWS else []
    found = [name for name in others if any(_is_error_of(draft, error, known, name) for error in errors)]
    return found[0] if len(found) == 1 else None


def _is_error_of(draft: Draft, *columns: str) -> bool:
    error, one, other = (draft.sample[name] for name in columns)
    if any(each.dtype.is_nested() for each in (error, one, other)):
        return False
    agree = labels_of(one) == labels_of(other)
    if agree.n_unique() > 1 and labels_of(error).is_in(["0", "1"]).all():
        says_right = "correct" in names.words(error.name)
        return (agree == (labels_of(error) == ("1" if says_right else "0"))).all()
    size, first, second = paired_numbers(error, one, other)
    gaps = np.abs(first - second)
    # Each of the three may be rounded.
    return len(np.unique(gaps)) > 2 and bool(np.abs(np.abs(size) - gaps).max() <= 0.02 * gaps.mean())


def only_quantity(draft: Draft, predictions: Sequence[str]) -> str | None:
    """The only numbers in a table without features, if the predictions lie close to them."""
    sample = draft.sample
    numbers = [name for name in draft.free() if name not in predictions and numeric_share(sample[name]) > 0.5]
    numbers = [name for name in numbers if not (names.is_output(name) or names.is_error(name))]
    numbers = [name for name in numbers if names.calendar_unit(name) not in names.CALENDAR]
    if len(numbers) != 1 or sample[numbers[0]].n_unique() < _FEWEST_ROWS:
        return None
    name = numbers[0]
    is_other = names.is_algorithm(name) or names.is_identifier(name) or names.is_within_time(name)
    # Beside predicted_price, a list_price is another quantity.
    is_named = any(names.quantity(each) for each in predictions)
    if is_other or is_named or not (names.YARDSTICK_WORDS | names.INPUT_WORDS).isdisjoint(names.words(name)):
        return None
    fits = [_fit(*paired_numbers(sample[name], sample[each])) for each in predictions[:5]]
    return name if None not in fits and max(filter(None, fits), default=0) >= 0.5 else None


def _fit(real: Floats, guess: Floats) -> float | None:
    """R², or None where the predictions are a function of the column, or are about its next row."""
    if len(real) < _FEWEST_ROWS or not real.var() or (np.diff(guess[np.lexsort((guess, real))]) >= 0).all():
        return None
    error = np.mean((real - guess) ** 2)
    return None if np.mean((real[1:] - guess[:-1]) ** 2) < error else float(1 - error / real.var())
