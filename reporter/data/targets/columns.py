"""Finds the columns that hold several targets: in pairs, or one for the actuals and one for the predictions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reporter.data import column_names as names
from reporter.data.engine.table import is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.schema.schema import find_column
from reporter.errors import InputError
from reporter.options import Options

_MARK = r"(?:y[\W_]?)?(?:true|truth|actual|observed|obs|label|target)"
# With one of these, a name is that of the same quantity on another scale.
_SCALES = {"log", "ln", "log1p", "log2", "log10", "sqrt", "scaled", "norm", "normalized", "std", "raw", "train", "test"}
_SEVERAL = ("multioutput", "multilabel")
_SCORE_WORDS = names.PROBABILITY_WORDS | {"score", "scores", "logit", "logits"}


class TargetColumns(NamedTuple):
    """Each has a column for every target, or one column that holds them all. The last two may be empty."""

    actual: Sequence[str]
    predicted: Sequence[str]
    score: Sequence[str]


def find_columns(opened: OpenedTable, options: Options) -> TargetColumns | None:
    """As the options say, else as the names do."""
    present = set(opened.sample.columns)
    free = [name for name in opened.sample.columns if not is_internal(name)]

    def chosen(option: str, given: Iterable[str]) -> list[str]:
        # A vector of probabilities has been spread over columns of their own.
        spread = (
            [name] if name in present else _spread(name, free) or [find_column(opened, name, option)]
            for name in filter(None, given)
        )
        return [name for each in spread for name in each]

    actual = chosen("actual", options.actual_columns)
    predicted, score = chosen("predicted", options.predicted or ()), chosen("score", options.score or ())
    predictions = {} if predicted or score else _by_subject(free, names.PREDICTED_WORDS)
    scores = {} if score or options.score or options.proba else _scores(free)
    actual = actual or _actuals(free, predictions or scores, predicted or score)
    if len(actual) == 1:
        about = _subject(actual[0])
        predicted = predicted or _only(predictions, about)
        return TargetColumns(actual, predicted, score or _only(scores, about)) if len(predicted) < 2 else None
    if not actual:
        return None
    subjects = list(map(_subject, actual))
    if not predicted and (predicted := _paired(predictions, subjects)) == [] and predictions.keys() & set(subjects):
        return None
    # Beside sales_pred, temp_forecast is an input.
    if predicted and not (options.actual or options.predicted or options.task in _SEVERAL or _shared_words(predicted)):
        return None
    found = TargetColumns(actual, predicted, score or _paired(scores, subjects))
    _check_pairs(found)
    return found if found.predicted or found.score or options.proba else None


def score_columns(opened: OpenedTable, labels: Sequence[str]) -> list[str]:
    """A column for each label, such as prob_billing; or none, unless every label has one."""
    scores = _scores([name for name in opened.sample.columns if not is_internal(name)])
    return _paired(scores, [names.topic(names.words(label)) for label in labels])


def target_names(actuals: Sequence[str]) -> list[str]:
    """The columns' names, without the word that marks them all as actuals."""
    for form in (rf"(.+?)[\W_]+{_MARK}", rf"{_MARK}[\W_]+(.+)"):
        found = [match[1] for name in actuals if (match := re.fullmatch(form, name, re.IGNORECASE | re.DOTALL))]
        if len(set(found)) == len(actuals):
            return found
    return list(actuals)


def _spread(name: str, columns: Sequence[str]) -> list[str]:
    return [each for each in columns if re.fullmatch(rf"{re.escape(name)}(_prob)?_\d+", each)]


def _subject(actual: str) -> tuple[str, ...]:
    return names.topic(names.without(actual, names.ACTUAL_WORDS))


def _by_subject(columns: Sequence[str], marks: frozenset[str]) -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for name in columns:
        if (about := names.subject(name, marks)) is not None and _SCORE_WORDS.isdisjoint(about):
            found[about].append(name)
    return dict(found)


