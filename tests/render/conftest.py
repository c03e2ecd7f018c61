"""Records made by the real pipeline from seeded tables, ordinary and awkward."""

import io
import re
from datetime import datetime, timedelta
from functools import cache
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import reporter
from reporter.record import decode, encode

POLICY = """
[document]
title = "Delivery time model"
owner = "Logistics analytics"
footer = "Example Ltd · Internal"
intended_use = "Promising a delivery time at checkout."

[[gate]]
metric = "mae"
max = 4

[[gate]]
metric = "r2"
min = 0.5
"""
HOSTILE = ["<script>alert(1)</script>", "{{ 7 * 7 }}", r"$\frac{a}{b}$", '"><img src=x onerror=alert(2)>', "a&amp;b"]


def regression(rows=3000, scale=1.0, level=0.0):
    rng = np.random.default_rng(1)
    region = rng.choice(["North", "South", "East", "West", "Islands"], rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    actual = rng.gamma(6, 8, rows)
    error = rng.standard_t(4, rows) * np.where(region == "Islands", 9, 3.5) + 0.6
    columns = {"y_true": actual, "y_pred": actual + error, "old": 0.8 * actual + 9 + rng.normal(0, 5, rows)}
    return pl.DataFrame({name: values * scale + level for name, values in columns.items()} | {"region": region})


def forecast():
    rng = np.random.default_rng(2)
    days = np.tile(np.arange(120), 40)
    actual = np.repeat(rng.uniform(50, 200, 40), 120) * (1 + 0.3 * np.sin(days * 2 * np.pi / 7)) + days / 4
    actual += rng.normal(0, 8, days.size)
    table = pl.DataFrame(
        {
            "unique_id": np.repeat([f"store {n}" for n in range(40)], 120),
            "ds": [datetime(2025, 1, 1) + timedelta(days=int(day)) for day in days],
            "y": actual,
            "yhat": actual + rng.normal(-2, 3 + np.maximum(days - 92, 0) / 4),
        }
    )
    return table.filter(days >= 92), table.filter(days < 92).drop("yhat")


def binary(rows=2000):
    rng = np.random.default_rng(3)
    signal = rng.normal(-1.8, 1.8, rows)
    return pl.DataFrame(
        {
            "y_true": np.where(rng.random(rows) < 1 / (1 + np.exp(-signal)), "yes", "no"),
            "score": 1 / (1 + np.exp(-1.4 * signal - rng.normal(0, 0.7, rows))),
            "old": 1 / (1 + np.exp(-signal - rng.normal(0, 1.6, rows))),
            "plan": rng.choice(["monthly", "yearly", "trial"], rows),
        }
    )


def multiclass(labels, rows=1500):
    rng = np.random.default_rng(4)
    actual = rng.integers(0, len(labels), rows)
    wrong = rng.random(rows) < 0.1 + 0.3 * actual / len(labels)
    predicted = np.where(wrong, (actual + rng.integers(1, 3, rows)) % len(labels), actual)
    return pl.DataFrame({"y_true": np.array(labels)[actual], "y_pred": np.array(labels)[predicted]})


def many_models(count):
    table, rng = regression(600).drop("y_pred", "old"), np.random.default_rng(5)
    noise = {f"model {n}": rng.normal(0, 4 + n, len(table)) for n in range(count)}
    table = table.with_columns(**{name: pl.col("y_true") + pl.Series(error) for name, error in noise.items()})
    return reporter.compare(table, actual="y_true", predicted=list(noise)[::-1])


def challenger(folder):
    (folder / "reporter.toml").write_text(POLICY, encoding="utf-8")
    table = regression()
    champion = table.select("y_true", "region", y_pred="old")
    options = {"config": folder / "reporter.toml", "unit": "minutes", "slice": "region"}
    return reporter.evaluate(table.drop("old"), against=champion, **options)


def hostile():
    table = multiclass(HOSTILE, 400).with_columns(pl.Series(HOSTILE[0], HOSTILE * 80))
    return reporter.evaluate(table, slice=HOSTILE[0], unit=HOSTILE[1])


LONG = [f"A class whose label runs on for sixty characters, number {n:03}" for n in range(7)]
CASES = {
    "regression": lambda _: reporter.evaluate(regression().drop("old"), unit="thousand USD", slice="region"),
    "forecast": lambda _: reporter.evaluate(forecast()[0], history=forecast()[1], season=7, unit="orders"),
    "binary": lambda _: reporter.evaluate(binary().drop("old"), score="score", slice="plan"),
    "multiclass": lambda _: reporter.evaluate(multiclass(["cat", "dog", "fox", "owl", "hare", "deer"])),
    "challenger": challenger,
    "two-scores": lambda _: reporter.compare(binary(), actual="y_true", score=["old", "score"]),
    "many-models": lambda _: many_models(12),
    "five-rows": lambda _: reporter.evaluate(regression(5).drop("old", "region")),
    "constant": lambda _: reporter.evaluate({"y_true": [2.5] * 40, "y_pred": [2.5] * 40}, task="regression"),
    "tiny": lambda _: reporter.evaluate(regression(300, 1e-11).drop("old")),
    "huge": lambda _: reporter.evaluate(regression(300, 2e10).drop("old"), unit="VND"),
    "offset": lambda _: reporter.evaluate(regression(300, 1, 1e12).drop("old")),
    "long-labels": lambda _: reporter.evaluate(multiclass(LONG)),
    "other-scripts": lambda _: reporter.evaluate(multiclass(["猫", "Собака", "ثعلب", "Cú mèo"])),
    "many-classes": lambda _: reporter.evaluate(multiclass([f"item {n}" for n in range(1000)], 8000)),
    "hostile": lambda _: hostile(),
}


def pytest_generate_tests(metafunc):
    if "any_case" in metafunc.fixturenames:
        metafunc.parametrize("any_case", CASES)


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """A fresh copy of the named record, as it comes back from storage."""
    stored = cache(lambda name: encode(CASES[name](tmp_path_factory.mktemp(name)).record))
    return lambda name: decode(stored(name), name)


class Page(HTMLParser):
    """A page's elements, and its text without the style and the script."""

    def __init__(self, content):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(content.decode())
        self.text = re.sub(r"\s+", " ", " ".join(self.pieces))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem not in ("style", "script"):
            self.pieces.append(data)


@pytest.fixture
def parsed():
    return Page


@pytest.fixture
def read_pdf():
    from pypdf import PdfReader

    return lambda content: PdfReader(io.BytesIO(content))
