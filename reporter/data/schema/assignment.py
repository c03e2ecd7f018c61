"""Finds the columns of actuals and predictions, and refuses where there are two readings."""

from collections.abc import Sequence

from reporter.data import column_names as names
from reporter.data.engine.table import is_internal
from reporter.data.io.files import OpenedTable
from reporter.data.parse.values import format_flag, format_list
from reporter.data.schema import frameworks
from reporter.data.schema.draft import Draft, ModelDraft, start_draft
from reporter.data.schema.heuristics import tracks
from reporter.data.schema.keys import detect_keys
from reporter.data.schema.prediction import alternative_predictions, is_feature, unmarked_decision
from reporter.data.schema.probabilities import (
    class_and_score,
    class_columns,
    is_decision_of,
    might_have_scores,
    score_candidates,
)
from reporter.data.schema.quantiles import chosen_quantiles, find_quantiles, median_column
from reporter.data.schema.target import actual_candidates, unnamed_columns, with_alternatives
from reporter.errors import InputError
from reporter.options import Options


class ColumnsNotFoundError(InputError):
    """The table lacks actuals or predictions, as opposed to holding several readings of them."""


def assign_columns(opened: OpenedTable, options: Options, *, several: bool, own_actuals: bool = True) -> Draft:
    """A table's draft: as the options say, else as its layout or its names say.

    `several` allows more than one model. Without `own_actuals`, another table holds them.
    """
    draft = start_draft(opened, options, own_actuals=own_actuals)
    draft.models = _chosen_models(draft)
    detect_keys(draft)
    found = frameworks.recognise(draft) or _pairs(draft)
    actuals = [draft.columns["actual"]] if "actual" in draft.columns else []
    predictions = found.predictions or _predictions(draft)
    if own_actuals and not actuals:
        chosen = [model.predicted for model in draft.models if model.predicted]
        actuals = found.actuals or with_alternatives(
            draft, actual_candidates(draft, chosen or predictions), chosen or predictions
        )
    if len(actuals) > 1:
        raise _ambiguity_error(draft, actuals, predictions)
    if actuals:
        draft.columns["actual"] = actuals[0]
    if found.doubtful and not options.predicted:
        raise _ambiguity_error(draft, actuals or [None], [*found.predictions, *found.doubtful], narrow=False)
    draft.layout = found.name
    _complete_models(draft, [name for name in predictions if name not in actuals], several, bool(found.predictions))
    if own_actuals and not actuals:
        sample, predicted = draft.sample, draft.models[0].predicted
        likely = [name for name in unnamed_columns(draft, []) if predicted and tracks(sample[name], sample[predicted])]
        example = f" (perhaps {format_flag('--actual', likely[0])})" if likely else ""
        raise _not_found_error(
            draft, "actual values", f"--actual COLUMN{example}, or join another table with --actuals FILE"
        )
    if len(draft.models) > 1 and not several:
        raise InputError("A report is about one model. Name one, or give several to `reporter compare`.")
    if any(model.predicted in actuals or model.score in actuals for model in draft.models):
        raise InputError(f"'{actuals[0]}' is named as both the actual and the prediction. Choose two columns.")
    draft.output_columns.update(predictions)
    find_quantiles(draft)
    draft.refuse_twins()
    return draft


def _not_found_error(draft: Draft, what: str, cure: str) -> ColumnsNotFoundError:
    present = format_list((name for name in draft.sample.columns if not is_internal(name)), 20)
    return ColumnsNotFoundError(
        f"No column of {draft.name} is recognised as the {what}. Its columns are {present}.\nName them with {cure}."
    )


def no_predictions_error(draft: Draft) -> ColumnsNotFoundError:
    return _not_found_error(
        draft, "predictions", "--actual COLUMN and --predicted COLUMN, --score COLUMN or --proba LABEL=COLUMN"
    )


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


