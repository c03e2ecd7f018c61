"""Protected groups: values against Fairlearn, the gaps' intervals, the finding, gates and documents."""

from pathlib import Path

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from protected_groups import PARITY, disparity, from_counts, gated, loans, page
from sklearn import metrics as sklearn

import reporter
from reporter.config import Config
from reporter.errors import InputError, NotPassedError
from reporter.metrics.analyses.fairness import gaps
from reporter.metrics.analyses.fairness.by_group import Means, Rates
from reporter.metrics.core.blocks import Blocks
from reporter.options import Options
from reporter.signoff.policy_check import policy_violations
from reporter.source import local_source
from reporter.workflows.reproduce import reproduce_numbers
from reporter.workflows.session import Job

GAPS = (
    "demographic_parity_ratio", "demographic_parity_difference", "equal_opportunity_difference",
    "equalized_odds_difference",
)  # fmt: skip


@pytest.mark.parametrize("weighted", [False, True])
def test_values_equal_fairlearns(weighted):
    table = loans().assign(w=np.random.default_rng(1).lognormal(size=3000))
    record = reporter.evaluate(table, protected=["sex", "band"], weight="w" if weighted else None).record
    pair, weights = (table.y_true, (table.y_score >= 0.5).astype(int)), table.w if weighted else None
    assert list(record.fairness) == ["sex", "band", "sex & band"]
    for found in record.fairness.values():
        groups = table[found.columns].agg(" & ".join, axis=1)
        for key in GAPS:
            expected = getattr(fairlearn, key)(*pair, sensitive_features=groups, sample_weight=weights)
            assert found.metrics[key].value == pytest.approx(expected)
    oracles = {
        "selection_rate": fairlearn.selection_rate,
        "fnr": fairlearn.false_negative_rate,
        "fpr": fairlearn.false_positive_rate,
        "precision": sklearn.precision_score,
    }
    for name, group in record.fairness["sex"].groups.items():
        own = table.sex == name
        weight = table.w[own] if weighted else None
        for key, oracle in oracles.items():
            assert group.metrics[key].value == pytest.approx(oracle(pair[0][own], pair[1][own], sample_weight=weight))
        bias = np.average((table.y_score - table.y_true)[own], weights=weight)
        assert group.metrics["calibration_bias"].value == pytest.approx(bias)


