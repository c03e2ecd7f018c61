"""What the values of a sample say about whether two columns belong together."""

import numpy as np
import polars as pl

from reporter.data import column_names as names
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.values import as_key, tidy
from reporter.dataset import Array, Floats


def paired_numbers(*columns: pl.Series) -> Floats:
    """One row for each column, over the table's rows that have a number in all."""
    numbers = np.array([loose_numbers(values).to_numpy() for values in columns])
    return numbers[:, np.isfinite(numbers).all(axis=0)]


def labels_of(values: pl.Series) -> pl.Series:
    """The labels spelt alike, whatever their type or case."""
    return as_key(values).str.to_lowercase().replace({"true": "1", "false": "0"})


def has_two_classes(values: pl.Series) -> bool:
    if values.dtype.is_nested() or values.n_unique() > 20:
        return False
    return tidy(labels_of(values.unique())).drop_nulls().n_unique() <= 2


def lies_between(values: pl.Series, low: float, high: float) -> bool:
    numbers = paired_numbers(values)[0] if not values.dtype.is_nested() else np.zeros(0)
    return bool(len(numbers) and numbers.min() >= low and numbers.max() <= high)


def tracks(actual: pl.Series, predicted: pl.Series) -> bool:
    """Whether the predictions are clearly about this column, as opposed to its being a feature."""
    if actual.dtype.is_nested() or predicted.dtype.is_nested():
        return False
    if numeric_share(predicted) > 0.5 and predicted.n_unique() > min(20, len(predicted) // 2):
        real, guess = paired_numbers(actual, predicted)
        return bool(len(real) and np.mean((real - guess) ** 2) < real.var())
    pairs = pl.DataFrame({"real": labels_of(actual), "guess": labels_of(predicted)}).drop_nulls()
    if pairs.is_empty():
        return False
    shares = [dict(pairs[side].value_counts(normalize=True).iter_rows()) for side in ("real", "guess")]
    chance = sum(share * shares[1].get(label, 0) for label, share in shares[0].items())
    return bool((pairs["real"] == pairs["guess"]).sum() / pairs.height > chance + 0.2 * (1 - chance))


def follows(actual: pl.Series, values: pl.Series) -> bool:
    """Whether the values clearly predict the actuals, as a quantity, a class or a probability."""
    return tracks(actual, values) or (lies_between(values, 0, 1) and separates(actual, values))


def is_alike(actual: pl.Series, values: pl.Series) -> bool:
    """Whether the values could be even a poor prediction: of the actuals' classes, or of their size."""
    if actual.dtype.is_nested() or values.dtype.is_nested():
        return False
    if has_two_classes(actual) and lies_between(values, 0, 1):
        return True
    if numeric_share(actual) <= 0.5 or numeric_share(values) <= 0.5 or has_two_classes(actual):
        return labels_of(values).is_in(labels_of(actual).unique().implode()).sum() > values.count() / 2
    size, its_size = np.abs(paired_numbers(actual, values)).sum(axis=1)
    return bool(its_size <= 3 * size and size <= 3 * its_size)


def distance(actual: pl.Series, values: pl.Series) -> float:
    """Orders readings, the likeliest first: the mean error, or the share of wrong labels."""
    if numeric_share(actual) > 0.5 and numeric_share(values) > 0.5 and (pairs := paired_numbers(actual, values)).size:
        return float(np.abs(pairs[0] - pairs[1]).mean())
    return float(labels_of(actual).ne_missing(labels_of(values)).sum() / len(actual))


def depends(one: pl.Series, other: pl.Series) -> bool:
    """Whether two columns of classes are clearly related, however each spells them."""
    rows, columns = (each.fill_null("").rank("dense").to_numpy() - 1 for each in (as_key(one), as_key(other)))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(rows)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return bool(((counts - expected) ** 2 / expected).sum() >= freedom + 5 * np.sqrt(2 * freedom))


def _by_score(classes: pl.Series, score: pl.Series) -> tuple[Array, Floats]:
    """Which rows have the commoner of two classes, and the scores. Empty where there are more classes."""
    if score.dtype.is_nested() or not has_two_classes(classes):
        return np.zeros(0, bool), np.zeros(0)
    rows = pl.DataFrame({"score": loose_numbers(score).fill_nan(None), "class": labels_of(classes)}).drop_nulls()
    commonest = rows["class"].eq_missing(rows["class"].mode().min())
    return commonest.to_numpy(), rows["score"].to_numpy()


def misplaced(classes: pl.Series, score: pl.Series) -> float:
    """Rows on the wrong side of a cut through the score, for each row of the rarer class."""
    commonest, scores = _by_score(classes, score)
    if not len(scores):
        return np.inf
    low = np.arange(len(scores)) < commonest.sum()
    wrong = min((commonest[np.argsort(each, kind="stable")] != low).sum() for each in (scores, -scores))
    return float(wrong / max((~commonest).sum(), 1))


def is_confidence(classes: pl.Series, score: pl.Series) -> bool:
    """Whether the score can be the predicted class's probability: above t for one class, and 1 - t for the other."""
    commonest, scores = _by_score(classes, score)
    scores = scores / 100 if is_percentage(score) else scores
    if not len(scores) or scores.max() > 1:
        return False
    return floors_add_up(scores[commonest], scores[~commonest])


def is_percentage(score: pl.Series) -> bool:
    """Whether a confidence or a probability runs to 100: as its name says, or as most of its values show."""
    if not (names.is_probability(score.name) or names.squash(score.name) in names.CONFIDENCE):
        return False
    if not lies_between(score, 0, 100):
        return False
    above = paired_numbers(score)[0] > 1.001
    says_so = "%" in score.name or not names.PERCENT_WORDS.isdisjoint(names.words(score.name))
    return bool(above.any() if says_so else above.mean() > 0.5 and not lies_between(score, 0, 10))


def floors_add_up(one: Floats, other: Floats) -> bool:
    return bool(sum(each.min() if len(each) else 0.5 for each in (one, other)) >= 1 - 1e-6)


def lead(rows: Array, scores: Floats) -> float:
    """By how many standard errors these rows outrank the others."""
    if rows.all() or not rows.any() or scores.min() == scores.max():
        return 0.0
    return float(np.corrcoef(rows, pl.Series(scores).rank().to_numpy())[0, 1] * np.sqrt(len(rows) - 1))


def separates(classes: pl.Series, score: pl.Series) -> bool:
    """Whether the score clearly ranks one of two classes above the other."""
    return abs(lead(*_by_score(classes, score))) > 3.3


def ignores_errors(actual: pl.Series, predicted: pl.Series, score: pl.Series) -> bool:
    """Whether there are rows enough to see that right predictions score no higher than wrong ones."""
    rows = pl.DataFrame({"right": labels_of(actual) == labels_of(predicted), "score": loose_numbers(score)})
    right, scores = (each.to_numpy() for each in rows.fill_nan(None).drop_nulls())
    return bool((~right).sum() >= 20 and lead(right, scores) < 2)
