"""The brief's next step can be acted on, and neither it nor the review says more than the rows show."""

import re
from pathlib import Path

import numpy as np
import pytest

import reporter
from reporter.errors import InputError
from reporter.narrative.rules import _exhibits
from reporter.render import documents

RANDOM = np.random.default_rng(3)
CHANCE = RANDOM.beta(1, 3, 3000)
ACTUAL = (RANDOM.random(3000) < CHANCE).astype(int)
TABLE = {"y_true": ACTUAL, "y_prob": CHANCE}
PRICES = {"cost_miss": 120, "cost_false_alarm": 20}
NOUNS = '[document]\ncase = ["customer", "customers"]\nlabels = { 1 = "left", 0 = "stayed" }\n'


def gate(metric, least):
    return f'[[gate]]\nmetric = "{metric}"\nmin = {least}\n'


def made(settings="", table=TABLE, **options):
    Path("reporter.toml").write_text(settings, encoding="utf-8")
    return reporter.evaluate(table, config="reporter.toml", **options)


def page(report):
    return dict(documents(report.record, ["html"]))["report.html"].decode()


def step(report):
    return report.record.summary["en"].next_step


def rates(threshold):
    picked = threshold <= CHANCE
    return picked[ACTUAL == 1].mean(), ACTUAL[picked].mean()


def test_gates_that_only_their_intervals_miss_ask_for_more_rows():
    recall, precision = (round(each - 0.01, 3) for each in rates(0.3))
    report = made(gate("recall", recall) + gate("precision", precision))
    assert report.record.verdict == "fail" and not report.record.best_threshold.gates.ranges
    found = rates(float(re.search(r"test on more cases with the threshold at (0\.\d+)", step(report))[1]))
    assert found[0] >= recall and found[1] >= precision


def test_gates_that_no_value_meets_ask_for_a_better_model():
    assert "improve the model: no threshold meets" in step(made(gate("recall", 0.9) + gate("precision", 0.9)))
    assert "improve the model: no threshold changes" in step(made(gate("roc_auc", 0.95)))


def test_a_gate_that_is_met_only_over_the_capacity_is_no_go():
    report = made(gate("recall", 0.7), threshold=0.15, capacity=0.1)
    assert report.record.verdict == "pass"
    assert step(report).startswith("Raise the capacity or revise the requirements")
    assert 'class="headline judged qualified"' in page(report)
    assert 'class="headline judged pass"' in page(
        made(
            gate("recall", 0.7), threshold=0.15, table=TABLE | {"y_prob": 0.1 * CHANCE + 0.8 * ACTUAL * (CHANCE > 0.1)}
        )
    )


def test_a_champion_that_leads_by_its_threshold_is_compared_again():
    eager = {"y_true": ACTUAL, "y_prob": CHANCE**0.35}
    assert "Choose a threshold for the new model" in step(made(against=eager, **PRICES))
    assert "picks more cases than can be handled" in step(made(against=eager, capacity=0.2, **PRICES))


def test_the_capacity_is_named_where_it_narrows_the_gates(parsed):
    text = parsed(page(made(gate("recall", 0.2), threshold=0.2, capacity=0.3, **PRICES)).encode()).text
    assert "On these rows and within the capacity, the gate" in text
    assert "Within the gates tried and the capacity, cost" in text


def test_the_review_keeps_to_the_readers_words_and_flags_stay_whole():
    written = page(made(NOUNS, **PRICES))
    assert (
        re.findall(r"per case|of the cases|(?:for|answering|answers|of) “[01]”", written.split('id="method"')[0]) == []
    )
    assert "per customer" in written
    assert written.count("--threshold") == written.count('<span class="flag">--threshold</span>') > 2


def test_equal_curves_have_no_winner_and_words_no_capital():
    written = page(
        made(
            table=TABLE | {"other": CHANCE**0.35 + RANDOM.normal(0, 0.001, 3000).clip(-0.001, 0)},
            score=["y_prob", "other"],
            **PRICES,
        )
    )
    assert "has the most area" not in written
    assert "ranked by cost" in written and not re.search(r"\b(by|in) Cost", written)


def test_a_rule_can_show_any_figure_and_nothing_else():
    assert set(made(**PRICES).figures) <= set(_exhibits())
    Path("rules").mkdir()
    Path("rules/own.toml").write_text(
        '[own]\nseverity = "info"\nshows = ["rok"]\nwords.en = { title = "a", text = "b" }'
    )
    with pytest.raises(InputError, match=r"no figure, table or section 'rok'.*roc"):
        made('[rules]\nfolder = "rules"')


def test_an_image_outside_the_folder_is_refused_in_one_sentence():
    Path("method.md").write_text("![Plot](../plot.png)")
    with pytest.raises(InputError, match=r"^\S+ lies outside the folder .* into that folder\.$"):
        made('[document]\nsections = ["method.md"]')
