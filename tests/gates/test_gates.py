import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviewing import config_of, record_with

from reporter.errors import InputError
from reporter.gates.config import read_gates
from reporter.options import Options
from reporter.record.evaluation import Comparison, Group, ModelResult
from reporter.record.findings import Finding
from reporter.record.measure import Difference, Measure


def measured(value, low=None, high=None, **more):
    return Measure(value=value, low=low, high=high, **more)


def judged(gate, **parts):
    record = record_with(**parts)
    read_gates(config_of(gate=[gate])).judge(record)
    assert record.verdict == record.gates[0].outcome
    return record.gates[0]


def outcome(gate, **parts):
    result = judged(gate, **parts)
    return result.outcome, result.why


@pytest.mark.parametrize(
    ("bounds", "measure", "expected"),
    [
        ({"min": 0.8}, measured(0.9, 0.85, 0.95), ("pass", "inside")),
        ({"min": 0.8}, measured(0.9, 0.8, 0.95), ("pass", "inside")),
        ({"min": 0.8}, measured(0.82, 0.78, 0.86), ("inconclusive", "interval-crosses")),
        ({"min": 0.8}, measured(0.79, 0.75, 0.83), ("fail", "outside")),
        ({"max": 0.8}, measured(0.7, 0.65, 0.81), ("inconclusive", "interval-crosses")),
        ({"min": 0.5, "max": 0.8}, measured(0.81, 0.7, 0.9), ("fail", "outside")),
        ({"min": 0.8, "judge": "value"}, measured(0.82, 0.5, 0.9), ("pass", "inside")),
        ({"min": 0.8}, measured(0.9), ("inconclusive", "no-interval")),
        ({"min": 0.8}, measured(0.7), ("fail", "outside")),
        ({"min": 0.8, "judge": "value"}, measured(0.9), ("pass", "inside")),
        ({"min": 0.8, "judge": "value"}, measured(None), ("inconclusive", "undefined")),
        ({"min": 0.8, "judge": "value"}, measured(math.nan), ("inconclusive", "undefined")),
        ({"min": 0.8, "judge": "value"}, measured(0.801, error_bound=0.002), ("inconclusive", "interval-crosses")),
        ({"min": 0.8, "judge": "value"}, measured(0.799, error_bound=0.002), ("inconclusive", "interval-crosses")),
        ({"min": 0.8}, measured(0.81, 0.801, 0.82, error_bound=0.002), ("inconclusive", "interval-crosses")),
        ({"min": 0.8}, measured(0.81, 0.803, 0.82, error_bound=0.002), ("pass", "inside")),
    ],
)
def test_a_gate_holds_the_whole_interval_against_its_bounds(bounds, measure, expected):
    assert outcome({"metric": "recall", **bounds}, metrics={"recall": measure}) == expected


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=3).map(sorted), st.integers(-50, 0), st.integers(0, 50))
def test_outcomes_follow_their_definition(numbers, least, most):
    low, value, high = numbers
    expected = "pass" if least <= low and high <= most else "inconclusive" if least <= value <= most else "fail"
    result = judged({"metric": "me", "min": least, "max": most}, metrics={"me": measured(value, low, high)})
    assert result.outcome == expected


def test_the_verdict_is_the_worst_outcome_and_needs_a_gate():
    record = record_with(metrics={"recall": measured(0.82, 0.78, 0.86)})
    for bounds, verdict in [([], None), ([0.5], "pass"), ([0.5, 0.8], "inconclusive"), ([0.9, 0.8, 0.5], "fail")]:
        read_gates(config_of(gate=[{"metric": "recall", "min": bound} for bound in bounds])).judge(record)
        assert record.verdict == verdict
    assert [gate.name for gate in record.gates] == ["recall", "recall-2", "recall-3"]


def test_a_metric_of_another_task_does_not_pass():
    gate = {"metric": "mae", "max": 5}
    assert outcome(gate, metrics={"recall": measured(0.9, 0.8, 1)}) == ("inconclusive", "not-measured")


@pytest.mark.parametrize(
    ("label", "metric", "expected"),
    [(1, "recall", "outside"), (True, "recall", "inside"), ("cat", "recall", "no-class"), (1, "mcc", "not-measured")],
)
def test_a_gate_on_one_class(label, metric, expected):
    recalls = {"1": measured(0.5, 0.4, 0.6), "TRUE": measured(0.9, 0.85, 0.95)}
    classes = {name: Group(rows=90, metrics={"recall": recall}) for name, recall in recalls.items()}
    assert judged({"metric": metric, "class": label, "min": 0.8}, classes=classes).why == expected


def sliced(declared, **columns):
    slices = {
        column: {value: Group(rows=rows, metrics={"mae": mae}) for value, (rows, mae) in groups.items()}
        for column, groups in columns.items()
    }
    return {"metrics": {"mae": measured(1, 0.9, 1.1)}, "slices": slices, "settings": Options(slice=declared)}


GOOD, BAD, WORST = (100, measured(1, 0.9, 1.1)), (100, measured(3, 2.5, 9)), (100, measured(4, 3.5, 4.5))
EVERY_SLICE = {"metric": "mae", "max": 2, "slices": True}


def test_the_worst_slice_is_named():
    result = judged(EVERY_SLICE, **sliced(("a", "b"), a={"x": GOOD, "y": BAD}, b={"z": WORST}))
    assert (result.outcome, result.where, result.measure.value) == ("fail", ["b", "z"], 4)


