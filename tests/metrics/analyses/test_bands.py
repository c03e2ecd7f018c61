"""Score bands and Gini, against pandas, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from narrative.stories import Story, finding
from narrative.test_wording import assert_well_formed
from scipy import stats
from sklearn.metrics import roc_auc_score

import reporter
from reporter.errors import InputError

N = 3000
_random = np.random.default_rng(5)
X, E, U = *_random.normal(size=(2, N)), _random.random(N)
CHANCE = 1 / (1 + np.exp(1 - X))
LABEL = (U < CHANCE).astype(int)
GRADE = np.array(["AAA", "AA", "A", "BBB"])[np.digitize(X, [-1, 0, 1])]
LOANS = {"y_true": LABEL, "y_prob": CHANCE, "rating": GRADE}


def made(table, *gates, **options):
    record = Story(table, options=options, sections={"gate": list(gates)}).record()
    assert_well_formed(record)
    return record


def test_deciles_equal_the_oracles():
    stated = CHANCE**1.15
    record = made(LOANS | {"y_prob": stated}, bands=10)
    frame = pd.DataFrame({"y": LABEL, "p": stated})
    table = frame.groupby(pd.qcut(stated, 10, labels=False)).agg(n=("y", "size"), k=("y", "sum"), p=("p", "mean"))
    tails = stats.binom.cdf(table.k, table.n, table.p), stats.binom.sf(table.k - 1, table.n, table.p)
    p_values = np.minimum(2 * np.minimum(*tails), 1)
    holm = np.maximum.accumulate(np.sort(p_values) * np.arange(10, 0, -1)).clip(max=1)
    expected = {
        "rows": table.n,
        "predicted": table.p,
        "captured": table.k[::-1].cumsum()[::-1] / LABEL.sum(),
        "p_value": p_values,
        "p_adjusted": holm[p_values.argsort().argsort()],
    }
    for name, values in expected.items():
        assert [getattr(band, name) for band in record.bands.bands] == pytest.approx(list(values)), name
    top, wilson = (
        record.bands.bands[-1].observed,
        stats.binomtest(table.k[9], table.n[9]).proportion_ci(method="wilson"),
    )
    assert (top.low, top.high) == pytest.approx(wilson)
    assert [band.lift.value for band in record.bands.bands] == pytest.approx(list(table.k / table.n / LABEL.mean()))
    rates = np.random.default_rng(0).binomial(table.n, table.k / table.n, (20_000, 10)) / table.n.to_numpy()
    ends = np.quantile(rates / rates.mean(axis=1, keepdims=True), [0.025, 0.975], axis=0).T
    assert np.array([(band.lift.low, band.lift.high) for band in record.bands.bands]) == pytest.approx(ends, abs=0.03)


def test_whole_weights_give_the_values_of_repeated_rows():
    weights = 1 + np.arange(N) % 3
    weighted = made(LOANS | {"w": weights}, bands=5, weight="w").bands.bands
    repeated = made({name: values.repeat(weights) for name, values in LOANS.items()}, bands=5).bands.bands
    for one, other in zip(weighted, repeated, strict=True):
        assert (one.predicted, one.observed.value, one.lift.value) == pytest.approx(
            (other.predicted, other.observed.value, other.lift.value)
        )
        assert one.observed.low < other.observed.low


def test_copies_of_a_row_are_no_further_evidence():
    copies = {name: values[:300].repeat(40) for name, values in LOANS.items()}
    assert finding(made(copies, bands=10), "bands-off")
    record = made(copies | {"case": np.arange(300).repeat(40)}, bands=10, series="case")
    assert min(band.p_adjusted for band in record.bands.bands) > 0.05


def test_grades_follow_their_predictions_and_the_reading_names_the_one_that_is_off():
    rating = [None if at < 20 else grade for at, grade in enumerate(GRADE)]
    record = made(LOANS | {"rating": rating, "y_prob": np.where(GRADE == "A", 0.7, 1) * CHANCE}, grade="rating")
    assert [band.label for band in record.bands.bands] == ["AAA", "AA", "A", "BBB"]
    assert record.bands.ungraded.rows == 20
    text = finding(record, "reading-bands").text
    assert "too low in grade “A”" in text and "too high" not in text and "the outcome never falls" in text
    assert finding(record, "bands-off").evidence["worst"]["label"] == "A"


def test_a_grade_with_more_events_than_a_worse_one_is_out_of_order():
    label = np.where(GRADE == "AAA", U < 0.35, LABEL)
    record = made(LOANS | {"y_true": label}, grade="rating")
    assert (record.bands.reversal.lower.label, record.bands.reversal.higher.label) == ("AAA", "AA")
    assert finding(record, "bands-out-of-order").wording["en"].title == "The model ranks the grades wrongly"


@pytest.mark.parametrize(("names", "by_name"), [("ABCD", True), ("DCBA", True), ("ACBD", False)])
def test_the_reading_says_where_the_model_departs_from_the_grades_names(names, by_name):
    record = made(LOANS | {"rating": np.array(list(names))[np.digitize(X, [-1, 0, 1])]}, grade="rating")
    assert ("check its order against your rating scale" not in finding(record, "reading-bands").text) == by_name


@pytest.mark.parametrize(("top", "words"), [(0.054, "no order to check"), (0.6, "not checked against each other")])
def test_grades_with_one_prediction_are_not_out_of_order(top, words):
    record = made(LOANS | {"y_prob": np.where(GRADE == "BBB", top, 0.054)}, grade="rating")
    assert (record.bands.falls, record.bands.reversal) == (0, None)
    assert words in finding(record, "reading-bands").text


@pytest.mark.parametrize("claims", [0, 1])
@pytest.mark.parametrize(("rate", "off"), [(0.4, True), (0.004, False)])
def test_a_band_of_counts_with_hardly_any_event_is_tested(claims, rate, off):
    predicted = rate * (0.5 + U)
    actual = np.random.default_rng(1).poisson(predicted) * (np.quantile(U, 0.8) > U)
    actual[U.argmax()] = claims
    bands = made({"y_true": actual, "y_pred": predicted}, bands=5, task="regression").bands
    assert (bands.bands[-1].p_adjusted < 0.01) == off
    assert bool(bands.reversal and bands.reversal.p_adjusted < 0.01) == off


def test_no_event_where_hardly_any_is_expected_is_no_finding():
    safe = GRADE == "AAA"
    record = made(LOANS | {"y_true": LABEL * ~safe, "y_prob": np.where(safe, 1e-9, CHANCE)}, grade="rating")
    assert record.bands.bands[0].p_value == 1


@pytest.mark.parametrize(("top", "rows"), [(0.2, [N]), (0.1, [N - 100, 100]), (0.9, [N - 100, 100])])
def test_equal_scores_stay_together(top, rows):
    record = made({"y_true": LABEL, "y_prob": np.where(np.arange(N) < 100, top, 0.2)}, bands=10)
    assert sorted((band.rows for band in record.bands.bands), reverse=True) == rows


def test_scores_that_are_no_probabilities_are_only_ordered():
    record = made({"y_true": LABEL, "points": 600 + 40 * X}, bands=4, score="points")
    assert {band.p_value for band in record.bands.bands} == {None}
    assert "only their order is tested" in finding(record, "reading-bands").text


def test_amounts_by_band_and_feature():
    frame = pd.DataFrame({"y_true": 10 + X + 0.4 * (X**2 - 1) + E, "y_pred": 10 + X, "size": X + U})
    frame = frame.assign(**{name: _random.choice(["u", "v"], N) for name in "abc"})
    report = reporter.evaluate(frame, bands=5)
    bands = report.record.bands
    groups = frame.groupby(pd.qcut(frame.y_pred, 5, labels=False))
    assert [band.observed.value for band in bands.bands] == pytest.approx(list(groups.y_true.mean()))
    assert [band.predicted for band in bands.bands] == pytest.approx(list(groups.y_pred.mean()))
    assert [band.leans for band in bands.bands] == ["low", "high", "high", "high", "low"]
    for band, (_, rows) in zip(bands.bands, groups, strict=True):
        interval = stats.ttest_rel(rows.y_pred, rows.y_true).confidence_interval()
        assert (band.metrics["me"].low, band.metrics["me"].high) == pytest.approx(interval, abs=0.03)
    assert next(iter(bands.features)) == "size" and len(bands.features) == 3
    assert finding(report.record, "bands-off").severity == "warning"
    assert finding(made(frame, bands=5, loss="mae"), "bands-off").severity == "caution"


def test_gates_on_bands():
    gates = [{"metric": "oe_ratio", "bands": True, "max": most, "min_rows": 100} for most in (3, 0.9)]
    passed, failed = made(LOANS, *gates).gates
    assert (passed.outcome, failed.outcome) == ("pass", "fail")
    assert failed.measure.value > 1 and failed.where[0].isdecimal()
    with pytest.raises(InputError, match="bands takes one of these metrics"):
        made(LOANS, {"metric": "recall", "bands": True, "min": 0.5})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"y_true": GRADE, "y_pred": GRADE[::-1]}, {"bands": 10}, "multiclass"),
        ({"y_true": LABEL, "y_pred": LABEL[::-1]}, {"bands": 10}, "needs each row's probability"),
        (
            {"a": X, "b": E, "p": X + U, "q": E + U},
            {"actual": ["a", "b"], "predicted": ["p", "q"], "bands": 5},
            "one target",
        ),
        (LOANS | {"x": X}, {"grade": "x"}, "more than 50 grades"),
        (LOANS, {"grade": "ratin"}, "Did you mean 'rating'"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        made(table, **options)


def test_gini_is_roc_auc_on_another_scale():
    gate = {"metric": "gini", "min": 0.3}
    story = Story(LOANS, options={"primary": "gini"}, champion={"y_prob": (CHANCE + U[::-1]) / 2})
    story.sections = {"gate": [gate]}
    record = story.record()
    gini, auc = record.metrics["gini"], record.metrics["roc_auc"]
    assert gini.value == pytest.approx(2 * roc_auc_score(LABEL, CHANCE) - 1)
    assert (gini.low, gini.high) == pytest.approx((2 * auc.low - 1, 2 * auc.high - 1))
    gini, auc = (record.differences["new"][key] for key in ("gini", "roc_auc"))
    assert (gini.low, gini.high, gini.p_value) == pytest.approx((2 * auc.low, 2 * auc.high, auc.p_value))
    assert (record.verdict, record.skill.outcome, record.skill.baseline_value) == ("pass", "beats", 0)


def test_only_a_report_that_asks_shows_bands_and_gini():
    plain, asked = (reporter.evaluate(LOANS, **options)._repr_html_() for options in ({}, {"grade": "rating"}))
    for words in ("Gini", "Predicted against observed"):
        assert words in asked and words not in plain
