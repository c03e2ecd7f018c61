"""Permutation importance, against scikit-learn's and against its known value."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier

from reporter.metrics.analyses.reliance import permutation_importances
from reporter.options import Options
from reporter.tracking.shuffling import shuffled_importances

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(1500, 3)), columns=list("abc"))
Y = 2 * X["a"] + X["b"] + RANDOM.normal(size=1500)
WORDS = pd.Series(np.where(Y > 0, "yes", "no"))


@pytest.mark.parametrize(
    ("model", "features", "actual", "scoring"),
    [
        (LinearRegression(), X.to_numpy(), Y, "neg_mean_squared_error"),
        (LogisticRegression(), X, 1 * (Y > 0), "neg_brier_score"),
        (RidgeClassifier(), pl.from_pandas(X), WORDS, "accuracy"),
    ],
)
def test_it_agrees_with_scikit_learn(model, features, actual, scoring):
    found = shuffled_importances(model.fit(features, actual), features, actual, Options())
    table = X if isinstance(features, pl.DataFrame) else features
    expected = permutation_importance(model, table, actual, scoring=scoring, n_repeats=20, random_state=0)
    values = [each.value for each in sorted(found.features, key=lambda each: each.feature)]
    assert values == pytest.approx(expected.importances_mean, abs=0.04 * max(values))


def test_the_budget_holds(monkeypatch):
    model, counted = LinearRegression().fit(X, Y), []
    monkeypatch.setattr(model, "predict", lambda rows: counted.append(len(rows)) or rows.to_numpy() @ model.coef_)
    found = shuffled_importances(model, X, Y, Options(importance_budget=2000))
    assert (sum(counted), found.predictions, found.unshuffled) == (2000, 2000, pytest.approx(1, abs=0.2))
    assert shuffled_importances(model, X, Y, Options(importance_budget=300)) is None


def test_the_intervals_cover():
    """With y = x + noise, shuffling x adds twice its variance to the squared error."""
    covered = []
    for random in map(np.random.default_rng, range(400)):
        x, noise = random.normal(size=(2, 300))

        def losses(rows, column, donors, x=x, noise=noise):
            return (x[rows] + noise[rows] - x[rows if column else donors]) ** 2

        first = permutation_importances(losses, "squared", ["x", "other"], np.arange(300), 50_000).features[0]
        covered.append(first.low <= 2 <= first.high)
    assert 0.93 <= np.mean(covered) <= 0.995
