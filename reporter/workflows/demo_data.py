"""Simulated predictions for the demo: one model for each task, each with faults of a kind that real models have."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.i18n.language import Translator


class Example(Struct, frozen=True):
    name: str
    parameters: dict[str, Any]
    # From a random generator to the keywords of `log_predictions`.
    simulate: Callable[[np.random.Generator], dict[str, Any]]
    # The lines of its reporter.toml that are the same in every language.
    costs: str = ""
    gates: str = ""

    def settings(self, language: Translator) -> str:
        """The text of its reporter.toml."""
        title, use, one, many = (language.text(f"demo.{self.name}.{key}") for key in ("title", "use", "one", "many"))
        unit = f'unit = "{language.text(key)}"\n\n' if language.has(key := f"demo.{self.name}.unit") else ""
        document = f"""[document]
title = "{title}"
intended_use = "{use}"
case = ["{one}", "{many}"]
limitations = "{language.text("demo.limitations")}"
"""
        return unit + self.costs + document + ('sections = ["method.md"]\n' if self.costs else "") + self.gates


def _house_prices(random: np.random.Generator, rows: int = 4000) -> dict[str, Any]:
    """The model has not learnt what the waterfront is worth, which varies greatly."""
    district = random.choice(["Centre", "North", "Suburbs", "Waterfront"], rows, p=[0.25, 0.3, 0.38, 0.07])
    area, age = random.lognormal(4.6, 0.3, rows).round(), random.integers(0, 80, rows)
    predicted = 60 + 2.6 * area - 0.7 * age + 70 * (district == "Centre")
    premium = (district == "Waterfront") * random.lognormal(3.4, 1.0, rows)
    price = predicted + premium + 14 * random.standard_t(6, rows)
    features = {"district": district, "floor_area": area, "age": age}
    return {"actual": price.round(1), "predicted": predicted, "features": features, "unit": "thousand USD"}


def _store_demand(random: np.random.Generator, stores: int = 40, past: int = 182, ahead: int = 28) -> dict[str, Any]:
    """Demand starts to grow where the history ends, and the forecast stays level."""
    step = np.arange(past + ahead)
    level = random.lognormal(5, 0.4, (stores, 1)) * np.resize([0.85, 0.9, 0.92, 1.0, 1.15, 1.3, 0.88], len(step))
    growth = 1 + random.normal(0.004, 0.002, (stores, 1)) * np.maximum(step - past, 0)
    sold = (level * growth * random.normal(1, 0.09, level.shape)).round()
    forecast = (level * random.normal(1, 0.015, (stores, 1)))[:, past:].ravel()
    store, day = np.meshgrid(
        [f"store {n + 1:02}" for n in range(stores)], np.datetime64("2024-01-01") + step, indexing="ij"
    )
    return {
        "actual": sold[:, past:].ravel(),
        "predicted": forecast,
        "series": store[:, past:].ravel(),
        "time": day[:, past:].ravel(),
        "quantile": {0.1: 0.9 * forecast, 0.9: 1.1 * forecast},
        "history": {"series": store[:, :past].ravel(), "time": day[:, :past].ravel(), "actual": sold[:, :past].ravel()},
        "horizon": "all",
        "unit": "units",
    }


def _churn(random: np.random.Generator, rows: int = 6000) -> dict[str, Any]:
    """Leavers are rare, so the usual threshold of 0.5 misses most of them although the ranking is good."""
    plan = random.choice(["monthly", "yearly", "two-year"], rows, p=[0.5, 0.3, 0.2])
    months = random.integers(1, 72, rows)
    risk = -3.0 + 0.9 * (plan == "monthly") - 0.018 * months + 1.4 * random.normal(size=rows)
    chance = 1 / (1 + np.exp(-risk))
    return {
        "actual": np.where(random.random(rows) < chance, "left", "stayed"),
        "predicted": np.where(chance >= 0.5, "left", "stayed"),
        "score": chance,
        "features": {"plan": plan, "months_as_customer": months},
        "slice": "plan",
        "positive": "left",
    }


def _ticket_routing(random: np.random.Generator, rows: int = 3000) -> dict[str, Any]:
    """Refunds look like billing, tickets by phone are harder, and the model is too sure of itself."""
    teams = np.array(["account", "billing", "delivery", "refunds", "technical"])
    team = random.choice(len(teams), rows, p=[0.18, 0.32, 0.2, 0.08, 0.22])
    channel = random.choice(["chat", "email", "phone"], rows, p=[0.45, 0.4, 0.15])
    evidence = random.normal(size=(rows, len(teams)))
    evidence[np.arange(rows), team] += np.where(channel == "phone", 1.7, 3.0)
    evidence[:, 1] += 2.9 * (team == 3)
    odds = np.exp(4 * evidence)
    return {
        "actual": teams[team],
        "predicted": teams[evidence.argmax(axis=1)],
        "proba": odds / odds.sum(axis=1, keepdims=True),
        "labels": teams,
        "features": {"channel": channel, "words": random.integers(5, 300, rows)},
    }


def cost_section(language: Translator) -> str:
    """The author's own section, in Markdown, of the example that has costs."""
    title, text, head, miss, alarm = (
        language.text(f"demo.costs.{key}") for key in ("title", "text", "head", "miss", "false-alarm")
    )
    return f"# {title}\n\n{text}\n\n{head}\n|---|---|---:|\n{miss}\n{alarm}\n"


EXAMPLES = (
    Example("house-prices", {"model": "gradient boosting", "loss": "squared_error", "max_depth": 4}, _house_prices),
    Example("store-demand", {"model": "exponential smoothing", "horizon": 28}, _store_demand),
    Example(
        "customer-churn",
        {"model": "logistic regression", "C": 1.0},
        _churn,
        costs='cost_miss = 90\ncost_false_alarm = 10\ncurrency = "EUR"\n\n',
        gates='\n[[gate]]\nmetric = "roc_auc"\nmin = 0.75\n\n[[gate]]\nmetric = "recall"\nmin = 0.5\n',
    ),
    Example("ticket-routing", {"model": "linear classifier on TF-IDF", "ngrams": 2}, _ticket_routing),
)
