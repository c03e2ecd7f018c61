"""Finds a classifier's score or probability columns, and binds them to classes by label."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from reporter.data import names
from reporter.data.cells import Place, as_key, listed, single, typed
from reporter.data.labels import Classes, label_key
from reporter.data.numbers import loose_numbers, numeric_share
from reporter.data.roles import Output, Roles
from reporter.errors import InputError

_WORD = r"(?:probabilities|probability|probas?|probs?|scores?|confidence|conf|pred|p)"
_GAP = r"[-_ .:(\[=]"
_BEFORE = re.compile(
    rf"((?:.*{_GAP})??{_WORD}(?:{_GAP}+class)?(?:{_GAP}|(?=\d))|class{_GAP}?)(.+?)([)\]]?)", re.IGNORECASE
)
_AFTER = re.compile(rf"((?:class{_GAP}?)?)(.+?)({_GAP}{_WORD})", re.IGNORECASE)


def lone_scores(roles: Roles) -> list[str]:
    """Columns that could be the one score of a binary classifier, the most telling kind only."""
    free = roles.free()
    probable = [name for name in free if names.is_probability(name)]
    plain = [name for name in probable if is_plain_probability(name)]
    scores = [name for name in free if names.squashed(name) in names.SCORE | names.CONFIDENCE]
    kinds = ([name for name in kind if _is_number(roles.sample[name])] for kind in (plain, scores, probable))
    return next(filter(None, kinds), [])


def might_have_scores(roles: Roles) -> bool:
    return bool(lone_scores(roles) or class_columns(roles))


def class_columns(roles: Roles) -> set[str]:
    """Columns named for the classes that the sample's actuals show."""
    actual = roles.sample[roles.columns["actual"]] if "actual" in roles.columns else None
    if actual is None or actual.dtype.is_nested() or actual.n_unique() > len(roles.sample.columns):
        return set()
    families = _families(roles, Classes.of(as_key(actual).drop_nulls().unique().sort()))
    return {name for family in families for name in family.values()}


def find_scores(roles: Roles, output: Output, classes: Classes) -> None:
    families = _families(roles, classes)
    roles.results.update(name for family in families for name in family.values())
    roles.results.update(name for name in roles.free() if names.squashed(name) in names.CONFIDENCE)
    if not output.open:
        return
    if len(families) > 1:
        choices = (
            " ".join(typed("--proba", f"{label}={name}") for label, name in list(each.items())[:4]) for each in families
        )
        raise InputError(f"{roles.name} has several sets of probabilities. Choose one:\n  " + "\n  ".join(choices))
    output.detected = True
    if families:
        output.proba = families[0]
    elif len(classes.keys) <= 2 and (scores := [name for name in lone_scores(roles) if _is_own(roles, output, name)]):
        if len(scores) > 1:
            choices = (typed("--score", name) for name in scores[:8])
            raise InputError(
                f"Several columns of {roles.name} could be the score, and their names match no class "
                f"({listed(classes.names)}). Choose one: {' or '.join(choices)}, or use --proba LABEL=COLUMN."
            )
        output.score = scores[0]


def _is_own(roles: Roles, output: Output, column: str) -> bool:
    """Beside a predicted class, a `score` or `rain_probability` that the class does not follow is a feature."""
    if output.predicted is None or is_plain_probability(column) or roles.sample[column].dtype.is_nested():
        return True
    may_be_confidence = loose_numbers(roles.sample[column]).fill_nan(None).is_between(0.5, 1).all()
    return may_be_confidence or roles.layout == "PyCaret" or _follows(roles, output.predicted, column)


def _follows(roles: Roles, predicted: str, score: str) -> bool:
    """Whether a cut through the score gives the class. Thresholds that differ between folds blur it a little."""
    classes = as_key(single(roles.sample[predicted], Place(roles.name, predicted)))
    rows = pl.DataFrame({"score": loose_numbers(roles.sample[score]), "class": classes})
    rows = rows.fill_nan(None).drop_nulls().sort("score")
    if rows.is_empty():
        return False
    commonest = (rows["class"] == rows["class"].mode().min()).to_numpy()
    low = np.arange(len(commonest)) < commonest.sum()
    return bool(min((commonest != low).sum(), (commonest[::-1] != low).sum()) <= 0.3 * (~commonest).sum())


