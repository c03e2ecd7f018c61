"""Finds the columns of actuals and predictions, and refuses where there are two readings."""

from collections.abc import Sequence
from itertools import permutations
from typing import Literal

from reporter.data import column_names as names
from reporter.data.engine.table import is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.numbers import numeric_share
from reporter.data.parse.values import format_list
from reporter.data.schema import frameworks
from reporter.data.schema.draft import Draft, ModelDraft, start_draft
from reporter.data.schema.heuristics import distance, follows, tracks
from reporter.data.schema.keys import detect_keys
from reporter.data.schema.loose_names import pass_over_loose_names
from reporter.data.schema.models import (
    algorithm_columns,
    algorithm_score,
    are_all_labels,
    choice_of,
    followers,
    is_sure_model,
    likely_scores,
    side_by_side,
)
from reporter.data.schema.prediction import (
    alternative_predictions,
    is_about_actuals,
    is_feature,
    marked_predictions,
    unmarked_decision,
)
from reporter.data.schema.probabilities import (
    bound_in_order,
    class_and_score,
    class_columns,
    favour_own_classes,
    is_decision_of,
    might_have_scores,
    score_candidates,
)
from reporter.data.schema.quantiles import chosen_quantiles, find_quantiles
from reporter.data.schema.recodings import set_recodings_aside
from reporter.data.schema.series import detect_series
from reporter.data.schema.target import actual_candidates, likely_actuals, unnamed_columns, with_alternatives
from reporter.data.schema.unnamed import only_quantity, partner_by_error
from reporter.errors import Choice, ChoiceError, InputError
from reporter.options import Options

# How many of a table's models are wanted. "likeliest" leaves a baseline_pred out where there is a plain y_pred.
Wanted = Literal["one", "likeliest", "all"]


class ColumnsNotFoundError(ChoiceError):
    """The table lacks actuals or predictions by any known name, so its choices are guesses."""


def assign_columns(opened: OpenedTable, options: Options, wanted: Wanted, *, own_actuals: bool = True) -> Draft:
    """A table's draft: as the options say, else as its layout or its names say.

    Without `own_actuals`, another table holds them.
    """
    draft = start_draft(opened, options, own_actuals=own_actuals)
    draft.models = _chosen_models(draft)
    _refuse_ranking(draft)
    set_recodings_aside(draft)
    detect_keys(draft)
    pass_over_loose_names(draft)
    found = frameworks.recognise(draft) or _pairs(draft)
    actuals = [draft.columns["actual"]] if "actual" in draft.columns else []
    predictions = found.predictions or marked_predictions(draft)
    chosen = [model.predicted for model in draft.models if model.predicted]
    if own_actuals and not actuals:
        actuals = found.actuals or with_alternatives(
            draft, actual_candidates(draft, chosen or predictions), chosen or predictions
        )
    if own_actuals and not actuals and (known := chosen or predictions):
        draft.deduced = partner_by_error(draft, known[0]) or only_quantity(draft, known)
        actuals = [draft.deduced] if draft.deduced else []
    if len(actuals) > 1:
        raise _actuals_error(draft, actuals, [] if chosen else predictions)
    if actuals:
        draft.columns["actual"] = actuals[0]
    elif own_actuals:
        raise _no_actuals_error(draft, chosen or predictions or algorithm_columns(draft))
    if found.doubtful and not options.predicted:
        raise _models_error(draft, [*map(ModelDraft, found.predictions)], [*map(ModelDraft, found.doubtful)], wanted)
    draft.layout = found.name
    _complete_models(draft, [name for name in predictions if name not in actuals], wanted, bool(found.predictions))
    if len(draft.models) > 1 and wanted == "one":
        raise _models_error(draft, draft.models, [], wanted)
    if any(model.predicted in actuals or model.score in actuals for model in draft.models):
        raise InputError(f"'{actuals[0]}' is named as both the actual and the prediction. Choose two columns.")
    draft.output_columns.update(predictions)
    if actuals:
        sample = draft.sample
        draft.output_columns.update(
            name for name in algorithm_columns(draft) if follows(sample[actuals[0]], sample[name])
        )
    find_quantiles(draft)
    detect_series(draft)
    draft.refuse_twins()
    return draft


