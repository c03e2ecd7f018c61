"""The columns that may hold the actual values."""

from collections.abc import Callable, Sequence

from reporter.data import column_names as names
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import distance, has_two_classes, is_alike, lies_between, separates, tracks
from reporter.data.schema.probabilities import score_candidates

# As in is_fraud, beside fraud_probability.
_PREFIXES = frozenset({"is", "has"})


def actual_candidates(draft: Draft, predictions: Sequence[str]) -> list[str]:
    """The plainest names, and any that pair with a prediction, as y_true_log does with y_pred_log."""
    free = [name for name in draft.free() if name not in predictions]
    marked = {name: about for name in free if (about := names.subject(name, names.ACTUAL_WORDS)) is not None}
    subjects = [each for name in predictions if (each := names.subject(name, names.PREDICTED_WORDS))]
    # As churn_proba and price_pred_xgb name their target.
    named = predictions or [name for name in free if names.is_probability(name)]
    topics = {*subjects, *filter(None, map(names.quantity, named))}
    paired = [name for name, about in marked.items() if about in topics]
    paired = paired or [
        name for name in free if {names.topic(names.words(name)), names.without(name, _PREFIXES)} & topics
    ]
    plain = [name for name, about in marked.items() if not about]
    weak = [name for name in free if names.squash(name) in names.PLAIN_ACTUAL]
    stems = {names.without(name, names.PREDICTED_WORDS) for name in predictions}
    plain = plain or [name for name in weak if names.words(name) in stems] or weak
    if not predictions and (plain or marked):
        paired = []
    has_plain_prediction = any(not names.subject(name, names.PREDICTED_WORDS) for name in predictions)
    if paired and not has_plain_prediction:
        return draft.drop_copies(paired)
    return draft.drop_copies([*plain, *paired] or list(marked))


def possible_actuals(draft: Draft, predictions: Sequence[str]) -> list[str]:
    return list(filter(followed_by(draft, predictions), draft.named_like(names.POSSIBLE_ACTUAL)))


def with_alternatives(draft: Draft, actuals: list[str], predictions: Sequence[str]) -> list[str]:
    """The actuals, and other columns that the model follows: one with a target's name may be a feature."""
    if not actuals:
        return possible_actuals(draft, predictions)
    if len(actuals) > 1:
        return actuals
    actual, is_followed = actuals[0], followed_by(draft, predictions)
    named = [name for name in draft.free() if name != actual and name not in predictions and _is_named(name)]
    is_doubtful = is_doubtful_name(draft, actual, predictions)
    if not (named or is_doubtful):
        return actuals
    if is_followed(actual):
        others = named if is_doubtful else []
    else:
        others = [*named, *(unnamed_columns(draft, predictions) if is_doubtful else ())]
    found = draft.drop_copies([actual, *filter(is_followed, others)])
    if predictions and len(found) > 1:
        found.sort(key=lambda name: distance(draft.sample[name], draft.sample[predictions[0]]))
    return sorted(found, key=lambda name: not is_followed(name))


def _is_named(name: str) -> bool:
    return names.subject(name, names.ACTUAL_WORDS) == () or names.squash(name) in names.PLAIN_ACTUAL


def is_doubtful_name(draft: Draft, actual: str, predictions: Sequence[str]) -> bool:
    """Whether features are often called so."""
    if about := names.subject(actual, names.ACTUAL_WORDS):
        return all(names.subject(name, names.PREDICTED_WORDS) != about for name in predictions)
    if names.squash(actual) == "y":
        return any(names.squash(name) == "x" for name in draft.free())
    return names.squash(actual) in names.DOUBTFUL_ACTUAL


def followed_by(draft: Draft, predictions: Sequence[str]) -> Callable[[str], bool]:
    sample = draft.sample

    def is_followed(name: str) -> bool:
        if any(tracks(sample[name], sample[each]) for each in predictions[:5]):
            return True
        scores = [each for each in predictions[:5] if lies_between(sample[each], 0, 1)]
        if not predictions:
            scores = [each for model in draft.models for each in model.numbers()] or score_candidates(draft)
        return any(separates(sample[name], sample[each]) for each in scores[:5])

    return is_followed


def unnamed_columns(draft: Draft, besides: Sequence[str]) -> list[str]:
    """Columns to try by their values. Targets and predictions are mostly among the first or the last."""
    free = [name for name in draft.free() if not (name in besides or names.is_about_results(name))]
    free = [name for name in free if not names.is_bound(name)]
    return list(dict.fromkeys(free[:10] + free[-40:]))


def likely_actuals(draft: Draft, predictions: Sequence[str]) -> list[str]:
    """For a refusal to offer: the columns that the model follows, else those that are like its predictions."""
    sample, unnamed = draft.sample, unnamed_columns(draft, predictions)
    # Neither a bound nor a part of the time.
    unnamed = [name for name in unnamed if {"lower", "upper"}.isdisjoint(names.words(name))]
    unnamed = [name for name in unnamed if len(names.words(name)) > 1 or not names.is_within_time(name)]
    found = list(filter(followed_by(draft, predictions), unnamed))
    if not predictions:
        return found[::-1]
    guess = sample[predictions[0]]
    found = found or [name for name in unnamed if is_alike(sample[name], guess)]
    found.sort(key=lambda name: distance(sample[name], guess))
    if has_two_classes(guess):
        found.sort(key=lambda name: not has_two_classes(sample[name]))
    return found[:4]