def test_a_group_has_the_interval_of_its_slice():
    table = loans().assign(branch=np.arange(3000) // 10)
    record = reporter.evaluate(table, protected="sex", slice="sex", series="branch").record
    ours, theirs = record.fairness["sex"].groups["f"].metrics["fpr"], record.slices["sex"]["f"].metrics["fpr"]
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_compas_has_the_gaps_that_propublica_published():
    # The contingency tables behind the rates in ProPublica's analysis, at a decile score of 5 or more.
    table = from_counts(Black=(990, 805, 532, 1369), White=(1139, 349, 461, 505))
    report = reporter.evaluate(table, protected="race")
    found, finding = report.record.fairness["race"], disparity(report.record)
    rates = [round(100 * group.metrics[key].value, 2) for group in found.groups.values() for key in ("fpr", "fnr")]
    assert rates == [44.85, 27.99, 23.45, 47.72]
    assert found.metrics["equalized_odds_difference"].value == pytest.approx(0.4485 - 0.2345, abs=1e-4)
    assert "false positive rate is 44.8% where race is “Black”" in finding.text
    assert "51.4% and 39.4%. Where base rates differ the criteria conflict" in finding.text
    assert "Base rates differ by race" in page(report)
    assert "Tỷ lệ nền khác nhau theo race" in page(report, lang="vi")


def test_tiny_groups_neither_raise_an_alarm_nor_hide_one():
    tiny = {f"t{n}": np.roll([1, 0, 0, 0], n) for n in range(300)}
    equal = from_counts(a=(600, 100, 100, 200), b=(600, 100, 100, 200), **tiny)
    record = gated(equal, f"{PARITY}{PARITY}min_rows = 30", protected="race")
    gap = record.fairness["race"].metrics["demographic_parity_difference"]
    assert (gap.value, gap.low, disparity(record)) == (1, 0, None)
    assert [(gate.why, gate.skipped) for gate in record.gates] == [("gap-may-be-chance", 0), ("inside", 300)]
    unequal = from_counts(a=(600, 100, 100, 200), b=(540, 160, 100, 200), **tiny)
    first = disparity(reporter.evaluate(unequal, protected="race").record).evidence["found"][0]
    assert (first["criterion"], first["higher"], first["lower"]) == ("fpr", {"race": "b"}, {"race": "a"})


def test_a_sure_gap_that_is_small_is_no_finding():
    record = reporter.evaluate(from_counts(a=[10000] * 4, b=[9500, 10500, 9500, 10500]), protected="race").record
    assert record.fairness["race"].contrasts
    assert disparity(record) is None


@pytest.mark.parametrize("sizes", [[200] * 2, [80] * 12, [500, 500, *[1, 2, 5] * 5]])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_the_gap_is_covered(sizes, spread):
    random, blocks, covered = np.random.default_rng(2), Blocks("rows", 20, sum(sizes)), []
    group = np.repeat(np.arange(len(sizes)), sizes)
    truth, cell = 0.2 + spread * np.linspace(0, 1, len(sizes)), group * 20 + np.arange(len(group)) % 20

    def sums(values):
        found = np.bincount(cell, values, 20 * len(sizes)).reshape(-1, 20)
        return np.column_stack([found, found.sum(axis=1)])

    for _ in range(100):
        hit, amount = random.random(len(group)) < truth[group], random.exponential(truth[group])
        with np.errstate(all="ignore"):
            rates = Rates.of(blocks, sums(hit), sums(~hit))
            means = Means.of(blocks, sums(amount)[:, :-1], sums(amount**2)[:, :-1], sums(np.ones(len(group))))
            found = [(gaps.difference([each]), spread) for each in (rates, means)]
            found += [(gaps.ratio([each]), truth[0] / truth[-1]) for each in (rates, means)]
        covered.append([gap.low <= true <= gap.high for gap, true in found])
    assert np.mean(covered, axis=0).min() >= 0.91


def test_amounts_are_compared_in_bias_and_error_by_bands_of_age():
    random = np.random.default_rng(3)
    age, actual = random.integers(18, 80, 2000).astype(float), random.normal(50, 10, 2000)
    age[:100] = np.nan
    table = pd.DataFrame({"y_true": actual, "y_pred": actual + random.normal(3 * (age > 67), 2), "age": age})
    report = reporter.evaluate(table, protected="age")
    found, error = report.record.fairness["age"], table.y_pred - table.y_true
    assert (len(found.groups), found.groups["∅"].rows) == (6, 100)
    assert found.groups["∅"].metrics["mae"].value == pytest.approx(error[:100].abs().mean())
    biases = [group.metrics["me"] for group in found.groups.values()]
    assert all(each.low < each.value < each.high for each in biases)
    assert found.metrics["me_difference"].value == pytest.approx(np.ptp([each.value for each in biases]))
    assert "or more" in disparity(report.record).wording["en"].plain
    assert "Rows with no value form a group" in page(report)


def test_classes_are_compared_one_against_the_rest():
    random = np.random.default_rng(4)
    actual, sex = random.choice(list("xyz"), 2000), random.choice(["f", "m"], 2000)
    predicted = np.where(random.random(2000) < 0.1 + 0.4 * ((sex == "f") & (actual == "y")), "z", actual)
    report = reporter.evaluate(pd.DataFrame({"y_true": actual, "y_pred": predicted, "sex": sex}), protected="sex")
    for key in GAPS:
        oracle = getattr(fairlearn, key)
        each = [oracle(1 * (actual == c), 1 * (predicted == c), sensitive_features=sex) for c in "xyz"]
        worst = min(each) if key.endswith("ratio") else max(each)
        assert report.record.fairness["sex"].metrics[key].value == pytest.approx(worst)
    assert "false negative rate for the class “y”" in disparity(report.record).text
    assert "the model misses" in disparity(report.record).wording["en"].plain
    assert "đối với lớp “y” là" in disparity(report.record).wording["vi"].text
    assert "Each class is set against the rest" in page(report)


def test_scores_without_a_threshold_are_not_passed():
    table = loans().assign(y_score=lambda each: 100 + 700 * each.y_score)
    Path("policy.toml").write_text(PARITY)
    report = reporter.evaluate(table, score="y_score", protected="sex", config="policy.toml")
    women = table[table.sex == "f"]
    auc = report.record.fairness["sex"].groups["f"].metrics["roc_auc"]
    assert auc.value == pytest.approx(sklearn.roc_auc_score(women.y_true, women.y_score))
    assert (report.record.verdict, report.record.gates[0].measure.cause) == ("inconclusive", "no-threshold")
    assert "Scores alone make no decisions" in page(report)


def test_gates_cover_every_protected_column_unless_one_is_named():
    policy = f'{PARITY}{PARITY}protected = "band"\n{PARITY}protected = "age"\n'
    policy += '[[gate]]\nmetric = "selection_rate"\nmax = 0.55\n'
    record = gated(loans(tilt=1.5), policy, protected=["band", "sex"])
    assert [(gate.outcome, gate.where) for gate in record.gates] == [
        ("fail", ["sex"]), ("pass", ["band"]), ("inconclusive", ["age"]), ("fail", ["sex", "m"]),
    ]  # fmt: skip
    assert record.settings.slice is None


def test_without_protected_groups_no_gate_passes_and_the_report_says_so():
    Path("policy.toml").write_text(PARITY)
    report = reporter.evaluate(loans(tilt=0), config="policy.toml")
    assert (report.record.verdict, report.record.gates[0].why) == ("inconclusive", "not-protected")
    assert "No protected groups were named" in page(report)


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (PARITY + "slices = true", {}, "takes no class, slices"),
        ('[[gate]]\nmetric = "recall"\nmin = 0.5\nprotected = "sex"', {}, "protected is for fairness metrics"),
        ("", {"protected": "sx"}, "--protected names the column 'sx'"),
        ("", {"protected": "y_true"}, "is protected, and was also read as --actual"),
        ("", {"protected": "person"}, "more than 1,000 values in the protected column"),
    ],
)
def test_mistakes_are_refused(policy, options, message):
    with pytest.raises(InputError, match=message):
        gated(loans().assign(person=[f"p{n}" for n in range(3000)]), policy, **options)