def _predictions(draft: Draft) -> list[str]:
    free = draft.free()
    marked = [name for name in free if names.subject(name, names.PREDICTED_WORDS) is not None]
    marked = [name for name in marked if not name.startswith(".pred_") or name == ".pred_class"]
    return marked or [name for name in free if names.squash(name) in names.PLAIN_PREDICTED] or median_column(draft)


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


def _complete_models(draft: Draft, predictions: list[str], several: bool, by_layout: bool) -> None:
    """Adds what was not chosen, unless it may belong to another model."""
    first, options = draft.models[0], draft.options
    if len(predictions) > 1:
        # As in pred_cat and pred_dog.
        predictions = sorted(set(predictions) - class_columns(draft), key=predictions.index)
    likeliest = _likeliest(draft, predictions)
    if first.predicted or len(draft.models) > 1:
        alone = len(draft.models) == 1 and (not likeliest or _is_plain(first.predicted))
        first.open = alone and options.score is None and not first.proba
    elif first.score or first.proba:
        if options.predicted is None and len(likeliest) == 1 and is_decision_of(draft, likeliest[0], first):
            first.predicted = likeliest[0]
        elif options.predicted is None and first.score and not likeliest:
            first.predicted = unmarked_decision(draft, [first.score])
    elif options.predicted is None and options.score is None and (one := class_and_score(draft, predictions)):
        draft.models = [one]
    elif several and len(predictions) > 1 and not might_have_scores(draft):
        draft.models = [ModelDraft(name) for name in predictions]
    elif len(likeliest) > 1:
        raise _ambiguity_error(draft, [draft.columns.get("actual")], likeliest)
    elif likeliest or might_have_scores(draft):
        if options.predicted is None:
            first.predicted = likeliest[0] if likeliest and by_layout else _checked(draft, likeliest, predictions)
        first.open = options.score is None
    else:
        raise no_predictions_error(draft)


def _checked(draft: Draft, likeliest: list[str], predictions: list[str]) -> str | None:
    """The one prediction that the names suggest, if the values allow no other reading."""
    with_scores = draft.options.score is None and draft.options.task not in ("regression", "forecast")
    if not likeliest:
        return unmarked_decision(draft, score_candidates(draft)) if with_scores and not class_columns(draft) else None
    if with_scores and is_feature(draft, likeliest[0]):
        return None
    readings = draft.drop_copies([*likeliest, *alternative_predictions(draft, likeliest[0], predictions)])
    if len(readings) > 1:
        raise _ambiguity_error(draft, [draft.columns.get("actual")], readings, narrow=False)
    return likeliest[0]


def _is_plain(name: str | None) -> bool:
    return name is not None and names.subject(name, names.PREDICTED_WORDS) == ()


def _likeliest(draft: Draft, predictions: Sequence[str]) -> list[str]:
    """Those about the same quantity as the actuals, else those with plain names, else all."""
    actual = draft.columns.get("actual", "")
    about = names.subject(actual, names.ACTUAL_WORDS) or names.topic(names.words(actual))
    same = [name for name in predictions if about and names.subject(name, names.PREDICTED_WORDS) == about]
    return draft.drop_copies(same or list(filter(_is_plain, predictions)) or predictions)


def _ambiguity_error(
    draft: Draft, actuals: Sequence[str | None], predictions: Sequence[str], narrow: bool = True
) -> InputError:
    readings = []
    for actual in actuals:
        draft.columns["actual"] = actual or ""
        start = f"{format_flag('--actual', actual)} " if actual else ""
        models = _likeliest(draft, predictions) if narrow else predictions
        readings += [start + format_flag("--predicted", name) for name in models] or [start]
    note = "To set several models side by side, use `reporter compare` with a --predicted for each."
    if len(actuals) > 1:
        note = "A report is about one output: multi-output and multi-label tables are not evaluated as a whole."
    choices = "".join(f"\n  {reading}" for reading in readings[:12])
    return InputError(f"There are {len(readings)} ways to read {draft.name}. Choose one:{choices}\n{note}")
