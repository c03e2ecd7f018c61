"""Finds a classifier's score or probability columns, and binds them to classes by label."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from reporter.data import column_names as names
from reporter.data.parse.labels import Classes, label_key, natural_key
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.values import Place, as_key, format_list, unwrap_values
from reporter.data.schema.draft import Draft, ModelDraft
from reporter.data.schema.heuristics import (
    depends,
    has_two_classes,
    ignores_errors,
    is_confidence,
    is_percentage,
    misplaced,
    separates,
)
from reporter.errors import Choice, ChoiceError

_WORD = rf"(?:{'|'.join(sorted(names.PROBABILITY_WORDS, key=len, reverse=True))}|scores?|confidence|conf|pred|p)"
_GAP = r"[-_ .:(\[=]"
# Each has a start, a label and an end. The word "class" may be part of the label, or not.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"((?:.*{_GAP})??{_WORD}(?:{_GAP}+class)?(?:{_GAP}|(?=\d))|class{_GAP}?)(.+?)([)\]]?)",
        rf"((?:.*{_GAP})??{_WORD}{_GAP})(class.+?)([)\]]?)",
        rf"(class{_GAP}?)(.+?)({_GAP}{_WORD})",
        rf"()(.+?)({_GAP}{_WORD})",
        # KNIME's P (Churn=yes).
        r"(p ?\(.*?=)(.+)(\))",
    )
]
# Thresholds that differ between folds or groups blur the cut that gives the class.
_BLUR = 0.3


def _kinds_of_score(draft: Draft) -> list[list[str]]:
    """Columns that could be the one score of a binary classifier, the most telling kind first."""
    free = draft.free()
    probable = [name for name in free if names.is_probability(name)]
    plain = [name for name in probable if is_plain_probability(name)]
    scores = [name for name in free if names.squash(name) in names.SCORE | names.CONFIDENCE]
    kinds = ([name for name in kind if _is_number(draft.sample[name])] for kind in (plain, scores, probable))
    return list(filter(None, kinds))


def score_candidates(draft: Draft) -> list[str]:
    return next(iter(_kinds_of_score(draft)), [])


def might_have_scores(draft: Draft) -> bool:
    return bool(score_candidates(draft) or class_columns(draft))


def class_columns(draft: Draft) -> set[str]:
    """Columns named for the classes that the sample's actuals show."""
    actual = draft.sample[draft.columns["actual"]] if "actual" in draft.columns else None
    if actual is None or actual.dtype.is_nested() or actual.n_unique() > len(draft.sample.columns):
        return set()
    families = _families(draft, Classes.of(as_key(actual).drop_nulls().unique().sort()))
    return {name for family in families for name in family.values()}


def bound_in_order(draft: Draft, columns: list[str]) -> list[Choice]:
    """For a refusal to offer: prob_cat, prob_dog and prob_fox as the probabilities of the classes 0, 1 and 2."""
    actual = draft.sample[draft.columns["actual"]] if "actual" in draft.columns else None
    if actual is None or len(columns) < 2 or actual.dtype.is_nested() or actual.drop_nulls().n_unique() != len(columns):
        return []
    proba = dict(zip(sorted(as_key(actual).drop_nulls().unique(), key=natural_key), columns, strict=False))
    return [{"proba": proba}] if _sum_to_one(draft, proba) else []


def favour_own_classes(draft: Draft, proba: dict[str, str]) -> bool:
    """Whether most rows of each class, and five at least, have their highest probability in that class's column."""
    numbers = pl.DataFrame([loose_numbers(draft.sample[name]).alias(name) for name in proba.values()])
    likeliest = pl.Series(list(proba)).gather(numbers.fill_nan(None).fill_null(0).to_numpy().argmax(axis=1))
    actual = as_key(draft.sample[draft.columns["actual"]])
    hits = (likeliest.filter(actual == label) == label for label in proba)
    return all(each.sum() >= max(5, len(each) / 2 + 1) for each in hits)