def test_one_group_has_no_gap():
    record = gated(loans(300).assign(sex="f"), PARITY, protected="sex")
    assert (record.verdict, record.gates[0].measure.cause) == ("inconclusive", "one-group")


def test_every_model_of_a_comparison_is_assessed():
    table = loans().rename(columns={"y_score": "tilted"}).assign(even=loans(tilt=0).y_score)
    report = reporter.evaluate(table, score=["even", "tilted"], protected="sex")
    assert {each["model"] for each in disparity(report.record).evidence["found"]} == {"tilted"}
    assert "rate of “tilted” is" in disparity(report.record).text
    assert "Gaps between the groups" in page(report)


def test_sign_off_holds_a_report_to_its_protected_columns_and_recomputes_the_gaps():
    record = reporter.evaluate(table := loans(600), protected="band").record
    policy = Config(Path("reporter.toml"), options=Options(protected=("sex",)))
    assert "The policy sets protected to sex" in policy_violations(record, policy)[0]
    with Job({}) as job:
        assert reproduce_numbers(job, record, local_source(table), may_score=False) == "numbers"
        metrics = record.fairness["band"].metrics
        metrics[GAPS[0]] = replace(metrics[GAPS[0]], low=0.99)
        with pytest.raises(NotPassedError, match="fairness/band"):
            reproduce_numbers(job, record, local_source(table), may_score=False)


def test_logged_predictions_keep_a_protected_column_that_looks_personal(training):
    import mlflow

    table = loans(400).assign(date_of_birth=pd.date_range("1950-01-01", periods=400, freq="45D"))
    with mlflow.start_run() as run:
        reporter.log_predictions(table.y_true, score=table.y_score, protected=table[["sex", "date_of_birth"]])
    record = reporter.evaluate(f"runs:/{run.info.run_id}").record
    assert list(record.fairness) == ["sex", "date_of_birth", "sex & date_of_birth"]
    assert len(record.fairness["date_of_birth"].groups) == 5


def test_log_report_takes_protected_values(training):
    import mlflow

    table = loans()
    with mlflow.start_run():
        report = reporter.log_report(table.y_true, score=table.y_score, protected=table.sex, format="json")
    assert disparity(report.record).evidence["found"][0]["columns"] == ["sex"]
