"""What the report concludes about protected groups: severity, page 1, gates and the recommended threshold."""

import numpy as np
import pandas as pd
import pytest
from protected_groups import PARITY, disparity, from_counts, gated, loans, page

import reporter
from reporter.errors import InputError


def finding(table):
    return disparity(reporter.evaluate(table, protected="race").record)


@pytest.mark.parametrize(
    ("a", "b", "criteria"),
    [
        ((500, 0, 0, 500), (800, 0, 0, 200), {"selection_rate"}),
        ((800, 200, 200, 800), (1280, 320, 80, 320), {"selection_rate", "precision"}),
    ],
)
def test_equal_error_rates_with_unequal_base_rates_are_a_caution(a, b, criteria):
    report = reporter.evaluate(from_counts(a=a, b=b), protected="race")
    found = disparity(report.record)
    assert found.wording["en"].plain in page(report, audience="executive")
    assert (found.severity, {each["criterion"] for each in found.evidence["found"]}) == ("caution", criteria)
    assert "as their base rates do" in found.wording["en"].title


def test_a_selection_gap_between_equal_base_rates_is_a_warning_and_page_1_has_the_errors():
    found = finding(from_counts(a=(700, 300, 100, 900), b=(900, 100, 300, 700)))
    assert found.severity == "warning"
    assert "says “positive” for 60" not in found.wording["en"].plain
    assert "30.0%" in found.wording["en"].plain


def test_errors_in_proportion_to_the_amounts_are_a_caution_and_a_lean_is_not():
    random = np.random.default_rng(0)
    race = np.repeat(["a", "b"], 1000)
    level = np.where(race == "a", 200, 100) * random.uniform(0.5, 1.5, 2000)
    table = pd.DataFrame({"race": race, "y_pred": level, "y_true": level * random.normal(1, 0.1, 2000)})
    assert finding(table).severity == "caution"
    leaning = finding(table.assign(y_pred=level - 10 * (race == "b")))
    assert leaning.severity == "warning"
    assert "too low by" in leaning.wording["en"].plain
    assert "that alone" not in leaning.text


@pytest.mark.parametrize("flipped", [False, True])
def test_the_size_of_a_gap_does_not_depend_on_which_class_is_positive(flipped):
    a, b = (8950, 50, 950, 50), (8700, 300, 950, 50)
    step = -1 if flipped else 1
    assert finding(from_counts(a=a[::step], b=b[::step])).severity == "warning"


@pytest.mark.parametrize(("times", "outcome"), [(1, "inconclusive"), (8, "fail")])
def test_a_gap_between_two_groups_fails_once_it_is_beyond_chance(times, outcome):
    table = from_counts(a=np.array([70, 10, 10, 10]) * times, b=np.array([73, 7, 13, 7]) * times)
    (gate,) = gated(table, PARITY, protected="race").gates
    assert (gate.measure.value, gate.measure.high > 0.8, gate.outcome) == (pytest.approx(0.7), True, outcome)


def test_a_stray_row_is_named_as_what_keeps_a_gate_open():
    table = from_counts(a=(600, 100, 100, 200), b=(600, 100, 100, 200), c=(1, 0, 0, 0))
    record = gated(table, PARITY, protected="race")
    assert "min_rows" in record.summary["en"].next_step
    assert record.fairness["race"].among_larger[30]["demographic_parity_ratio"].value == 1
    text = page(reporter.evaluate(table, protected="race", config="policy.toml"))
    for words in ("30 rows or more", "“Selected” means decided “positive”", "lies wholly outside the bounds"):
        assert words in text


def test_a_recommended_threshold_is_not_said_to_pass_a_fairness_gate():
    gated(table := loans(tilt=1.5), f'{PARITY}[[gate]]\nmetric = "recall"\nmin = 0.93\n', protected="sex")
    text = page(reporter.evaluate(table, protected="sex", config="policy.toml"))
    assert "of those that pass “recall”" in text
    assert "takes no account of the gaps" in text
    record = reporter.evaluate(table, protected="sex", cost_miss=20, cost_false_alarm=1).record
    assert "change with the threshold" in record.summary["en"].next_step


def test_a_model_that_picks_no_one_is_not_called_even_handed():
    assert "say nothing about its fairness" in page(reporter.evaluate(loans(600), protected="sex", threshold=1))


def test_a_column_that_names_people_is_refused():
    with pytest.raises(InputError, match="names people and not groups"):
        reporter.evaluate(loans(300).assign(email=[f"p{n}@example.com" for n in range(300)]), protected="email")