def named_scores(draft: Draft) -> dict[tuple[str, ...], list[str]]:
    """Columns named as scores or probabilities, by the model that their names give."""
    found = defaultdict(list)
    for name in draft.free():
        is_named = not names.SCORE_WORDS.isdisjoint(names.words(name))
        if is_named and names.stem(name) and numeric_share(draft.sample[name]) > 0.5:
            found[names.stem(name)].append(name)
    return found


def find_scores(draft: Draft, model: ModelDraft, classes: Classes) -> None:
    families = _families(draft, classes)
    draft.output_columns.update(name for family in families for name in family.values())
    if model.numbers() or draft.options.score is not None or _take_by_name(draft, model, families, classes):
        return
    if not model.open:
        return
    if len(families) > 1:
        raise ChoiceError(f"{draft.name} has several sets of probabilities.", ({"proba": each} for each in families))
    model.detected = True
    if families:
        model.proba = families[0]
        if model.predicted and not draft.chosen("predicted") and not _favour(draft, model.predicted, model.proba):
            raise two_models_error(draft, model.predicted, model.proba)
    elif len(classes.keys) <= 2 and (scores := _own_scores(draft, model.predicted)):
        if len(scores) > 1:
            if "actual" in draft.columns:
                actual = draft.sample[draft.columns["actual"]]
                scores.sort(key=lambda name: not separates(actual, draft.sample[name]))
            raise ChoiceError(
                f"Several columns of {draft.name} could be the score, and their names match no class "
                f"({format_list(classes.names)}).",
                ({"score": name} for name in scores),
                "Or bind each to its class with --proba LABEL=COLUMN.",
            )
        model.score = scores[0]


def _take_by_name(draft: Draft, model: ModelDraft, families: list[dict[str, str]], classes: Classes) -> bool:
    """Gives lr_pred its lr_proba, or its lr_prob_cat and lr_prob_dog. Says whether there were any."""
    stem = names.stem(model.predicted or "")
    if not stem or _topic(model.predicted or "") == _topic(draft.columns.get("actual", "")):
        return False

    def is_own(label: str, name: str) -> bool:
        return sorted(names.stem(name)) == sorted([*stem, *names.stem(label)])

    own = [family for family in families if all(is_own(*pair) for pair in family.items())]
    scores = named_scores(draft).get(stem, []) if len(classes.keys) <= 2 else []
    if len(own) == 1:
        model.proba = own[0]
    elif scores and not own:
        model.score = max(scores, key=names.is_probability)
    model.detected = bool(model.numbers())
    return model.detected


def is_in_percent(draft: Draft, model: ModelDraft) -> bool:
    """A threshold above 1 is on the score's own scale, and a `confidence` that decides the class is a rank."""
    if not model.score or abs(draft.options.threshold or 0) > 1 or not is_percentage(draft.sample[model.score]):
        return False
    is_sure = model.predicted is not None and is_confidence(draft.sample[model.predicted], draft.sample[model.score])
    return is_sure or names.is_probability(model.score)


def _own_scores(draft: Draft, predicted: str | None) -> list[str]:
    """Beside a predicted class, a `score` or `rain_probability` that the class does not follow is a feature."""
    sample, kinds = draft.sample, _kinds_of_score(draft)
    if not kinds or (predicted and draft.layout == "PyCaret"):
        return score_candidates(draft)
    if predicted is None:
        others = [name for kind in kinds[1:] for name in kind if name not in kinds[0]]
        if not others or "actual" not in draft.columns:
            return kinds[0]
        telling = [name for name in (*kinds[0], *others) if separates(sample[draft.columns["actual"]], sample[name])]
        return kinds[0] if set(telling) & set(kinds[0]) else [*kinds[0], *telling]
    for kind in kinds:
        if own := [name for name in kind if sample[name].dtype.is_nested() or belongs(draft, predicted, name)]:
            return own
    plain = list(filter(is_plain_probability, kinds[0]))
    if plain and not draft.chosen("predicted") and not _may_decide(draft, predicted, plain[0]):
        raise two_models_error(draft, predicted, plain[0])
    return plain