def test_only_declared_slices_are_gated():
    parts = sliced(("a",), a={"x": GOOD}, found={"y": BAD})
    assert outcome(EVERY_SLICE, **parts) == ("pass", "inside")
    assert outcome(EVERY_SLICE | {"slices": ["a", "found"]}, **parts) == ("inconclusive", "no-slices")
    assert outcome(EVERY_SLICE, **sliced(None, found={"y": GOOD})) == ("inconclusive", "no-slices")


def test_a_tiny_slice_is_passed_over_only_on_request():
    parts = sliced(("a",), a={"x": GOOD, "tiny": (2, measured(None))})
    assert outcome(EVERY_SLICE, **parts) == ("inconclusive", "undefined")
    result = judged(EVERY_SLICE | {"min_rows": 30}, **parts)
    assert (result.outcome, result.skipped) == ("pass", 1)
    assert outcome(EVERY_SLICE | {"min_rows": 1000}, **parts) == ("inconclusive", "no-slices")


def against(metric, own, champion, low, high):
    return {
        "metrics": {metric: measured(own)},
        "models": {"old": ModelResult(metrics={metric: champion})},
        "differences": {"new": {metric: Difference(value=None, low=low, high=high)}},
        "comparison": Comparison(reference="old", challenger="new", ranking=[]),
    }


def test_a_difference_is_this_model_minus_the_champion():
    gate = {"metric": "recall", "difference": "absolute", "min": -0.01}
    assert judged(gate, **against("recall", 0.9, measured(0.8), 0.05, 0.15)).outcome == "pass"
    assert judged(gate, **against("recall", 0.8, measured(0.9), -0.15, -0.05)).outcome == "fail"
    assert judged(gate, **against("recall", 0.9, measured(0.9), -0.02, 0.02)).outcome == "inconclusive"
    assert judged(gate | {"judge": "value"}, **against("recall", 0.85, measured(0.86), -1, 1)).outcome == "pass"
    assert judged(gate, **against("recall", 0.9, measured(None), None, None)).why == "undefined"
    assert judged(gate, metrics={"recall": measured(0.9, 0.8, 1)}).why == "no-champion"


def test_a_rise_from_a_negative_reference_is_positive():
    gate = {"metric": "r2", "difference": "relative", "min": 0.1}
    better = judged(gate, **against("r2", -1, measured(-2, -2.5, -1.6), 0.8, 1.2))
    assert better.outcome == "pass"
    assert (better.measure.value, better.measure.low, better.measure.high) == pytest.approx((0.5, 0.32, 0.75))
    assert judged(gate, **against("r2", -3, measured(-2, -2.5, -1.6), -1.2, -0.8)).outcome == "fail"


def test_an_error_cannot_fall_by_more_than_all_of_it():
    parts = against("rmse", 10, measured(100, 70, 160), -129, -51) | {"metrics": {"rmse": measured(10, 7, 16)}}
    change = judged({"metric": "rmse", "difference": "relative", "max": -0.5}, **parts).measure
    assert (change.low, change.high) == pytest.approx((7 / 160 - 1, 16 / 70 - 1))


@pytest.mark.parametrize("champion", [measured(0, 0, 0), measured(0.01, -0.1, 0.1)])
def test_nothing_is_relative_to_zero(champion):
    gate = {"metric": "r2", "difference": "relative", "min": 0.1}
    assert outcome(gate, **against("r2", 0.5, champion, 0.4, 0.6)) == ("inconclusive", "zero-reference")


def test_no_critical_finding():
    def finding(code, severity):
        return Finding(code=code, severity=severity, text="", evidence={}, wording={})

    gate = {"no_critical_finding": True}
    assert judged(gate, findings=[finding("bias", "warning")]).outcome == "pass"
    result = judged(gate, findings=[finding("too-good", "critical"), finding("bias", "warning")])
    assert (result.outcome, result.where) == ("fail", ["too-good"])


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        ([{"metric": "recal", "min": 0.8}], "Did you mean 'recall'"),
        ([{"metric": "MAE", "max": 1}], "Did you mean 'mae'"),
        ([{"metric": "recall", "mim": 0.8}], "Did you mean 'min'"),
        ([{"metric": "recall"}], "needs min, max or both"),
        ([{"metric": "recall", "min": math.nan}], "finite"),
        ([{"min": 0.8}], "no metric"),
        ([{"metric": "recall", "min": 0.9, "max": 0.8}], "above max"),
        ([{"metric": "fpr", "max": 5}], "Write 5% as 0.05"),
        ([{"metric": "recall", "difference": "absolute", "min": -2}], "Write 5% as 0.05"),
        ([{"metric": "mae", "difference": "relative", "max": 5}], "Write 5% as 0.05"),
        ([{"metric": "mae", "difference": "absolute", "min": 0}], "better when lower.*Give max"),
        ([{"metric": "recall", "difference": "relative", "max": 0.1}], "better when higher.*Give min"),
        ([{"metric": "me", "difference": "absolute", "max": 1}], "nearer zero.*Give min and max"),
        ([{"metric": "mae", "max": 1, "slices": True, "difference": "absolute"}], "cannot be combined"),
        ([{"metric": "mae", "max": 1, "min_rows": 5}], "applies to slices"),
        ([{"metric": "mae", "max": 1, "no_critical_finding": True}], "of its own"),
        ([{"metric": "mae", "max": 1}, {"metric": "rmse", "max": 1, "name": "mae"}], "2 gates named 'mae'"),
        ({"metric": "mae", "max": 1}, "double brackets"),
    ],
)
def test_a_mistaken_gate_is_an_error(gates, message):
    with pytest.raises(InputError, match=message):
        read_gates(config_of(gate=gates))
