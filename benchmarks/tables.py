"""Seeded tables for the speed benchmark, written once into a folder."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

CLASSES = {"binary": 2, "multiclass": 10}
_CHUNK = 1_000_000


def frame(task, rows, seed=0, classes=None):
    """Predictions with two more columns, which the search for weak groups goes through."""
    rng = np.random.default_rng(seed)
    region = pl.Series(["north", "south", "east", "west", "centre"]).gather(rng.integers(5, size=rows))
    columns = {"region": region, "age": rng.uniform(18, 90, rows).round(1)}
    if task == "regression":
        signal = rng.lognormal(5, 0.4, rows)
        return pl.DataFrame({"y_true": signal + rng.normal(0, 15, rows), "y_pred": signal, **columns})
    classes = classes or CLASSES[task]
    actual = rng.integers(classes, size=rows)
    evidence = rng.normal(size=(classes, rows))
    evidence[actual, np.arange(rows)] += 1.8
    proba = np.exp(1.8 * evidence)
    proba /= proba.sum(axis=0)
    scores = {f"proba_{label}": proba[label] for label in range(classes)}
    return pl.DataFrame({"y_true": actual, "y_pred": proba.argmax(axis=0), **scores, **columns})


def predictions(folder: Path, task, rows):
    path = folder / f"{task}-{rows}.parquet"
    if not path.exists():
        chunks = (frame(task, min(_CHUNK, rows - start), seed=start).to_arrow() for start in range(0, rows, _CHUNK))
        first, partial = next(chunks), path.with_suffix(".partial")
        with pq.ParquetWriter(partial, first.schema) as writer:
            writer.write_table(first)
            for chunk in chunks:
                writer.write_table(chunk)
        partial.rename(path)
    return path


def with_features(folder: Path, seed, rows=1_000_000):
    """A classifier's predictions beside 50 features, a fifth of them categories."""
    path = folder / f"features-{rows}-{seed}.parquet"
    if not path.exists():
        rng, kinds = np.random.default_rng(seed + 100), pl.Series(list("abcdefgh"))
        numbers = {f"x{each}": rng.normal(size=rows) for each in range(39)}
        categories = {f"c{each}": kinds.gather(rng.integers(8, size=rows)) for each in range(9)}
        frame("binary", rows, seed).with_columns(**numbers, **categories).write_parquet(path)
    return path


def panel(folder: Path, series=30_490, steps=28, past=500):
    """The forecasts and the history of daily sales, in the shape of the M5 competition."""
    paths = folder / "panel.parquet", folder / "panel-history.parquet"
    if not paths[1].exists():
        rng = np.random.default_rng(0)
        item, day = np.divmod(np.arange(series * (past + steps)), past + steps)
        level = rng.lognormal(1.5, 1, series)[item] * (1 + 0.3 * np.sin(day * 2 * np.pi / 7))
        names = pl.Series([f"item_{each:05}" for each in range(series)])
        table = pl.DataFrame({"unique_id": names.gather(item), "y": rng.poisson(level).astype(float), "model": level})
        table = table.with_columns(ds=pl.lit(date(2024, 1, 1)) + pl.duration(days=pl.Series(day)))
        table.filter(day >= past).write_parquet(paths[0])
        table.filter(day < past).drop("model").write_parquet(paths[1])
    return paths
