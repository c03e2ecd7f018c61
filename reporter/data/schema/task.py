"""Decides the task: classes or quantities, and whether the quantities are forecasts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reporter.data.column_names import CLASS_WORDS, CONFIDENCE_WORDS, COUNT_WORDS, PROBABILITY_WORDS, words
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.values import Place, as_key, tidy, unwrap_values
from reporter.data.schema.draft import Draft
from reporter.data.schema.frameworks import FORECASTING
from reporter.data.schema.probabilities import score_candidates
from reporter.data.schema.schema import TaskKind
from reporter.dataset import Array, Floats
from reporter.errors import ChoiceError, InputError

# Up to this many whole numbers are classes; more must also behave like classes.
_FEW = 10


def decide_task(draft: Draft, holder: Draft) -> TaskKind:
    """The task that was given, else the one that the options and values show. `holder` has the actuals."""
    if _is_classification(draft, holder):
        return "classification"
    return "forecast" if _expects_forecast(draft) else "regression"


def _expects_forecast(draft: Draft) -> bool:
    options = draft.options
    if options.task:
        return options.task == "forecast"
    said = options.history or options.season or options.horizon
    return bool(said) or "cutoff" in draft.columns or draft.layout in FORECASTING


def _is_classification(draft: Draft, holder: Draft) -> bool:
    options, model = draft.options, draft.models[0]
    if options.task:
        return options.task in ("binary", "multiclass")
    if options.positive or options.threshold is not None or model.score or model.proba:
        return True
    actual = _values(holder, holder.columns["actual"])
    if _are_labels(actual):
        return True
    if _expects_forecast(draft) or options.quantile or options.benchmark:
        return False
    real = _numbers(actual)
    classes = np.unique(real[np.isfinite(real)])
    if not _are_integers(classes):
        return False
    if model.predicted is None:
        return len(classes) <= len(draft.sample.columns)
    predicted = _values(draft, model.predicted)
    if _are_labels(predicted):
        return True
    guess = _numbers(predicted)
    if not _are_integers(guess):
        is_fraction = bool(np.nanmin(guess) >= 0 and np.nanmax(guess) <= 1)
        return set(classes) in ({0, 1}, {-1, 1}) or (
            0 < len(classes) <= 2 and is_fraction and set(classes) <= {0, 1, 2}
        )
    return _integers_are_classes(real, guess, draft, holder)


def treat_fractions_as_scores(draft: Draft, actual_classes: int) -> None:
    """Makes a predicted column of fractions the score: a binary `y_pred` is as often a probability as a class."""
    for model in draft.models:
        if model.predicted and actual_classes <= 2:
            values = _values(draft, model.predicted)
            if _are_labels(values) or _are_integers(_numbers(values)):
                continue
            if not (model.score or model.proba):
                model.predicted, model.score, model.open = None, model.predicted, False
                model.detected = not draft.chosen("predicted")
            elif not draft.chosen("predicted"):
                model.predicted = None


def _values(draft: Draft, column: str) -> pl.Series:
    return unwrap_values(draft.sample[column], Place(draft.name, column))


def _are_labels(values: pl.Series) -> bool:
    if values.dtype.is_numeric():
        return False
    if values.dtype.is_temporal():
        raise InputError(f"'{values.name}' holds dates or times. Turn them into numbers, such as days.")
    few = tidy(as_key(values.drop_nulls().head(2_000))).drop_nulls()
    if values.dtype == pl.Boolean or few.str.contains(r"^0\d+$").any():
        return True
    # Numbers with a unit after them are refused as numbers, not taken for as many classes.
    are_quantities = few.str.contains(r"^\W*\d").all() and few.n_unique() > max(_FEW, len(few) / 2)
    return len(few) > 0 and numeric_share(values) <= 0.5 and not are_quantities


def _numbers(values: pl.Series) -> Floats:
    return loose_numbers(values).to_numpy()


def _are_integers(values: Floats) -> bool:
    return not np.any(values[np.isfinite(values)] % 1)


def _integers_are_classes(real: Floats, guess: Floats, draft: Draft, holder: Draft) -> bool:
    every, paired = np.concatenate([real, guess]), holder is draft
    labels = np.unique(every[np.isfinite(every)])
    if not len(labels):
        return False
    are_codes = labels[0] in (-1, 0, 1) and labels[-1] - labels[0] < 1.2 * len(labels)
    if len(labels) <= _FEW and not (are_codes or len(real) >= 4 * len(labels)):
        return False
    if any((PROBABILITY_WORDS | CONFIDENCE_WORDS).intersection(words(name)) for name in score_candidates(draft)):
        return True
    if len(labels) <= _FEW:
        said = {word for name in (holder.columns["actual"], draft.models[0].predicted) for word in words(name or "")}
        if len(labels) <= 2 or not said.isdisjoint(CLASS_WORDS):
            return True
        if said & COUNT_WORDS or _may_be_counts(real, guess if paired else None):
            raise _task_error(draft, len(labels), ("regression", "multiclass"))
        return True
    hits, nearness = _behaviour(real, guess) if paired else (0.0, 1.0)
    # A quantity's misses are near misses. A class's number says nothing about where its misses fall.
    if hits > 0.3 and nearness > 0.5 and (are_codes or len(real) >= 4 * len(labels)):
        return True
    if (hits < 0.5 and nearness < 0.5) or (not are_codes and hits < 0.5) or len(labels) > 0.9 * len(real):
        return False
    raise _task_error(draft, len(labels), ("regression", "multiclass")[:: 1 if nearness < 0.5 or hits < 0.1 else -1])


def _task_error(draft: Draft, count: int, tasks: Sequence[str]) -> ChoiceError:
    return ChoiceError(
        f"The actuals and predictions of {draft.name} are whole numbers, {count:,} different ones, which could be "
        "classes or quantities.",
        ({"task": task} for task in tasks),
    )


def _may_be_counts(real: Floats, guess: Floats | None) -> bool:
    """Counts start at 0 and thin out, unlike ratings and digits. Their misses are near, or their hits few."""
    values, counts = np.unique(real[np.isfinite(real)], return_counts=True)
    tail = counts[counts.argmax() :] if len(counts) else counts
    thins_out = len(tail) > 2 and tail[-1] < tail[0] / 3 and (np.diff(tail) <= np.sqrt(tail[:-1])).all()
    if counts.sum() < 20 or values[0] != 0:
        return False
    if len(values) == 3:
        return values[-1] <= 3 and _is_poisson(values, counts)
    if guess is None:
        return bool(thins_out)
    hits, nearness = _behaviour(real, guess)
    return bool(thins_out and (nearness < 0.85 or hits < 0.4))


def _is_poisson(values: Floats, counts: Array) -> bool:
    """Three classes often thin out too, but a count stops at 2 only where a 3 is too rare to be expected."""
    seen = np.bincount(values.astype(int), counts, minlength=4)
    mean = np.average(values, weights=counts)
    shares = np.exp(-mean) * np.array([1, mean, mean**2 / 2])
    expected = counts.sum() * np.append(shares, 1 - shares.sum())
    return bool(expected[3] < 3 and mean < 0.7 and ((seen - expected) ** 2 / expected).sum() < 14)


def _behaviour(real: Floats, guess: Floats) -> tuple[float, float]:
    """The share of exact hits beyond chance, and the size of the misses against those of shuffled predictions."""
    known = np.isfinite(real) & np.isfinite(guess)
    if not known.any():
        return 0.0, 0.0
    errors = np.abs(real - guess)[known]
    chance = np.abs(real[known] - np.random.default_rng(0).permutation(guess[known]))
    if not errors.any() or not chance.any():
        return 1.0, 1.0
    hits = 1 - np.count_nonzero(errors) / np.count_nonzero(chance)
    return float(hits), float(errors[errors > 0].mean() / chance[chance > 0].mean())