def _refuse_ranking(draft: Draft) -> None:
    sample = draft.sample
    queries = [] if draft.options.task else draft.named_like(names.QUERY)
    if not queries or sample[queries[0]].dtype.is_nested():
        return
    # A sample holds few rows of each of a large table's queries.
    repeats = sample.height - sample[queries[0]].n_unique()
    if repeats < max(1, 0.4 * sample.height**2 / draft.opened.table.height):
        return
    marks = names.SCORE_WORDS | names.PREDICTED_WORDS | {"rank"}
    scores = [name for name in sample.columns if not marks.isdisjoint(names.words(name))]
    if any(numeric_share(sample[name]) > 0.5 and sample[name].n_unique() > 2 for name in scores):
        raise InputError(
            f"{draft.name} holds scores grouped by '{queries[0]}', which is a ranking. Rankings are not evaluated: "
            "there is no NDCG or MRR. To judge each row on its own, say --task binary or --task regression."
        )


def _not_found_error(draft: Draft, what: str, choices: Sequence[Choice], cure: str) -> ColumnsNotFoundError:
    present = format_list((name for name in draft.sample.columns if not is_internal(name)), 20)
    return ColumnsNotFoundError(
        f"No column of {draft.name} is recognised as the {what}. Its columns are {present}.",
        choices,
        f"Name them with {cure}.",
    )


def _no_actuals_error(draft: Draft, predictions: Sequence[str]) -> ColumnsNotFoundError:
    if predictions or draft.models[0].numbers() or might_have_scores(draft):
        choices = [{"actual": name} for name in likely_actuals(draft, predictions)]
        return _not_found_error(
            draft, "actual values", choices, "--actual COLUMN, or join another table with --actuals FILE"
        )
    sample, last = draft.sample, unnamed_columns(draft, [])[-6:]
    pairs = [(one, other) for one, other in permutations(last, 2) if tracks(sample[one], sample[other])]
    pairs.sort(key=lambda pair: distance(sample[pair[0]], sample[pair[1]]))
    choices = [{"actual": one, "predicted": other} for one, other in pairs]
    return _not_found_error(
        draft, "actual values or the predictions", choices, "--actual COLUMN and --predicted COLUMN"
    )


def no_predictions_error(draft: Draft) -> ColumnsNotFoundError:
    columns = _by_distance(draft, [*dict.fromkeys([*algorithm_columns(draft), *followers(draft)])])
    choices: list[Choice] = [{"predicted": name} for name in columns]
    if len(columns) > 1:
        choices.insert(0, {"predicted": tuple(name for name in draft.sample.columns if name in columns)})
    choices += [*bound_in_order(draft, score_candidates(draft)), *({"score": name} for name in likely_scores(draft))]
    cure = "--actual COLUMN and --predicted COLUMN, --score COLUMN or --proba LABEL=COLUMN"
    return _not_found_error(draft, "predictions", choices, cure)


def _pairs(draft: Draft) -> frameworks.Layout:
    """As in actual_time and predicted_time, where the quantity's name would otherwise suggest another role."""
    columns = draft.sample.columns
    if any(
        names.subject(name, marks) is not None
        for name in columns
        for marks in (names.ACTUAL_WORDS, names.PREDICTED_WORDS)
    ):
        return frameworks.Layout()
    marked = [name for name in columns if not names.PREDICTED_WORDS.isdisjoint(names.words(name))]
    predictions = {names.without(name, names.PREDICTED_WORDS): name for name in marked}
    others = [name for name in columns if name not in predictions.values() and not is_internal(name)]
    pairs = {name: predictions.get(names.without(name, names.ACTUAL_WORDS)) for name in others}
    return frameworks.Layout(None, [name for name in pairs if pairs[name]], [name for name in pairs.values() if name])