def _may_decide(draft: Draft, predicted: str, score: str) -> bool:
    """A plain y_pred may come from the probability by other means than one cut, such as a threshold for each group."""
    sample = draft.sample
    return not _topic(predicted) and (sample.height < 30 or separates(sample[predicted], sample[score]))


def two_models_error(draft: Draft, predicted: str, scores: str | dict[str, str]) -> ChoiceError:
    part, column = ("score", scores) if isinstance(scores, str) else ("proba", next(iter(scores.values())))
    return ChoiceError(
        f"It is not clear that '{predicted}' and '{column}' in {draft.name} come from one model.",
        [
            {"predicted": predicted, part: scores},
            {"predicted": predicted, "score": ""},
            {"predicted": "", part: scores},
        ],
    )


def belongs(draft: Draft, predicted: str, score: str) -> bool:
    """Whether the class is a cut through the score, or the score the confidence in that class."""
    classes, scores = unwrap_values(draft.sample[predicted], Place(draft.name, predicted)), draft.sample[score]
    mine, theirs = _topic(predicted), _topic(score)
    if misplaced(classes, scores) <= (0.02 if mine and theirs and mine != theirs else _BLUR):
        return True
    actual = draft.columns.get("actual")
    if theirs not in ((), mine, _topic(actual or "")) or not is_confidence(classes, scores):
        return False
    # Any feature from 0.5 to 1 looks like a confidence.
    is_bare = names.squash(score) in ("score", "scores")
    return not (is_bare and actual and ignores_errors(draft.sample[actual], classes, scores))


def _topic(column: str) -> tuple[str, ...]:
    """What a name says besides its role, such as the model's name."""
    marks = names.PLAIN_SCORE_WORDS | names.ACTUAL_WORDS | names.CODING_WORDS | {"logit", "logits", "0", "1"}
    return () if names.squash(column) in names.SCORE | names.CONFIDENCE else names.topic(names.without(column, marks))


def is_decision_of(draft: Draft, predicted: str, model: ModelDraft) -> bool:
    """Whether a detected class goes with chosen scores, and with no other column better."""
    if model.score is None:
        return _favour(draft, predicted, model.proba)
    classes = draft.sample[predicted]
    if not belongs(draft, predicted, model.score):
        return False
    alternatives = [name for name in draft.free() if names.is_probability(name) or "score" in names.words(name)]

    def distance(score: str) -> tuple[float, bool]:
        return min(misplaced(classes, draft.sample[score]), _BLUR), _topic(score) not in ((), _topic(predicted))

    own = distance(model.score)
    return not any(each < own and each[0] < _BLUR for each in map(distance, alternatives[:50]))


def _favour(draft: Draft, predicted: str, proba: dict[str, str]) -> bool:
    """Whether these probabilities have to do with the predicted class."""
    classes = unwrap_values(draft.sample[predicted], Place(draft.name, predicted))
    if len(proba) <= 2 and has_two_classes(classes):
        name = next(iter(proba.values()))
        return misplaced(classes, draft.sample[name]) <= _BLUR or _may_decide(draft, predicted, name)
    likeliest = pl.Series(list(proba)).gather(_numbers(draft, proba).fill_null(0).to_numpy().argmax(axis=1))
    # Few rows, or one class throughout, show nothing either way.
    if len(likeliest) < 100 or 1 in (likeliest.n_unique(), classes.n_unique()):
        return True
    return depends(classes.head(len(likeliest)), likeliest)


def class_and_score(draft: Draft, predictions: list[str]) -> ModelDraft | None:
    """One model, if one of two predictions is a probability and the other the class that follows from it."""
    if len(predictions) != 2 or draft.options.task in ("regression", "forecast"):
        return None
    decision, score = sorted(predictions, key=lambda name: draft.sample[name].drop_nulls().n_unique())
    is_decision = draft.sample[decision].drop_nulls().n_unique() == 2 < draft.sample[score].drop_nulls().n_unique()
    if is_decision and _are_fractions(draft, {score: score}) and belongs(draft, decision, score):
        return ModelDraft(decision, score, detected=True)
    return None


