"""Checks a prediction that was found by its name against the table's other columns."""

from collections.abc import Sequence

from reporter.data import column_names as names
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import (
    follows,
    has_two_classes,
    is_alike,
    is_confidence,
    labels_of,
    lies_between,
    misplaced,
    separates,
    tracks,
)
from reporter.data.schema.probabilities import (
    belongs,
    class_columns,
    is_plain_probability,
    score_candidates,
    two_models_error,
)
from reporter.data.schema.quantiles import median_column, point_columns
from reporter.data.schema.target import unnamed_columns
from reporter.errors import ChoiceError

_LABELS = ("label", "labels", "class")


def is_surely_named(draft: Draft, predicted: str) -> bool:
    """Whether the name says 'prediction', and names no other quantity than the actuals'."""
    actual = names.topic(names.without(draft.columns.get("actual", ""), names.ACTUAL_WORDS))
    return names.subject(predicted, names.PREDICTED_WORDS) in ((), actual)


def marked_predictions(draft: Draft) -> list[str]:
    """The columns whose names say that they are predictions."""
    free = draft.free()
    marked = [name for name in free if names.subject(name, names.PREDICTED_WORDS) is not None]
    marked = point_columns([name for name in marked if not name.startswith(".pred_") or name == ".pred_class"])
    return marked or [name for name in free if names.squash(name) in names.PLAIN_PREDICTED] or median_column(draft)


def is_about_actuals(draft: Draft, predicted: str) -> bool:
    """As opposed to a `temp_forecast`, which names another quantity and does not follow them."""
    if "actual" not in draft.columns:
        return True
    actual, values = draft.sample[draft.columns["actual"]], draft.sample[predicted]
    is_named = set(names.quantity(predicted)) <= set(names.words(actual.name)) or names.is_algorithm(predicted)
    is_poor_model = names.OUTLOOK_WORDS.isdisjoint(names.words(predicted)) and is_alike(actual, values)
    return is_named or is_poor_model or follows(actual, values)


def alternative_predictions(draft: Draft, predicted: str, marked: Sequence[str]) -> list[str]:
    """Columns that are as likely the model's. `marked` are all those named as predictions."""
    is_sure, sample = is_surely_named(draft, predicted), draft.sample
    others = [name for name in marked if name != predicted and names.YARDSTICK_WORDS.isdisjoint(names.words(name))]
    unnamed = [] if is_sure else unnamed_columns(draft, [predicted])
    named = [name for name in unnamed if names.squash(name) in names.PLAIN_PREDICTED]
    # A y_pred of fractions is itself a score.
    scores = [] if has_two_classes(sample[predicted]) else list(filter(is_plain_probability, score_candidates(draft)))
    if "actual" not in draft.columns or not (others or unnamed or scores):
        return named
    actual = sample[draft.columns["actual"]]

    def tracking(columns: Sequence[str]) -> list[str]:
        return [name for name in columns if tracks(actual, sample[name]) and not sample[name].equals(actual)]

    is_followed = tracks(actual, sample[predicted]) or separates(actual, sample[predicted])
    if is_followed and names.YARDSTICK_WORDS.isdisjoint(names.words(predicted)):
        return tracking([*named, *(name for name in unnamed if names.squash(name) == "model")])
    return [*named, *tracking([*others, *unnamed]), *(name for name in scores if separates(actual, sample[name]))]


def is_feature(draft: Draft, predicted: str) -> bool:
    """Whether this is, say, a `weather_forecast` that follows neither a classifier's scores nor the actuals."""
    if is_surely_named(draft, predicted) or "actual" not in draft.columns:
        return False
    actual, values = draft.sample[draft.columns["actual"]], draft.sample[predicted]
    by_class = class_columns(draft) - {predicted}
    scores = [name for name in sorted(by_class) or score_candidates(draft) if name != predicted]
    if (
        not scores
        or not (by_class or has_two_classes(actual))
        or any(belongs(draft, predicted, each) for each in scores)
    ):
        return False
    are_plain = bool(by_class) or is_plain_probability(scores[0])
    if not follows(actual, values):
        if are_plain:
            return True
    elif by_class or not are_plain:
        return False
    raise two_models_error(draft, predicted, scores[0])


def unmarked_decision(draft: Draft, scores: Sequence[str]) -> str | None:
    """The class that follows from a lone score, or in which it is the confidence, as in true_label, label, score."""
    sample = draft.sample
    if len(scores) != 1 or "actual" not in draft.columns or not lies_between(sample[scores[0]], 0, 1):
        return None
    actual, score = sample[draft.columns["actual"]], sample[scores[0]]
    is_binary = has_two_classes(actual)
    is_decided = draft.options.threshold is None and all(
        labels_of(each).is_in(["0", "1"]).all() for each in (actual, score)
    )
    if is_decided and not (draft.chosen("score") or names.is_probability(score.name)):
        # As probabilities, a score's zeros and ones would be judged over-confident.
        return score.name
    named = draft.named_like(_LABELS)
    named = [
        name
        for name in named
        if not is_binary or is_confidence(sample[name], score) or not misplaced(sample[name], score)
    ]
    if named and tracks(actual, sample[named[0]]) and (labels_of(sample[named[0]]) != labels_of(actual)).any():
        return named[0]
    if is_binary and not draft.chosen("score") and lies_between(score, 0.5, 1):
        alike = [name for name in unnamed_columns(draft, scores) if tracks(actual, sample[name])]
        if found := [name for name in (*named, *alike) if has_two_classes(sample[name])]:
            if not draft.chosen("actual") and names.squash(actual.name) in _LABELS:
                raise ChoiceError(
                    f"'{scores[0]}' in {draft.name} may be the confidence in '{actual.name}'.",
                    [{"actual": found[0], "predicted": actual.name}, {"actual": actual.name}],
                )
            raise two_models_error(draft, found[0], scores[0])
    return None
