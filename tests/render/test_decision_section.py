"""The section on costs and the threshold says what the record holds, in both languages."""

import html
import re

import numpy as np
import pytest

from reporter.config import Config
from reporter.i18n.language import Translator
from reporter.options import Options
from reporter.pipeline import make_record
from reporter.record.provenance import Origin
from reporter.render import documents
from reporter.source import Source

RANDOM = np.random.default_rng(0)
CHANCE = RANDOM.beta(1, 4, 800)
TABLE = {"y_true": (RANDOM.random(800) < CHANCE).astype(int), "y_prob": CHANCE}
PRICES = {"cost_miss": 90, "cost_false_alarm": 20, "currency": "eur"}
RECALL, PRECISION = {"metric": "recall", "min": 0.8}, {"metric": "precision", "min": 0.4}
DAYS = {"date": np.arange(100).astype("datetime64[D]"), "y_true": 90 * CHANCE[:100], "y_pred": 80 * CHANCE[:100]}


def made(table, options, gates=()):
    sources = [Source(table, Origin(name="new"))]
    return make_record("report", sources, Options.of(options), Config(sections={"gate": list(gates)}))


def section(record, lang):
    page = dict(documents(record, ["html"], lang=lang))["report.html"].decode()
    found = re.search(r'<section id="decision".*?</section>', page, re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", " ", found[0])) if found else ""


@pytest.mark.parametrize(
    ("table", "options", "gates", "said"),
    [
        (TABLE, {}, [], ["The table gives concrete choices", "Threshold 0.5, in use", "the model beats flagging all"]),
        (TABLE, PRICES, [], ["A miss costs €90.", "The cheapest threshold is", "cost is lowest at", "Flag none"]),
        (TABLE, PRICES | {"capacity": 0.1}, [], ["At most 10%", "Flag at random", "The grey band"]),
        (TABLE, PRICES, [PRECISION], ["The cheapest threshold that passes the gates", "does not pass the gates"]),
        (TABLE, {}, [RECALL, {"metric": "roc_auc", "min": 0.99}], ["has the highest F1", "outcome of “roc_auc”"]),
        (TABLE, {}, [RECALL, PRECISION], ["passes “recall” and “precision” together", "On its own, “recall” passes"]),
        (TABLE | {"y_prob": 1 - CHANCE}, PRICES | {"cost_miss": 30}, [], ["so none is recommended", "it costs €"]),
        (TABLE | {"y_prob": 0 * CHANCE + 0.3}, {"capacity": 0.1}, [], ["share the highest score"]),
        ({"y_true": TABLE["y_true"], "score": 9 * CHANCE - 2}, PRICES, [], ["The cheapest threshold is −"]),
        (TABLE | {"y_pred": CHANCE > 0.6}, PRICES, [], ["Against the model’s own decisions"]),
        ({"y_true": TABLE["y_true"], "y_pred": CHANCE > 0.2}, PRICES, [], ["What the errors cost", "The model saves"]),
        ({"y_true": [0, 1, 1], "y_prob": [0.2, 0.4, 0.9]}, PRICES, [], ["these rows give no interval"]),
        ({"y_true": [0, 0, 0], "y_prob": [0.2, 0.4, 0.9]}, PRICES, [], ["Flag none"]),
        (DAYS, {"cost_under": 4, "cost_over": 1, "horizon": 1}, [], ["Each unit too low costs 4.", "on 99 rows"]),
    ],
)
def test_each_situation_is_told(table, options, gates, said):
    record = made(table, options, gates)
    english, vietnamese = section(record, "en"), section(record, "vi")
    assert [each for each in said if each not in english] == []
    assert re.findall(r"\b(?:the|of|ca|None)\b", vietnamese) == []
    if record.best_threshold and (threshold := record.best_threshold.threshold):
        for text in (english, vietnamese):
            assert float(re.search(r"--threshold +([-\d.]+)\)", text)[1]) == threshold


def test_amounts_without_costs_have_no_section():
    assert section(made(DAYS, {}), "en") == ""


def test_money_is_written_as_each_language_does():
    english, vietnamese = Translator("en"), Translator("vi")
    amounts = [english.money(each, "EUR") for each in (7.324, 12.3, 3100.4, 0.01234, -5, 0)]
    assert amounts == ["€7.32", "€12.30", "€3,100", "€0.0123", "−€5.00", "€0"]
    assert (english.money(12, "CHF", 2), vietnamese.money(11777.9, "VND")) == ("CHF\u00a012", "11.778\u00a0₫")
