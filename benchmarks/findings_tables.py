"""Random tables for findings.py: sound models, models with one planted fault, and models of equal quality.

A sound model predicts the true conditional mean, or the true probabilities. Every table also has columns for the
search for weak groups to try: some irrelevant, and the input that drives the outcome.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator

from reporter.dataset import Array

Trial = tuple[pl.DataFrame, dict[str, Any]]
SEASON, HORIZON, PAST = 7, 10, 28

# Each has mean 0 and variance 1.
SHAPES: dict[str, Callable[[Generator, int], Array]] = {
    "normal": lambda random, n: random.normal(size=n),
    "Laplace": lambda random, n: random.laplace(size=n) / 2**0.5,
    "t(3)": lambda random, n: random.standard_t(3, n) / 3**0.5,
    "skewed": lambda random, n: random.exponential(size=n) - 1,
}


def noise(random: Generator, n: int, shape: str | None = None) -> Array:
    return SHAPES[shape or random.choice(list(SHAPES))](random, n)


def table(random: Generator, n: int, **columns: Array) -> pl.DataFrame:
    region = pl.Series(list("abcde")).gather(random.integers(5, size=n))
    channel = pl.Series([f"c{each}" for each in range(12)]).gather(random.integers(12, size=n))
    return pl.DataFrame({"region": region, "channel": channel, "age": random.uniform(18, 80, n), **columns})


def changed(trial: Trial, options: dict[str, Any] | None = None, **columns: Any) -> Trial:
    return trial[0].with_columns(**columns), trial[1] | (options or {})


# Regression: y = 100 + 20x + 10 × noise


Y, P = pl.col("y_true"), pl.col("y_pred")
IN_GROUP = pl.col("region") == "a"


def regression(random: Generator, n: int, shape: str | None = None) -> Trial:
    x = random.normal(size=n)
    mean = 100 + 20 * x
    return table(random, n, x=x, y_true=mean + 10 * noise(random, n, shape), y_pred=mean), {"task": "regression"}


def proportional(random: Generator, n: int) -> Trial:
    x = random.normal(size=n)
    mean = 100 * np.exp(random.uniform(0.3, 1) * x)
    return table(random, n, x=x, y_true=mean * random.gamma(25, 1 / 25, n), y_pred=mean), {"task": "regression"}


def stretched(trial: Trial, factor: Any, options: dict[str, Any] | None = None, **columns: Any) -> Trial:
    """With the errors multiplied."""
    return changed(trial, options, y_true=P + (Y - P) * factor, **columns)


def with_bounds(random: Generator, n: int, reach: float) -> Trial:
    options = {"quantile": {"0.1": "lower", "0.9": "upper"}}
    return changed(regression(random, n, "normal"), options, lower=P - 10 * reach, upper=P + 10 * reach)


def with_training(random: Generator, n: int, factor: float) -> Trial:
    training = pl.Series(np.arange(2 * n) < n)
    split = pl.when(training).then(pl.lit("train")).otherwise(pl.lit("test"))
    return stretched(
        regression(random, 2 * n), 1 - (1 - factor) * training.cast(float), {"split": "split"}, split=split
    )


def over_time(random: Generator, n: int, growth: float) -> Trial:
    """Errors with an autocorrelation of 0.5."""
    from scipy.signal import lfilter

    error = lfilter([0.75**0.5], [1, -0.5], noise(random, n)) * np.linspace(1, growth, n)
    return changed(regression(random, n), {"time": "t"}, y_true=P + 10 * pl.Series(error), t=pl.int_range(n))


def contaminated(random: Generator, n: int, rows: int, factor: float) -> Trial:
    return changed(
        regression(random, n), y_true=Y + 10 * factor * pl.Series(np.resize([1, -1], n) * (np.arange(n) < rows))
    )


def median_judged(random: Generator, n: int) -> Trial:
    return changed(regression(random, n, "skewed"), {"loss": "mse", "primary": "mae"})


# Forecasts: seasonal series of very different sizes, each with autocorrelated noise


def panel(random: Generator, n: int, models: int = 0, miss: float = 0) -> Trial:
    from scipy.signal import lfilter

    series, steps = n // HORIZON, np.arange(PAST + HORIZON)
    level = np.exp(random.normal(5, 1, (series, 1)))
    mean = level * (1 + 0.3 * np.sin(2 * np.pi * (steps / SEASON + random.random((series, 1)))))
    wander = lfilter([0.75**0.5], [1, -0.5], noise(random, mean.size).reshape(mean.shape))
    actual = mean + 0.1 * level * wander
    keys = {"unique_id": np.repeat(np.arange(series), len(steps)), "ds": np.tile(steps, series)}
    rows = pl.DataFrame(keys | {"y_true": actual.ravel()})
    future = (mean[:, PAST:], level)

    def forecast(error: float) -> Array:
        return (future[0] + error * future[1] * random.normal(size=future[0].shape)).ravel()

    forecasts = {f"m{each}": forecast(0.05) for each in range(models)} or {"y_pred": forecast(miss)}
    tested = table(random, series * HORIZON, **forecasts).hstack(rows.filter(pl.col("ds") >= PAST))
    options = {"series": "unique_id", "time": "ds", "season": SEASON, "history": rows.filter(pl.col("ds") < PAST)}
    return tested, options | ({"predicted": list(forecasts)} if models else {})


def wandering(random: Generator, n: int) -> Trial:
    """One seasonal series whose level is a random walk, forecast from a single origin."""
    steps = np.arange(-n, n)
    season = 20 * np.sin(2 * np.pi * steps / SEASON)
    level = 500 + np.cumsum(random.normal(size=2 * n)) * random.uniform(2, 20) / n**0.5
    rows = pl.DataFrame({"ds": steps + n, "y_true": level + season + 5 * noise(random, 2 * n)})
    tested = table(random, n, y_pred=level[n - 1] + season[n:]).hstack(rows[n:])
    return tested, {"time": "ds", "season": SEASON, "history": rows[:n]}


# Classification: each class is a normal cloud, so the true probabilities are known


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def binary(random: Generator, n: int, prevalence: float = 0.3, sharpness: float = 1, apart: float = 0) -> Trial:
    """ROC-AUC is 0.76 to 0.96. A class is made common enough to expect 20 rows: with fewer, a warning is due."""
    prevalence, apart = max(prevalence, 20 / n), apart or random.uniform(1, 2.5)
    y = (random.random(n) < prevalence).astype(int)
    x = random.normal(size=n) + apart * (y - 0.5)
    odds = apart * x + np.log(prevalence / (1 - prevalence))
    return table(random, n, x=x, y_true=y, y_score=sigmoid(sharpness * odds)), {"score": "y_score"}


def cut(trial: Trial, at: float) -> Trial:
    return changed(trial, y_pred=(pl.col("x") >= at).cast(int))


def flipped(random: Generator, n: int) -> Trial:
    frame, _ = cut(binary(random, n, apart=2.5), 0)
    flip = IN_GROUP & pl.Series(random.random(n) < 0.2)
    return frame.with_columns(y_pred=pl.when(flip).then(1 - P).otherwise(P)).drop("x", "y_score"), {}


def multiclass(random: Generator, n: int, models: int = 0) -> Trial:
    classes = int(random.choice([3, 5, 10]))
    shares = np.linspace(1, random.choice([1, 4]), classes)
    shares /= shares.sum()
    y = random.choice(classes, n, p=shares)

    def probabilities() -> Array:
        likelihood = shares * np.exp(2.5 * (random.normal(size=(n, classes)) + 2.5 * np.eye(classes)[y]))
        return likelihood / likelihood.sum(axis=1, keepdims=True)

    if models:
        guesses = {f"m{each}": probabilities().argmax(axis=1) for each in range(models)}
        return table(random, n, y_true=y, **guesses), {"task": "multiclass", "predicted": list(guesses)}
    proba = probabilities()
    columns = {f"p{each}": proba[:, each] for each in range(classes)}
    options = {"task": "multiclass", "proba": {name[1:]: name for name in columns}}
    return table(random, n, y_true=y, y_pred=proba.argmax(axis=1), **columns), options


def relabelled(random: Generator, n: int, share: float) -> Trial:
    """That share of the answers "0" become "1"."""
    moved = (P == 0) & pl.Series(random.random(n) < share)
    frame = multiclass(random, n)[0].select("region", Y, y_pred=pl.when(moved).then(1).otherwise(P))
    return frame, {"task": "multiclass"}


# Comparisons


def regressions(random: Generator, n: int, models: int = 2) -> Trial:
    own = {f"m{each}": P + 5 * pl.Series(noise(random, n, "normal")) for each in range(models)}
    frame, options = changed(regression(random, n), {"predicted": list(own)}, **own)
    return frame.drop("y_pred"), options


def rankers(random: Generator, n: int) -> Trial:
    frame, _ = binary(random, n, random.choice([0.5, 0.1]))
    own = {name: sigmoid(frame["x"].to_numpy() + random.normal(size=n)) for name in ("m0", "m1")}
    return frame.drop("y_score").with_columns(**own), {"score": list(own)}


def rival(random: Generator, n: int, error: Any, shape: str | None = None) -> Trial:
    """The second model's errors are the first's times `error`."""
    frame, options = changed(regression(random, n, shape), {"predicted": ["m0", "m1"]}, m0=P, m1=Y + (P - Y) * error)
    return frame.drop("y_pred"), options


SOUND: dict[str, Callable[[Generator, int], Trial]] = {
    **{f"Regression, {shape} errors": partial(regression, shape=shape) for shape in SHAPES},
    "Regression, errors in proportion to the value": proportional,
    "Regression with 80% bounds": partial(with_bounds, reach=1.2816),
    "Regression with training rows": partial(with_training, factor=1),
    "Regression over time, autocorrelated errors": partial(over_time, growth=1),
    "Regression with weights and R² of 0.3": lambda r, n: stretched(
        regression(r, n), 3, {"weight": "w"}, w=pl.Series(r.gamma(2, 1, n))
    ),
    "Forecast of a panel": panel,
    "Forecast of one wandering series": wandering,
    **{f"Binary, {share:.0%} positive": partial(binary, prevalence=share) for share in (0.5, 0.1, 0.01)},
    "Binary, 10% positive, with its own threshold": lambda r, n: cut(binary(r, n, 0.1), 0),
    "Binary, labels only, irrelevant columns only": lambda r, n: (cut(binary(r, n), 0)[0].drop("x", "y_score"), {}),
    "Multiclass, 3 to 10 classes": multiclass,
}

FAULTS: dict[tuple[str, str], Callable[[Generator, int], Trial]] = {
    ("bias", "shifted by 0.3 of the errors' SD"): lambda r, n: changed(regression(r, n), y_pred=P + 3),
    ("heavy-tail", "2% of rows miss by 10 SD"): lambda r, n: contaminated(r, n, n // 50, 10),
    ("outlier-dominates", "three rows miss by √n SD"): lambda r, n: contaminated(r, n, 3, n**0.5),
    ("worse-than-mean", "rows shuffled"): lambda r, n: changed(regression(r, n), y_pred=P.reverse()),
    ("correlated-but-off", "swings 1.5 times too far"): lambda r, n: changed(regression(r, n), y_pred=1.5 * P - 50),
    ("mape-unstable", "1% of actuals near zero"): lambda r, n: changed(
        regression(r, n), y_true=pl.when(pl.int_range(n) < n // 100).then(Y / 100).otherwise(Y)
    ),
    ("loss-metric-mismatch", "squared loss, MAE, exponential errors"): median_judged,
    ("interval-miscovers", "80% bounds cover 72%"): partial(with_bounds, reach=1.08),
    ("weak-slice", "errors 1.75 times as large in a fifth of the rows"): lambda r, n: stretched(
        regression(r, n), 1 + 0.75 * IN_GROUP
    ),
    ("weak-slice", "26% wrong in a fifth of the rows, 11% elsewhere"): flipped,
    ("error-drifts", "errors grow 2.5-fold over the period"): partial(over_time, growth=2.5),
    ("overfit", "training errors half as large"): partial(with_training, factor=0.5),
    ("worse-than-naive", "noise of 15% of the level"): partial(panel, miss=0.15),
    ("too-good", "errors of 2% of the actuals' SD"): lambda r, n: stretched(regression(r, n), 0.04),
    ("miscalibrated", "log-odds doubled"): partial(binary, sharpness=2, apart=1.5),
    ("miscalibrated", "log-odds halved"): partial(binary, sharpness=0.5, apart=1.5),
    ("accuracy-paradox", "5% positive, few flagged"): lambda r, n: cut(binary(r, n, 0.05, apart=1), 2.5),
    ("misses-positives", "misses half"): lambda r, n: cut(binary(r, n, apart=2), 1),
    ("false-alarms", "flags a third of the negatives"): lambda r, n: cut(binary(r, n, apart=2), -0.55),
    ("scores-reversed", "the other class's score"): lambda r, n: changed(binary(r, n), y_score=1 - pl.col("y_score")),
    ("class-never-predicted", "one class"): partial(relabelled, share=1),
    ("confused-pair", "half of one answer given as another"): partial(relabelled, share=0.5),
    ("worse-slice", "10% better overall, 50% worse in a fifth of the rows"): lambda r, n: rival(
        r, n, 0.75 + 0.75 * IN_GROUP
    ),
    ("lower-average-heavier-tail", "half the error, but six times in 5% of rows"): lambda r, n: rival(
        r, n, pl.Series(np.where(np.arange(n) < n // 20, 6, 0.5)), "normal"
    ),
}

EQUAL: dict[str, Callable[[Generator, int], Trial]] = {
    "Two regressions": regressions,
    "Five regressions": partial(regressions, models=5),
    "Two forecasts of a panel": partial(panel, models=2),
    "Two binary scores": rankers,
    "Two multiclass models": partial(multiclass, models=2),
}