def is_plain_probability(column: str) -> bool:
    return names.is_probability(column) and set(names.topic(names.words(column))) <= names.PLAIN_SCORE_WORDS


def _are_class_scores(draft: Draft, form: str, columns: dict[str, str], classes: int) -> bool:
    """As opposed to features called 0 and 1, or p1 and p2."""
    if len(columns) < classes - 1 or not _are_fractions(draft, columns):
        return False
    if re.search("score|conf|pred", form) or (len(columns) == 1 and not label_key(next(iter(columns))).isdigit()):
        return True
    totals = _numbers(draft, columns).drop_nulls().sum_horizontal().to_numpy()
    return bool(len(totals) and np.mean(totals < 1.05) > 0.95 and (totals.mean() > 0.8 or form == "p"))


def _families(draft: Draft, classes: Classes) -> list[dict[str, str]]:
    """Sets of columns whose names differ only in a class's label: those that cover most classes."""
    by_form: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in draft.free():
        for start, label, end in _readings(name):
            by_form[start.casefold(), end.casefold()][label] = name
    # As in negative_sentiment_proba. Features are called so too, and do not add up.
    worded: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in filter(names.is_probability, draft.free()):
        for gap in re.finditer(_GAP, name):
            if classes.code(label := name[: gap.start()]) is not None:
                worded["", name[gap.start() :].casefold()][label] = name
    by_form = {form: each for form, each in worded.items() if len(each) > 1 and _sum_to_one(draft, each)} | by_form
    found = []
    for form, family in by_form.items():
        known = {label: name for label, name in family.items() if classes.code(label) is not None}
        is_certain = names.is_probability(" ".join(form))
        if not known or not (
            is_certain or _are_class_scores(draft, "".join(form).strip("_"), known, len(classes.keys))
        ):
            continue
        # A class may have a column and no rows.
        alike = all(label_key(label).isdigit() for label in known) == all(
            label_key(label).isdigit() for label in family
        )
        is_complete = form != ("", "") and alike and _sum_to_one(draft, family) and not _sum_to_one(draft, known)
        found.append(((len(known), is_certain), family if is_complete else known))
    best = max((rank for rank, _ in found), default=None)
    families = [family for rank, family in found if rank == best]
    return [
        family
        for at, family in enumerate(families)
        if not any({*family.values()} == {*earlier.values()} for earlier in families[:at])
    ]


def _readings(name: str) -> list[tuple[str, str, str]]:
    matches = filter(None, (pattern.fullmatch(name) for pattern in _FORMS))
    return [("", name, ""), *((each[1], each[2], each[3]) for each in matches)]


def _is_number(values: pl.Series) -> bool:
    return numeric_share(values) > 0.5 or (values.dtype.is_nested() and names.is_probability(values.name))


def _numbers(draft: Draft, family: dict[str, str]) -> pl.DataFrame:
    few = (draft.sample[name].head(500) for name in family.values())
    return pl.DataFrame([loose_numbers(each).alias(each.name) for each in few]).fill_nan(None)


def _are_fractions(draft: Draft, family: dict[str, str]) -> bool:
    """As opposed to features, or to the actual class as zeros and ones."""
    values = pl.concat(_numbers(draft, family).get_columns()).drop_nulls()
    return len(values) > 0 and bool(values.is_between(0, 1).mean() > 0.9) and not values.is_in([0.0, 1.0]).all()  # type: ignore[operator]


def _sum_to_one(draft: Draft, family: dict[str, str]) -> bool:
    totals = _numbers(draft, family).drop_nulls().sum_horizontal()
    return len(totals) > 0 and bool(((totals - 1).abs() < 0.02).all())
