"""One model's predictions in different periods."""

import numpy as np
import polars as pl


def loans(seed, rows=3000, *, income=0.0, signal=1.0):
    """Calibrated, unless the outcome has lost some of its `signal`. `income` moves that feature."""
    random = np.random.default_rng(seed)
    earns, debt = random.normal(income, 1, rows), random.normal(size=rows)
    logit = 1.5 * debt - 0.4 * earns
    return pl.DataFrame(
        {
            "y_true": (random.random(rows) < 1 / (1 + np.exp(1 - signal * logit))).astype(int),
            "y_prob": 1 / (1 + np.exp(1 - logit)),
            "income": earns,
            "debt": debt,
            "region": random.choice(["north", "south", "east"], rows),
        }
    )


def prices(seed, rows=2000, *, size=1.0, noise=1.0, spread=1.0):
    random = np.random.default_rng(seed)
    mean = 100 + random.normal(0, 20 * spread, rows)
    return pl.DataFrame({"y_true": size * (mean + random.normal(0, 8 * noise, rows)), "y_pred": size * mean})


def days(rows, first, count):
    return np.datetime64(first) + np.arange(rows) * count // rows


def sales(seed, start, stop):
    """Forecasts of three shops' days, whose actuals are the same for every seed."""
    actual = np.random.default_rng(99).normal(50, 5, (3, 120))[:, start:stop].ravel()
    return pl.DataFrame(
        {
            "unique_id": np.repeat(["a", "b", "c"], stop - start),
            "ds": np.tile(np.datetime64("2026-01-01") + np.arange(start, stop), 3),
            "y": actual,
            "yhat": actual + np.random.default_rng(seed).normal(0, 1 + seed, len(actual)),
        }
    )