def _chosen_models(draft: Draft) -> list[ModelDraft]:
    options = draft.options
    predicted = [draft.find(name, "predicted") for name in options.predicted or () if name]
    scores = [draft.find(name, "score") for name in options.score or () if name]
    count = max(len(predicted), len(scores), 1)
    if predicted and scores and len(predicted) != len(scores):
        raise InputError("Each --predicted pairs with one --score. Give as many of each, or only one kind.")
    if count > 1 and (options.proba or options.quantile):
        raise InputError("--proba and --quantile describe one model. Put each model in a table of its own.")
    if scores and options.proba:
        raise InputError("--score and --proba both give the model's scores. Use one of them.")
    proba = {label: draft.find(name, "proba") for label, name in (options.proba or {}).items()}
    return [
        ModelDraft(predicted[at] if predicted else None, scores[at] if scores else None, proba, chosen_quantiles(draft))
        for at in range(count)
    ]


def _complete_models(draft: Draft, predictions: list[str], wanted: Wanted, by_layout: bool) -> None:
    """Adds what was not chosen, unless it may belong to another model."""
    first, options = draft.models[0], draft.options
    if len(predictions) > 1:
        # As in pred_cat and pred_dog.
        predictions = sorted(set(predictions) - class_columns(draft), key=predictions.index)
    likeliest = _likeliest(draft, predictions)
    compared = predictions if wanted == "all" else likeliest
    if first.predicted or len(draft.models) > 1:
        alone = len(draft.models) == 1 and (not likeliest or _is_plain(first.predicted))
        first.open = alone and options.score is None and not first.proba
    elif first.score or first.proba:
        stem = names.stem(first.score or "")
        likeliest = [name for name in predictions if stem and names.stem(name) == stem] or likeliest
        if options.predicted is None and len(likeliest) == 1 and is_decision_of(draft, likeliest[0], first):
            first.predicted = likeliest[0]
        elif options.predicted is None and first.score and not likeliest:
            first.predicted = unmarked_decision(draft, [first.score])
    elif options.predicted is None and options.score is None and (one := class_and_score(draft, predictions)):
        draft.models = [one]
    elif options.predicted is None and (bound := bound_in_order(draft, predictions)):
        if not favour_own_classes(draft, bound[0]["proba"]):
            problem = f"{format_list(predictions)} in {draft.name} add up to 1, but their names match no class."
            raise ChoiceError(problem, bound, "That takes them for the classes' probabilities, in order.")
        first.proba, first.detected = bound[0]["proba"], True
    elif not (predictions or might_have_scores(draft) or len(side_by_side(draft, [])) > 1):
        draft.models = _unmarked_models(draft, wanted)
    elif options.predicted is None and len(models := side_by_side(draft, compared)) > 1:
        sure = [model for model in models if by_layout or is_sure_model(draft, model)]
        if len(sure) < len(models) and (wanted != "all" or len(likeliest) > 1 or len(sure) < 2):
            raise _models_error(draft, sure, [model for model in models if model not in sure], wanted)
        draft.models = sure
    else:
        if options.predicted is None:
            first.predicted = likeliest[0] if likeliest and by_layout else _checked(draft, likeliest, predictions)
        first.open = options.score is None


def _unmarked_models(draft: Draft, wanted: Wanted) -> list[ModelDraft]:
    """Columns named for algorithms. A lone one may be a feature, and any other column that follows, a model."""
    named, following = algorithm_columns(draft), followers(draft)
    others = [name for name in following if name not in named and names.YARDSTICK_WORDS.isdisjoint(names.words(name))]
    if not named and "actual" in draft.columns:
        if partner := partner_by_error(draft, draft.columns["actual"]):
            draft.deduced = partner
            return [ModelDraft(partner)]
        if (score := algorithm_score(draft)) and set(following) <= {score}:
            return [ModelDraft(score=score, detected=True)]
    if not named or (len(named) == 1 and named[0] not in following):
        raise no_predictions_error(draft)
    if len(named) > 1 and are_all_labels(draft, [*named, *others]):
        named, others = [name for name in draft.free() if name in (*named, *others)], []
    if others:
        raise _models_error(draft, [*map(ModelDraft, named)], [*map(ModelDraft, others)], wanted)
    return [ModelDraft(name, open=len(named) == 1) for name in named]