def class_and_score(roles: Roles, predictions: list[str]) -> Output | None:
    """Two predictions are one model if one is a probability, and the other the class that follows from it."""
    if len(predictions) != 2 or roles.options.task in ("regression", "forecast"):
        return None
    decision, score = sorted(predictions, key=lambda name: roles.sample[name].drop_nulls().n_unique())
    is_decision = roles.sample[decision].drop_nulls().n_unique() == 2 < roles.sample[score].drop_nulls().n_unique()
    if is_decision and _are_fractions(roles, {score: score}) and _follows(roles, decision, score):
        return Output(decision, score, detected=True)
    return None


def is_plain_probability(column: str) -> bool:
    return names.is_probability(column) and set(names.topic(names.words(column))) <= names.PLAIN_SCORE_WORDS


def _are_class_scores(roles: Roles, form: str, columns: dict[str, str], classes: int) -> bool:
    """As opposed to features called 0 and 1, or p1 and p2."""
    if len(columns) < classes - 1 or not _are_fractions(roles, columns):
        return False
    if re.search("score|conf|pred", form) or (len(columns) == 1 and not label_key(next(iter(columns))).isdigit()):
        return True
    totals = _numbers(roles, columns).drop_nulls().sum_horizontal().to_numpy()
    return bool(len(totals) and np.mean(totals < 1.05) > 0.95 and (totals.mean() > 0.8 or form == "p"))


def _families(roles: Roles, classes: Classes) -> list[dict[str, str]]:
    """Sets of columns whose names differ only in a class's label: those that cover most classes."""
    by_form: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in roles.free():
        for start, label, end in _readings(name):
            by_form[start.casefold(), end.casefold()][label] = name
    found = []
    for form, family in by_form.items():
        known = {label: name for label, name in family.items() if classes.code(label) is not None}
        is_certain = names.is_probability(" ".join(form))
        if not known or not (
            is_certain or _are_class_scores(roles, "".join(form).strip("_"), known, len(classes.keys))
        ):
            continue
        # A class may have a column and no rows.
        alike = all(label_key(label).isdigit() for label in known) == all(
            label_key(label).isdigit() for label in family
        )
        whole = form != ("", "") and alike and _sum_to_one(roles, family) and not _sum_to_one(roles, known)
        found.append(((len(known), is_certain), family if whole else known))
    best = max((rank for rank, _ in found), default=None)
    families = [family for rank, family in found if rank == best]
    return [
        family
        for at, family in enumerate(families)
        if not any({*family.values()} == {*earlier.values()} for earlier in families[:at])
    ]


def _readings(name: str) -> list[tuple[str, str, str]]:
    matches = filter(None, (pattern.fullmatch(name) for pattern in (_BEFORE, _AFTER)))
    return [("", name, ""), *((each[1], each[2], each[3]) for each in matches)]


def _is_number(values: pl.Series) -> bool:
    return numeric_share(values) > 0.5 or (values.dtype.is_nested() and names.is_probability(values.name))


def _numbers(roles: Roles, family: dict[str, str]) -> pl.DataFrame:
    few = (roles.sample[name].head(500) for name in family.values())
    return pl.DataFrame([loose_numbers(each).fill_nan(None).alias(each.name) for each in few])


def _are_fractions(roles: Roles, family: dict[str, str]) -> bool:
    """As opposed to features, or to the actual class as zeros and ones."""
    values = pl.concat(_numbers(roles, family).get_columns()).drop_nulls()
    return len(values) > 0 and bool(values.is_between(0, 1).mean() > 0.9) and not values.is_in([0.0, 1.0]).all()  # type: ignore[operator]


def _sum_to_one(roles: Roles, family: dict[str, str]) -> bool:
    totals = _numbers(roles, family).drop_nulls().sum_horizontal()
    return len(totals) > 0 and bool(((totals - 1).abs() < 0.02).all())
