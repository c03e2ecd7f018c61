"""Tells which of a run's evaluations is the final one, or why that cannot be told."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reporter.capture.evaluations import UNTRACED, Evaluation, RunNotes
from reporter.capture.predictions import Fit
from reporter.capture.rows import merged
from reporter.model_outputs import ModelKind


class UnclearError(Exception):
    """Says why no predictions can be called the final ones."""


class Final(NamedTuple):
    actual: np.ndarray
    kind: ModelKind
    outputs: dict[str, Any]
    # Further keywords for `log_report`.
    extras: dict[str, Any]


def final_predictions(notes: RunNotes, fits: Sequence[Fit]) -> Final:
    """`fits` are the latest, against which a model whose fitting was not seen is checked."""
    if notes.doubt:
        raise UnclearError(notes.doubt)
    if not notes.saw_metric:
        raise UnclearError("The script fitted a model, but did not evaluate it with scikit-learn's metrics or `score`.")
    evaluation = _final_evaluation(notes, fits)
    fitted = evaluation.source.fit.actuals
    is_out_of_fold = all(fitted and fitted.repeats(each) for each in notes.untraced.values())
    if evaluation.actual_rows.key in notes.parts or not is_out_of_fold:
        raise UnclearError(UNTRACED)
    given = dict(evaluation.given)
    weights, positives = given.pop("weight"), given.pop("positive", [])
    if "proba" in given:
        given = {role: given[role] for role in ("predicted", "proba") if role in given}
    if any(len(each) > 1 for each in given.values()):
        raise UnclearError("The script evaluated several versions of the predictions, as at several thresholds.")
    if len(weights) > 1 and not any(each is None for each in weights):
        raise UnclearError("The script evaluated the predictions with several sets of weights.")
    outputs = {str(role): values[0] for role, values in given.items()}
    extras = {
        "weight": weights[0] if len(weights) == 1 else None,
        "positive": positives[0] if len(positives) == 1 and len(set(evaluation.actual.tolist())) <= 2 else None,
        "features": evaluation.source.features,
    }
    kind = evaluation.source.fit.kind
    if _speaks_for_the_classes(evaluation, outputs):
        outputs = {str(role): values for role, values in evaluation.outputs.items()} | outputs
    elif "proba" not in outputs and "margin" not in outputs:
        is_amount = kind.is_regressor and "score" not in outputs and len(set(outputs["predicted"].tolist())) > 2
        kind = ModelKind(is_regressor=is_amount)
    if len(kind.classes) != 2:
        outputs.pop("margin", None)
    return Final(evaluation.actual, kind, outputs, {name: value for name, value in extras.items() if value is not None})


def _final_evaluation(notes: RunNotes, fits: Sequence[Fit]) -> Evaluation:
    held_out = [each for each in notes.evaluations if not _was_fitted_on(each.source.fit, each, fits)]
    if not held_out:
        if (notes.evaluations or notes.saw_training_rows) and not notes.untraced:
            raise UnclearError("The script evaluated only on rows that include training rows.")
        raise UnclearError(
            "The script evaluated several outputs at once." if notes.saw_several_outputs else UNTRACED,
        )
    left = [each for each in held_out if not any(_gives_way(each, other, held_out) for other in held_out)]
    if len(left) != 1:
        listed = [f"{each.source.fit.name} on {len(each.actual):,} rows" for each in left or held_out]
        more = f" and {len(listed) - 5} more" if len(listed) > 5 else ""
        raise UnclearError(f"The script evaluated several models or sets of rows: {', '.join(listed[:5])}{more}.")
    if left[0].source.fit.stopped_early and _was_watched(left[0]):
        raise UnclearError("The script evaluated only on the rows that stopped the training early, which flatter it.")
    return left[0]


def _was_fitted_on(fit: Fit, evaluation: Evaluation, stand_ins: Sequence[Fit] = ()) -> bool:
    fits = [fit] if fit.rows else stand_ins
    return any(
        (each.rows and merged(each.rows).overlaps(evaluation.source.rows))
        or (each.actuals and each.actuals.repeats(evaluation.actual_rows))
        for each in fits
    )


def _was_watched(evaluation: Evaluation) -> bool:
    return any(rows.overlaps(evaluation.source.rows) for rows in evaluation.source.fit.watched)


def _gives_way(one: Evaluation, other: Evaluation, in_order: list[Evaluation]) -> bool:
    """Whether the first is only a step towards the other, or a view of it."""
    mine, theirs = one.source, other.source
    is_named_so = (one.split, other.split) == ("validation", "test")
    if mine.fit is not theirs.fit:
        if is_named_so and in_order.index(one) < in_order.index(other):
            return True
        # Three in a row are a backtest's folds, unless equal folds lead up to a test set of another size.
        is_set_apart = not _are_one_size(one, other)
        return _precedes(one, other) and all(
            is_set_apart and _are_one_size(each, one) for each in in_order if _precedes(each, one)
        )
    if mine.is_like(theirs):
        return one is not other and _is_recoding(one, other)
    if _was_watched(one) != _was_watched(other):
        return _was_watched(one)
    is_within = theirs.rows.share_of(mine.rows) == 1 and theirs.rows.overlaps(mine.rows)
    return is_named_so or (len(mine.rows) < len(theirs.rows) and is_within)


def _precedes(one: Evaluation, other: Evaluation) -> bool:
    """Whether the other's model went on to be fitted on the first's rows."""
    return _was_fitted_on(other.source.fit, one) and not _was_fitted_on(one.source.fit, other)


def _are_one_size(one: Evaluation, other: Evaluation) -> bool:
    return abs(len(one.actual) - len(other.actual)) <= 1


def _is_recoding(one: Evaluation, other: Evaluation) -> bool:
    """Of the other's actuals: their logarithms, one class against the rest, or the same classes under other names."""
    kind = one.source.fit.kind
    if kind.is_regressor and other.actual.dtype.kind in "iuf" and one.actual.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return any(np.allclose(one.actual, log(other.actual)) for log in (np.log, np.log1p, np.log10))
    pairs = set(zip(one.actual.tolist(), other.actual.tolist(), strict=True))
    own, others = ({pair[side] for pair in pairs} for side in (0, 1))
    classes = set(kind.classes)
    return len(pairs) == len(others) and (len(own) < len(others) or (others <= classes and not own <= classes))


def _speaks_for_the_classes(evaluation: Evaluation, given: dict[str, Any]) -> bool:
    """Whether what was evaluated is in the model's own classes, so that its other outputs belong beside it."""
    classes, outputs = evaluation.source.fit.kind.classes, evaluation.outputs
    if not classes or "score" in given:
        return False
    if "predicted" not in given or np.array_equal(given["predicted"], outputs.get("predicted", ())):
        return True
    decisions, scores = given["predicted"], outputs.get("proba", outputs.get("margin"))
    if scores is None or not set(decisions.tolist()) <= set(classes):
        return False
    if len(classes) > 2:
        return scores.ndim == 2 and np.array_equal(decisions, np.array(classes)[scores.argmax(axis=1)])
    scores, chosen = scores if scores.ndim == 1 else scores[:, 1], decisions == classes[1]
    return bool(scores[chosen].min(initial=np.inf) >= scores[~chosen].max(initial=-np.inf))