def _scores(columns: Sequence[str]) -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for name in columns:
        if not _SCORE_WORDS.isdisjoint(names.words(name)):
            found[names.topic(names.without(name, _SCORE_WORDS | names.PREDICTED_WORDS))].append(name)
    return dict(found)


def _only(by_subject: dict[tuple[str, ...], list[str]], about: tuple[str, ...]) -> list[str]:
    found = by_subject.get(about) or by_subject.get((), [])
    return found if len(found) == 1 else []


def _paired(by_subject: dict[tuple[str, ...], list[str]], subjects: Sequence[tuple[str, ...]]) -> list[str]:
    found = [by_subject.get(about, []) for about in subjects]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else []


def _actuals(columns: Sequence[str], outputs: dict[tuple[str, ...], list[str]], chosen: Sequence[str]) -> list[str]:
    """Those that the predictions are named after. None where a pair may be another's on a second scale."""
    marks = names.PREDICTED_WORDS | _SCORE_WORDS
    subjects = [names.topic(names.without(name, marks)) for name in chosen] or list(outputs)
    taken = {*chosen, *(name for each in outputs.values() for name in each)}
    marked, bare = _by_subject(columns, names.ACTUAL_WORDS), defaultdict(list)
    for name in columns:
        if name not in taken:
            bare[() if names.squash(name) in names.PLAIN_ACTUAL else names.topic(names.words(name)) or None].append(
                name
            )
    found = {about: each for about in subjects if (each := marked.get(about) or bare.get(about))}
    if not found:
        found = {(): marked.get(()) or bare[()]}
    if any(len(each) != 1 for each in found.values()) or (len(found) > 1 and () in found):
        return []
    # As sun_true beside heat_true and cool_true: a target without a prediction must not go unnoticed.
    used = {word for each in found.values() for word in names.words(each[0])} & names.ACTUAL_WORDS
    unpaired = (name for about, each in marked.items() if about not in found for name in each)
    if len(found) > 1 and not chosen and any(used.intersection(names.words(name)) for name in unpaired):
        return []
    rescaled = len({tuple(word for word in about if word not in _SCALES) for about in found}) < len(found)
    return [] if rescaled else [each[0] for each in found.values()]


def _shared_words(columns: Sequence[str]) -> frozenset[str]:
    return frozenset.intersection(*(frozenset(names.words(name)) for name in columns)) if columns else frozenset()


def _own_words(columns: Sequence[str]) -> list[tuple[str, ...]]:
    """What tells each name from the others: ('heat',) for lgbm_heat beside lgbm_cool."""
    marks = names.ACTUAL_WORDS | names.PREDICTED_WORDS | _SCORE_WORDS | _shared_words(columns)
    return [names.topic(names.without(name, marks)) for name in columns]


def _check_pairs(found: TargetColumns) -> None:
    subjects = _own_words(found.actual)
    places = {about: at for at, about in enumerate(subjects)}
    for option, columns in (("--predicted", found.predicted), ("--score", found.score)):
        if columns and len(columns) != len(found.actual):
            raise InputError(
                f"Each --actual pairs with one {option}, and there are {len(found.actual)} and {len(columns)}. "
                "Give as many of each, and each model in a table of its own."
            )
        own = _own_words(columns)
        for at, (name, about) in enumerate(zip(columns, own, strict=True)):
            # One side may count from 0 and the other from 1.
            telling = about and (set(own) == set(subjects) or not "".join(about).isdigit())
            if telling and about != subjects[at] and about in places:
                raise InputError(
                    f"{option} '{name}' is paired with '{found.actual[at]}', but is named after "
                    f"'{found.actual[places[about]]}'. Give them in the same order."
                )
    every = [name for columns in found for name in columns]
    if len(set(every)) < len(every):
        twice = next(name for at, name in enumerate(every) if name in every[:at])
        raise InputError(f"'{twice}' is named twice among the actuals and predictions. Name each column once.")
