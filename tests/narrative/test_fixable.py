"""A warning is for what the modeller can fix: wrong totals, constants and missing predictions, not hard data."""

import numpy as np
import pytest
from narrative.stories import (
    AT,
    LABEL,
    MEAN,
    RARE,
    RARE_CHANCE,
    E,
    N,
    Story,
    X,
    Y,
    finding,
    labels,
    models,
    numbers,
    scores,
)
from narrative.test_wording import assert_well_formed
from scipy import stats
from sklearn import metrics as sk

_random = np.random.default_rng(5)
RATE = 0.1 * np.exp(0.5 * _random.normal(size=8000))
CLAIMS = _random.poisson(RATE)
DEATHS = (_random.random(8000) < RATE / 3).astype(int)
MEDIAN = np.exp(4 + X)
COST = MEDIAN * np.exp(E)


def record(story):
    made = story.record()
    assert_well_formed(made)
    return made


def severity(story, code):
    found = finding(record(story), code)
    return found and found.severity


def concerns(story):
    return {each.code for each in record(story).findings if each.severity in ("warning", "critical")}


def panel(actual, predicted, series=30):
    keys = {"unique_id": AT // (N // series), "ds": AT % (N // series)}
    return Story(keys | {"y_true": actual, "y_pred": predicted}, options={"series": "unique_id", "time": "ds"})


@pytest.mark.parametrize("factor", [0.7, 1.3])
def test_a_wrong_total_is_a_warning_however_large_the_mae(factor):
    made = record(numbers(CLAIMS, factor * RATE))
    assert abs(made.metrics["me"].value) < 0.25 * made.metrics["mae"].value
    bias, off = finding(made, "bias"), factor * RATE.sum() / CLAIMS.sum() - 1
    assert bias.severity == "warning"
    assert (
        bias.wording["en"].plain == f"Added up, the predictions are {abs(off):.0%} too {'high' if off > 0 else 'low'}."
    )


def test_the_true_rate_has_no_bias_and_its_deviance_is_read():
    made = record(numbers(CLAIMS, RATE, loss="poisson"))
    assert not finding(made, "bias")
    text = finding(made, "reading-amounts").text
    assert f"{sk.mean_poisson_deviance(CLAIMS, RATE):.3f}" in text
    assert f"{sk.mean_poisson_deviance(CLAIMS, np.full(8000, CLAIMS.mean())):.3f}" in text


def test_a_few_claims_short_is_no_bias():
    assert stats.poisson.cdf(11, 20) > 0.02
    assert not severity(numbers((AT < 11) * 1.0, (20 + E) / N), "bias")


def test_a_shift_that_is_small_beside_the_level_counts():
    assert severity(numbers(Y + 1e5, MEAN + 1e5 + 3), "bias") == "warning"


@pytest.mark.parametrize(
    ("predicted", "stated", "expected"),
    [
        (MEDIAN, {}, "warning"),
        (MEDIAN, {"loss": "mse"}, "warning"),
        (MEDIAN, {"loss": "absolute_error"}, "caution"),
        (MEDIAN, {"primary": "mae"}, "caution"),
        (MEDIAN, {"loss": "msle"}, "caution"),
        (3.6 * MEDIAN, {"loss": "quantile"}, "caution"),
        (MEDIAN / 2, {"loss": "absolute_error"}, "warning"),
    ],
)
def test_a_stated_aim_excuses_only_the_bias_that_it_explains(predicted, stated, expected):
    bias = finding(record(numbers(COST, predicted, **stated)), "bias")
    assert bias.severity == expected
    assert ("--loss" in bias.text) == (not stated)


def test_a_table_of_quantiles_aims_at_the_median():
    table = {"y_true": COST, "q10": MEDIAN / 3.6, "q50": MEDIAN, "q90": 3.6 * MEDIAN}
    assert severity(Story(table, options={"task": "regression"}), "bias") == "caution"


@pytest.mark.parametrize("flip", [False, True])
def test_the_risk_of_a_rare_class_is_understated(flip):
    actual, stated = (1 - DEATHS, 1 - RATE / 5) if flip else (DEATHS, RATE / 5)
    made = record(scores(actual, stated))
    found = finding(made, "miscalibrated")
    assert made.metrics["ece"].value < 0.025 and found.severity == "warning"
    rare = "negative" if flip else "positive"
    assert f"add up to {RATE.sum() / 5:.0f} cases of “{rare}”, and there are {DEATHS.sum()}," in found.text
    assert not concerns(scores(DEATHS, RATE / 3))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("divisor", "warned"), [(3, False), (6, True)])
