"""Lets plain names, such as y_true and y_pred, win over loose ones, such as `ist`, `oof` and `model_score`."""

from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import follows, has_two_classes, misplaced, separates, tracks
from reporter.data.schema.prediction import is_surely_named, marked_predictions
from reporter.data.schema.probabilities import belongs, class_columns, is_plain_probability, score_candidates
from reporter.data.schema.target import actual_candidates, followed_by, is_doubtful_name


def pass_over_loose_names(draft: Draft) -> None:
    """Where the plain names give actuals and a model, a loose column can only be a missing part of that model."""
    loose = [name for name in draft.free() if names.is_loose(name)]
    if not loose:
        return
    plain, sample = replace(draft, columns=dict(draft.columns), passed_over=set(loose)), draft.sample
    predictions = [model.predicted for model in draft.models if model.predicted] or marked_predictions(plain)
    actuals = [draft.columns["actual"]] if "actual" in draft.columns else actual_candidates(plain, predictions)
    if len(actuals) != 1:
        return
    plain.columns["actual"], actual = actuals[0], sample[actuals[0]]
    scores = [name for model in draft.models for name in model.numbers()] or score_candidates(plain)
    scores, by_class = scores if has_two_classes(actual) else [], class_columns(plain)
    if not (predictions or scores or by_class):
        return

    is_followed = followed_by(plain, predictions)
    # A `label` that is a cut through the score may be the predicted class.
    is_decided = not predictions and any(not misplaced(actual, sample[name]) for name in scores)
    is_actual = not is_doubtful_name(plain, actual.name, predictions) or (is_followed(actual.name) and not is_decided)
    rivals = actual_candidates(replace(draft, passed_over=set(plain.free()) | {actual.name}), [])
    if not (is_actual or draft.chosen("actual")) and any(map(is_followed, rivals)):
        return
    is_model = (
        bool(by_class)
        or any(is_surely_named(plain, name) or _is_good(plain, name) for name in predictions)
        or any(is_plain_probability(name) or separates(actual, sample[name]) for name in scores)
    )
    own_classes = class_columns(replace(plain, passed_over=set()))

    def is_part(name: str) -> bool:
        if name in own_classes:
            return not (scores or by_class)
        if names.subject(name, names.PREDICTED_WORDS) is None:
            is_score = names.is_output(name) and not scores and has_two_classes(actual)
            return is_score and any(belongs(plain, each, name) for each in predictions)
        if predictions:
            return False
        if scores:
            return any(belongs(plain, name, each) for each in scores)
        return tracks(actual, sample[name])

    def is_rival(name: str) -> bool:
        return not is_model and names.is_output(name) and follows(actual, sample[name])

    draft.passed_over = {name for name in loose if not (is_part(name) or is_rival(name))}


def _is_good(draft: Draft, predicted: str) -> bool:
    is_yardstick = not names.YARDSTICK_WORDS.isdisjoint(names.words(predicted))
    return not is_yardstick and follows(draft.sample[draft.columns["actual"]], draft.sample[predicted])
