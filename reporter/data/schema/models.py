"""Several models side by side: which columns are whose, and whether each is a model at all."""

from collections import defaultdict
from collections.abc import Sequence

from reporter.data import column_names as names
from reporter.data.schema.draft import Draft, ModelDraft
from reporter.data.schema.heuristics import follows, has_two_classes, is_alike, labels_of, misplaced, separates
from reporter.data.schema.prediction import is_about_actuals
from reporter.data.schema.probabilities import (
    class_and_score,
    class_columns,
    is_plain_probability,
    named_scores,
    score_candidates,
)
from reporter.data.schema.quantiles import point_columns
from reporter.data.schema.target import unnamed_columns
from reporter.errors import Choice


def algorithm_columns(draft: Draft) -> list[str]:
    """Columns called ridge or XGBoost whose values could be predictions."""
    named = [name for name in draft.free() if names.is_algorithm(name) and not names.is_about_results(name)]
    named = [name for name in point_columns(named) if names.SCORE_WORDS.isdisjoint(names.words(name))]
    if "actual" not in draft.columns:
        return named
    return [name for name in named if is_alike(draft.sample[draft.columns["actual"]], draft.sample[name])]


def algorithm_score(draft: Draft) -> str | None:
    """The only `xgb_score` or `svm_raw`, if it ranks one of two classes above the other."""
    marks, sample = names.SCORE_WORDS | {"raw", "margin"}, draft.sample
    rests = {name: " ".join(names.without(name, marks)) for name in draft.free() if marks & set(names.words(name))}
    found = [name for name, rest in rests.items() if names.is_algorithm(rest) and not names.quantity(rest)]
    return found[0] if len(found) == 1 and separates(sample[draft.columns["actual"]], sample[found[0]]) else None


def are_all_labels(draft: Draft, columns: Sequence[str]) -> bool:
    """Whether each column holds just the actuals' three or more classes, as models do and features do not."""
    if "actual" not in draft.columns:
        return False
    classes, *others = (set(labels_of(draft.sample[name]).drop_nulls()) for name in (draft.columns["actual"], *columns))
    return 2 < len(classes) <= draft.sample.height / 10 and all(each == classes for each in others)


def followers(draft: Draft) -> list[str]:
    """Columns that follow the actuals, though their names do not say that they are predictions."""
    if "actual" not in draft.columns:
        return []
    sample, actual = draft.sample, draft.sample[draft.columns["actual"]]
    unnamed = point_columns(unnamed_columns(draft, []))
    return [name for name in unnamed if follows(actual, sample[name]) and not sample[name].equals(actual)]


def side_by_side(draft: Draft, predictions: Sequence[str]) -> list[ModelDraft]:
    """A model for each prediction, and for each score that is named for a model with none."""
    by_stem = defaultdict(list)
    for name in predictions:
        by_stem[names.stem(name)].append(name)
    models: list[ModelDraft] = []
    for columns in by_stem.values():
        one = class_and_score(draft, columns)
        models += [one] if one else map(ModelDraft, columns)
    if len(predictions) == 1 or draft.options.score is not None or not _is_binary(draft):
        return models
    if len(shared := list(filter(is_plain_probability, score_candidates(draft)))) == 1:
        # One probability, cut at several thresholds.
        for model in models:
            if (
                model.predicted
                and not model.score
                and not misplaced(draft.sample[model.predicted], draft.sample[shared[0]])
            ):
                model.score, model.detected = shared[0], True
    by_class = class_columns(draft)
    for stem, scores in named_scores(draft).items():
        score = max(scores, key=names.is_probability)
        if stem not in by_stem and score not in by_class and names.is_algorithm(" ".join(stem)):
            models.append(ModelDraft(score=score, detected=True))
    return models


def _is_binary(draft: Draft) -> bool:
    return "actual" in draft.columns and has_two_classes(draft.sample[draft.columns["actual"]])


def is_sure_model(draft: Draft, model: ModelDraft) -> bool:
    """A poor model counts, so long as its name and its values do not point to another quantity."""
    if "actual" not in draft.columns or not model.predicted:
        return True
    actual, values = draft.sample[draft.columns["actual"]], draft.sample[model.predicted]
    if names.is_algorithm(model.predicted) and not names.quantity(model.predicted):
        return True
    return is_about_actuals(draft, model.predicted) and (is_alike(actual, values) or follows(actual, values))


def choice_of(models: Sequence[ModelDraft]) -> Choice:
    """The options that choose these models."""
    part = "predicted" if all(model.predicted for model in models) else "score"
    columns = tuple(filter(None, (getattr(model, part) for model in models)))
    return {part: columns[0] if len(columns) == 1 else columns}


def likely_scores(draft: Draft) -> list[str]:
    """For a refusal to offer: a `risk_score` that ranks one of two classes above the other."""
    named = [name for columns in named_scores(draft).values() for name in columns] if _is_binary(draft) else []
    return [name for name in named if separates(draft.sample[draft.columns["actual"]], draft.sample[name])]