def test_the_total_of_every_class_is_checked(divisor, warned, weighted):
    common = np.where(np.random.default_rng(0).random(8000) < 0.7, "a", "b")
    rare = RATE / divisor
    table = {"y_true": np.where(DEATHS, "c", common), "proba_a": 0.7 * (1 - rare), "proba_b": 0.3 * (1 - rare)}
    table |= {"proba_c": rare, "w": 1 + np.arange(8000) % 2}
    made = record(Story(table, options={"weight": "w"} if weighted else {}))
    total = next(each for each in made.diagnostics.classes.calibration.totals if each.label == "c")
    assert total.expected == pytest.approx(np.average(rare, weights=table["w"] if weighted else None))
    found = finding(made, "miscalibrated")
    assert bool(found and "“c”" in found.text) == warned


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (numbers(CLAIMS[:N], np.zeros(N)), "critical"),
        (numbers(np.full(N, 3.0), np.full(N, 3.0)), None),
        (numbers(Y, 100 + (AT == N - 1)), None),
        (panel(Y, np.full(N, 100.0)), "warning"),
        (panel(Y, 100.0 + AT // 20), None),
        (panel(Y, np.full(N, 100.0), series=1), None),
        (panel(CLAIMS[:N] * 1.5, np.zeros(N), series=1), "warning"),
        (scores(LABEL, np.full(N, 0.4)), "warning"),
        (labels(LABEL, 0 * LABEL), "warning"),
        (scores(RARE, RARE_CHANCE / 3), None),
        (models(Y, "", flat=np.full(N, 100.0), fitted=MEAN), "caution"),
        (models(Y, "", flat=np.full(N, 100.0), fitted=MEAN[::-1]), "warning"),
        (models(LABEL, "", by="score", flat=np.full(N, 0.5), fitted=RARE_CHANCE), "caution"),
    ],
)
def test_constant_predictions(story, expected):
    assert severity(story, "constant-prediction") == expected


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_missing_predictions_of_the_largest_values_are_a_concern(gap):
    lost, weight = np.sort(COST)[-6] <= COST, 1 + AT % 3
    made = record(numbers(COST, np.where(lost, gap, MEDIAN), columns={"w": weight}, weight="w"))
    squares = weight * (COST - np.average(COST, weights=weight)) ** 2
    stakes = {each.of: each.share for each in made.data.unpredicted.stakes}
    total = (weight * COST)[lost].sum() / (weight @ COST)
    assert stakes == pytest.approx({"total": total, "spread": squares[lost].sum() / squares.sum()})
    found = finding(made, "rows-left-out")
    assert found.severity == "warning" and f"1% of those that could be scored, and hold {total:.1%}" in found.text


def test_missing_predictions_of_the_positives_are_a_concern():
    lost = np.isin(AT, np.flatnonzero(RARE)[:8]) | (np.argmin(RARE) == AT)
    made = record(scores(RARE, np.where(lost, np.nan, RARE_CHANCE)))
    stake = made.data.unpredicted.stakes[0]
    assert (stake.label, stake.share) == ("1", pytest.approx(8 / RARE.sum()))
    assert stake.p_value == pytest.approx(2 * stats.binom.sf(7, RARE.sum(), 9 / N))
    assert finding(made, "rows-left-out").severity == "warning"


def test_a_lost_series_is_a_concern():
    found = finding(record(panel(Y, np.where((AT < 20) | (AT == 25), np.nan, MEAN))), "rows-left-out")
    assert found.severity == "warning" and "no forecast at all for 1 of the 30 series" in found.text


def test_a_few_gaps_at_random_are_a_caution():
    gaps = AT % 40 == 7
    assert severity(numbers(Y, np.where(gaps, np.nan, MEAN)), "rows-left-out") == "caution"
    assert severity(scores(RARE, np.where(gaps, np.nan, RARE_CHANCE)), "rows-left-out") == "caution"
    assert record(numbers(np.where(gaps, np.nan, Y), np.where(gaps, np.nan, MEAN))).data.unpredicted is None


@pytest.mark.parametrize("chance", [RARE_CHANCE, RARE_CHANCE / 2])
def test_severity_does_not_depend_on_who_made_the_cut(chance):
    cut = {"y_pred": (chance >= 0.5).astype(int)}
    stories = (
        scores(RARE, chance),
        scores(RARE, chance, columns=cut, predicted="y_pred"),
        scores(RARE, chance, threshold=0.5),
    )
    first, *others = ({each.code: each.severity for each in record(story).findings} for story in stories)
    assert others == [first, first]
    assert first["misses-positives"] == "caution"


def test_a_small_class_that_is_lost_in_a_large_one_is_a_caution():
    actual = np.select([AT < 60, AT < 330], ["small", "large"], "other")
    story = labels(actual, np.where(actual == "small", "large", actual))
    assert finding(record(story), "confused-pair") and not concerns(story)
    assert "class-never-predicted" in concerns(labels(actual, np.where(actual == "small", "tiny", actual)))


def test_heavy_tails_are_a_warning_only_where_the_predictions_are_wild():
    spikes = 300 * (AT % 50 == 0)
    assert severity(numbers(Y + spikes, MEAN + 6), "heavy-tail") == "caution"
    assert severity(numbers(Y, MEAN + spikes), "heavy-tail") == "warning"


def test_one_mistake_in_a_small_test_is_not_called_leakage():
    assert severity(labels(LABEL[:375], LABEL[:375] ^ (AT[:375] == 0)), "too-good") == "caution"
    assert severity(labels(LABEL, LABEL), "too-good") == "warning"