def _checked(draft: Draft, likeliest: list[str], predictions: list[str]) -> str | None:
    """The one prediction that the names suggest, if the values allow no other reading."""
    with_scores = draft.options.score is None and draft.options.task not in ("regression", "forecast")
    if not likeliest:
        return unmarked_decision(draft, score_candidates(draft)) if with_scores and not class_columns(draft) else None
    if with_scores and is_feature(draft, likeliest[0]):
        return None
    readings = draft.drop_copies([*likeliest, *alternative_predictions(draft, likeliest[0], predictions)])
    if len(readings) > 1:
        raise _models_error(draft, [], [*map(ModelDraft, readings)], "likeliest")
    if not is_about_actuals(draft, likeliest[0]):
        raise ChoiceError(
            f"'{likeliest[0]}' in {draft.name} does not follow '{draft.columns['actual']}', and may predict something "
            "else.",
            [{"predicted": likeliest[0]}],
            "If it is a feature, the table has no predictions.",
        )
    return likeliest[0]


def _is_plain(name: str | None) -> bool:
    return name is not None and names.subject(name, names.PREDICTED_WORDS) == ()


def _likeliest(draft: Draft, predictions: Sequence[str]) -> list[str]:
    """Those about the same quantity as the actuals, else those with plain names, else all."""
    actual = draft.columns.get("actual", "")
    about = names.subject(actual, names.ACTUAL_WORDS) or names.topic(names.words(actual))
    same = [name for name in predictions if about and names.subject(name, names.PREDICTED_WORDS) == about]
    if not same and len(same := [name for name in predictions if about and names.quantity(name) == about]) > 1:
        # Where several models are named for it, so are those whose names are unknown.
        same = [name for name in predictions if set(about) <= set(names.quantity(name))]
    return draft.drop_copies(same or list(filter(_is_plain, predictions)) or predictions)


def _by_distance(draft: Draft, columns: list[str]) -> list[str]:
    if "actual" not in draft.columns:
        return columns
    return sorted(columns, key=lambda name: distance(draft.sample[draft.columns["actual"]], draft.sample[name]))


def _actuals_error(draft: Draft, actuals: Sequence[str], predictions: Sequence[str]) -> ChoiceError:
    choices: list[Choice] = []
    for actual in actuals:
        draft.columns["actual"] = actual
        likeliest = _likeliest(draft, predictions)
        choices.append({"actual": actual, "predicted": likeliest[0]} if len(likeliest) == 1 else {"actual": actual})
    return ChoiceError(
        f"Several columns of {draft.name} could hold the actual values.",
        choices,
        "To report on several outputs or labels together, repeat --actual and --predicted in pairs.",
    )


def _models_error(draft: Draft, sure: list[ModelDraft], doubtful: list[ModelDraft], wanted: Wanted) -> ChoiceError:
    """Offers the models together, with and without the doubtful ones, and each alone."""
    by_column = {str(model.predicted or model.score): model for model in doubtful}
    doubtful = [by_column[name] for name in _by_distance(draft, list(by_column))]
    together = [] if wanted == "one" else [each for each in (sure, sure + doubtful) if len(each) > 1]
    if set(by_column) <= set(followers(draft)):
        # A comparison that lacks the best model misleads more than one with a feature in it.
        together.reverse()
    alone = [[model] for model in sure + doubtful]
    readings = together + alone if len(sure) > 1 or wanted == "all" else alone + together
    problem = f"{draft.name} holds several models. Gates, and a comparison with other tables, take one of them."
    if doubtful:
        problem = f"It is not clear which columns of {draft.name} are predictions of the actuals."
    return ChoiceError(problem, map(choice_of, readings))
