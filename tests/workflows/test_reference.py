"""A reference period, the figure by period, the index's trend, and forecasts that overlap."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from narrative.test_wording import assert_well_formed
from periods import days, loans, prices, sales
from reviewing import ANA, SIGNOFF, needs_ssh, write_policy
from scipy.stats import entropy
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep

import reporter
from reporter.errors import InputError
from reporter.metrics.analyses.trend import trend
from reporter.record.measure import Measure

THEN = loans(0)


def review(now, then=THEN, **options):
    record = reporter.evaluate(now, reference=then, **options).record
    assert_well_formed(record)
    return record


def found(record):
    return {each.code for each in record.findings} & {"worse-than-reference", "input-shift", "base-rate-shift"}


def first_page(record):
    shown = [each.wording["en"].plain for each in record.findings if not each.merged_into][:3]
    return " ".join([record.summary["en"].headline, record.summary["en"].plain, *shown])


def psi(then, now):
    """The two Kullback-Leibler divergences, added."""
    if then.dtype.is_float():
        edges = [-np.inf, *np.quantile(then.drop_nulls(), np.arange(1, 10) / 10, method="inverted_cdf"), np.inf]
        then, now = (pd.cut(each.to_numpy(), edges).codes for each in (then, now))
    p, q = (pd.Series(list(each)).value_counts().sort_index() for each in (then, now))
    return entropy(p, q) + entropy(q, p)


def with_gaps(frame, every):
    return frame.with_columns(income=pl.when(pl.int_range(pl.len()) % every > 0).then("income"))


def test_values_equal_independent_ones():
    then, now = with_gaps(THEN, 50), with_gaps(loans(1, 2000, income=0.5), 5)
    record = review(now, then, threshold=0.3)
    reference = record.reference
    assert {name: each.value for name, each in reference.psi.items()} == pytest.approx(
        {name: psi(then[name], now[name]) for name in ("income", "debt", "region")}
    )
    assert record.metrics["psi"].value == pytest.approx(psi(then["y_prob"], now["y_prob"]))
    assert reference.psi["income"].missing == pytest.approx((0.02, 0.2))
    auc, recall = ([f(each["y_true"], g(each["y_prob"])) for each in (now, then)] for f, g in (
        (metrics.roc_auc_score, np.asarray), (metrics.recall_score, lambda score: score >= 0.3)
    ))  # fmt: skip
    assert reference.differences["roc_auc"].value == pytest.approx(auc[0] - auc[1])
    counts = [
        n
        for share, each in zip(recall, (now, then), strict=True)
        for n in (share * each["y_true"].sum(), each["y_true"].sum())
    ]
    change = reference.differences["recall"]
    assert (change.low, change.high) == pytest.approx(confint_proportions_2indep(*counts, method="newcomb"))
    assert found(record) == {"input-shift"} and record.periods is None


def test_whole_weights_act_as_repeated_rows():
    sides = [loans(seed, 600).with_columns(w=np.arange(600) % 3 + 1) for seed in (1, 2)]
    weighted = review(*sides, weight="w")
    repeated = review(*(each[np.repeat(np.arange(600), each["w"])].drop("w") for each in sides))
    assert weighted.metrics["psi"].value == pytest.approx(repeated.metrics["psi"].value)
    assert weighted.reference.psi["debt"].value == pytest.approx(repeated.reference.psi["debt"].value)
    assert weighted.reference.output.chance > 2 * repeated.reference.output.chance


RARER = loans(1, 6000).filter((pl.col("y_true") == 0) | (pl.int_range(pl.len()) % 3 == 0)).select("y_true", "y_prob")


@pytest.mark.parametrize(
    ("now", "then", "options", "is_worse", "words"),
    [
        (loans(1), THEN, {}, False, "shows no clear change"),
        (loans(1, 300).with_columns(y_true=0), THEN, {}, False, "cannot be compared"),
        (THEN, THEN, {}, False, "these very rows"),
        (loans(1, signal=0.5), THEN, {}, True, "does worse than in the reference"),
        (THEN, loans(1, signal=0.5), {}, False, "is better than"),
        (RARER, THEN, {"primary": "average_precision"}, False, "mix of classes can explain"),
        (RARER, THEN, {"primary": "f1"}, False, "share of positive cases went from"),
        (prices(1, size=2), prices(0), {}, False, "size and spread of the values can explain"),
        (prices(1, spread=0.4), prices(0), {"primary": "r2"}, False, "size and spread of the values can explain"),
        (prices(1, noise=1.5), prices(0), {}, True, "average actual value is about the same"),
        (prices(1, size=2, noise=1.5), prices(0), {}, True, "average actual value went from 99.4"),
        (prices(1, 5), prices(0), {}, False, "cannot tell"),
    ],
)
def test_the_model_is_blamed_only_for_its_own_decline(now, then, options, is_worse, words):
    record = review(now, then, **options)
    assert ("worse-than-reference" in found(record)) == is_worse
    assert words in record.summary["en"].paragraph
    assert words in first_page(record)


def test_a_base_rate_that_the_model_missed_leads_and_one_that_it_followed_does_not():
    missed, followed = review(RARER), review(loans(1, income=-1.5))
    assert "The model expects 27.4%" in missed.summary["en"].headline
    assert "correct the level" in missed.summary["en"].next_step
    assert [each.severity for each in followed.findings if each.code == "base-rate-shift"] == ["caution"]
    assert "share of positive cases went from" in followed.summary["en"].reference


def test_the_mean_of_rare_large_amounts_is_measured_against_itself():
    def claims(every):
        return pl.DataFrame({"y_true": (np.arange(9000) % every == 0) * 999.5, "y_pred": np.arange(9000) % 7 + 1.5})

    assert "from 5.00 in the reference period to 10.0" in first_page(review(claims(100), claims(200)))


def test_what_a_trend_brings_is_told_as_a_fact():
    def homes(seed, first):
        random, month = np.random.default_rng(seed), first + np.arange(720) // 30
        size = random.normal(100, 20, 720)
        columns = {"y_true": size + 2 * month + random.normal(0, 5, 720), "y_pred": size + 24}
        columns |= {"stock": random.normal(-month / 6, 1), "hour": random.integers(24, size=720)}
        return pl.DataFrame(columns | {"date": np.datetime64("2020-01-01") + first * 30 + np.arange(720)})

    record = review(homes(1, 24), homes(0, 0))
    assert not record.reference.psi["stock"].beyond_chance and "hour" in record.reference.psi
    assert found(record) == {"worse-than-reference", "input-shift", "base-rate-shift"}
    assert "retrain on recent data" in record.summary["en"].next_step


def test_a_forecast_keeps_its_series_where_the_reference_has_gaps():
    def towns(seed, *window):
        return sales(seed, *window).rename({"unique_id": "town", "ds": "date", "y": "y_true", "yhat": "y_pred"})

    record = review(towns(1, 60, 90), towns(1, 0, 60).sample(fraction=0.5, seed=0))
    assert (record.task, record.reference.rows) == ("forecast", 90)


def test_the_fair_measure_is_the_reference_with_the_present_mix_of_classes():
    shares = [np.bincount(each["y_true"]) / len(each) for each in (RARER, THEN)]
    weights = (shares[0] / shares[1])[THEN["y_true"].to_numpy()]
    expected = metrics.average_precision_score(THEN["y_true"], THEN["y_prob"], sample_weight=weights)
    assert review(RARER, primary="average_precision").reference.decline.others == pytest.approx(expected)


def test_columns_that_are_no_features_or_that_one_side_lacks():
    def extras(frame, start):
        numbers = np.arange(len(frame)) + start
        return frame.with_columns(
            row=numbers,
            year=pl.lit(2020 + start // 1000),
            signed_up=days(len(frame), f"{2020 + start // 1000}-01-01", 300),
            email=pl.Series([f"person{n}@example.org" for n in numbers]),
            insured=pl.Series(numbers % 2 == 0),
            rate=pl.Series(numbers % 7 / 10),
        )

    extras(THEN, 0).with_columns(pl.col("insured").cast(int), old=1).rename({"debt": "Debt"}).write_csv("then.csv")
    now = extras(loans(1), 5000).with_columns(
        pl.col("region").replace("east", "zanzibar"), pl.col("rate").cast(pl.Float32), new=2
    )
    report = reporter.evaluate(now, reference="then.csv")
    reference = report.record.reference
    assert reference.reading.skipped == {"row": "id-like", "year": "time", "signed_up": "time", "email": "personal"}
    assert (reference.reading.only_now, reference.reading.only_reference) == (["new"], ["old"])
    assert [name for name, each in reference.psi.items() if each.beyond_chance] == ["region"]
    assert reference.psi["region"].new == pytest.approx((now["region"] == "zanzibar").mean())
    for lang in ("vi", "en"):
        report.save(lang, lang=lang, format="html")
    page = Path("en/report.html").read_text(encoding="utf-8")
    assert "In new categories: 3" in page and "since the reference lacks them: new" in page
    assert not re.search("person1|zanzibar", page + Path("en/report.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("broken", [None, 0.0])
def test_a_feed_that_broke_is_a_shift(broken):
    record = review(loans(1).with_columns(debt=pl.lit(broken, pl.Float64)))
    assert "“debt”" in record.summary["en"].headline


def test_categories_match_however_they_are_spelt():
    def with_grade(frame, *spellings):
        return frame.head(600).with_columns(grade=pl.Series(spellings * 150))

    then, now = with_grade(THEN, "a", "7", "true", None), with_grade(loans(1), " a", "7.0", "1", "")
    assert review(now, then).reference.psi["grade"].value == pytest.approx(0)


def test_the_level_under_chance_allows_for_dependent_rows_and_many_features():
    def customers(seed):
        random = np.random.default_rng(seed)
        own = {f"x{n}": np.repeat(random.normal(size=60), 30) for n in range(20)}
        return prices(seed, 1800).with_columns(client=np.repeat(np.arange(60), 30), **own)

    now, then = customers(1), customers(0)
    assert found(review(now, then, slice=[])) == {"input-shift"}
    record = review(now, then, series="client", slice=[])
    assert not found(record) and "holds beyond these" in record.summary["en"].plain
    fewer = review(now.select(now.columns[:4]), then, series="client")
    assert fewer.reference.psi["x0"].chance < record.reference.psi["x0"].chance


def test_classes_match_by_name():
    def species(seed, names):
        random = np.random.default_rng(seed)
        actual = random.choice(names, 900)
        return pl.DataFrame(
            {"y_true": actual, "y_pred": np.where(random.random(900) < 0.8, actual, random.choice(names, 900))}
        )

    record = review(species(1, ["ant", "bee", "cat", "dog"]), species(0, ["bee", "cat", "dog"]))
    assert (record.reference.base_rate.label, record.reference.reading.classes_only_now) == ("ant", ["ant"])
    assert record.reference.output.new == pytest.approx(0.25, abs=0.05)


def test_decisions_made_by_different_rules_are_not_compared():
    record = review(loans(1).with_columns(y_pred=(pl.col("y_prob") > 0.2).cast(int)))
    assert record.reference.unlike == ["decisions"]
    assert "recall" not in record.reference.differences and "roc_auc" in record.reference.differences


def test_one_table_of_actuals_serves_both_periods_and_a_champion_changes_nothing():
    both = pl.concat([THEN, loans(1)]).with_row_index("id")
    then, now = both.drop("y_true").iter_slices(len(THEN))
    champion = now.with_columns(y_prob=pl.col("y_prob").reverse())
    record = review(now, then, actuals=both.select("id", "y_true"), against=champion)
    plain = review(loans(1)).reference
    assert record.reference.differences["roc_auc"].value == pytest.approx(plain.differences["roc_auc"].value)
    assert record.reference.output.value == pytest.approx(plain.output.value)


@pytest.mark.parametrize(
    ("then", "options", "words"),
    [
        (THEN.drop("y_prob"), {}, "--reference cannot be read"),
        (THEN, {"weight": "w"}, "names the column 'w'"),
        (THEN.with_columns(y_true=pl.col("region")), {}, "--reference cannot be read"),
    ],
)
def test_a_reference_that_cannot_be_read_alike_is_refused(then, options, words):
    with pytest.raises(InputError, match=words):
        reporter.evaluate(loans(1, 200).with_columns(w=2), reference=then, **options)


def test_a_comparison_refuses_a_reference():
    with pytest.raises(InputError, match="beside its own past"):
        reporter.compare(THEN, THEN, reference=THEN)


GATES = """
[[gate]]
metric = "psi"
max = 0.1
[[gate]]
metric = "roc_auc"
change = "absolute"
min = -0.05
[[gate]]
metric = "log_loss"
change = "relative"
max = 0.15
"""


def test_gates_on_the_change():
    Path("reporter.toml").write_text(GATES)
    steady = reporter.evaluate(loans(1), reference=THEN)
    assert [gate.outcome for gate in steady.record.gates] == ["pass"] * 3
    assert "no clear change" in steady.to_markdown() and "no clear change" in " ".join(str(steady).split())
    record = review(loans(1, signal=0.3))
    assert [gate.outcome for gate in record.gates] == ["pass", "fail", "fail"]
    before = record.reference.metrics["log_loss"].value
    assert record.gates[2].measure.value == pytest.approx(record.metrics["log_loss"].value / before - 1)
    alone = reporter.evaluate(THEN, out="alone", format="html").record
    assert {(gate.outcome, gate.why) for gate in alone.gates} == {("inconclusive", "no-reference")}
    Path("reporter.toml").write_text(GATES.replace("min = -0.05", "max = 0.05"))
    with pytest.raises(InputError, match="far worse model could pass"):
        reporter.evaluate(THEN)


@needs_ssh
@pytest.mark.parametrize("is_run", [pytest.param(True, marks=pytest.mark.slow), False])
def test_signing_computes_the_reference_again(store, keys, cli, tmp_path, is_run):
    policy = write_policy(tmp_path / "policy", keys, GATES + SIGNOFF)
    THEN.write_parquet("then.parquet")
    run = store.run(loans(1))
    store.report(run, reference=store.run(THEN) if is_run else "then.parquet", config=policy)
    words = ["sign", run, *store.flags, "--config", policy, "--decision", "approve", "--as", ANA, "--key", keys[ANA]]
    words += ["--role", "validator"]
    if not is_run:
        refused = cli(*words)
        assert refused.status != 0 and "give --reference the table" in refused.err
        words += ["--reference", "then.parquet"]
    done = cli(*words)
    assert done.status == 0, done.err


def test_dated_rows_get_the_primary_metric_by_period():
    table = loans(1).with_columns(date=days(3000, "2026-01-01", 181))
    report = reporter.evaluate(table)
    months = table.group_by(pl.col("date").dt.month(), maintain_order=True)
    assert report.record.periods.unit == "month"
    assert [each.measure.value for each in report.record.periods.periods] == pytest.approx(
        [metrics.roc_auc_score(rows["y_true"], rows["y_prob"]) for _, rows in months]
    )
    assert "periods" in report.figures


def test_the_index_follows_the_dates_of_the_data(store, cli):
    for month in (3, 1, 4, 2):
        table = prices(month, 300, noise=month).with_columns(date=days(300, f"2026-0{month}-01", 28))
        store.report(store.run(table, name=f"month-{month}"))
    page = Path(cli("index", store.experiment, *store.flags).out.strip()).read_text(encoding="utf-8")
    assert re.findall(r"<title>month-(\d)", page) == list("1234")
    assert "Over 4 separate periods RMSE shows a rising trend" in page and "for the worse" in page


@pytest.mark.parametrize(
    ("values", "half", "expected"),
    [([4, 3, 2, 1], 0.1, "falling"), ([4, 3, 2, 1], 9, "none"), ([1, 3, 2, 2], 0, "none"), ([1, 2, 3], 0, "too-few")],
)
def test_a_trend_must_stand_out_from_the_scatter_and_the_intervals(values, half, expected):
    assert trend(range(len(values)), [Measure(value=v, low=v - half, high=v + half) for v in values]) == expected


def test_forecasts_are_compared_where_their_windows_overlap():
    windows = [(0, 60), (20, 90), (10, 50)]
    tables = [sales(seed, *window) for seed, window in enumerate(windows)]
    record = reporter.compare(*tables).record
    shared = [each.filter(pl.col("ds").is_in(sales(0, 20, 50)["ds"].implode())) for each in tables]
    assert [each.metrics["mae"].value for each in record.models.values()] == pytest.approx(
        [metrics.mean_absolute_error(each["y"], each["yhat"]) for each in shared]
    )
    (finding,) = (each for each in record.findings if each.code == "partial-overlap")
    assert (finding.severity, record.data.rows, record.data.overlap.longest) == ("warning", 90, 210)
    assert_well_formed(record)


def test_rows_before_the_overlap_still_count_as_steps_ahead():
    history, options = sales(0, 0, 40).drop("yhat"), {"horizon": "all", "season": 1}
    record = reporter.evaluate(sales(0, 40, 60), against=sales(1, 45, 70), history=history, **options).record
    assert (record.data.rows, next(iter(record.horizons))) == (45, "6")


@pytest.mark.parametrize(
    "other",
    [
        sales(1, 60, 90),
        sales(1, 20, 90).filter(pl.col("unique_id") != "b"),
        sales(1, 20, 90).filter(pl.int_range(pl.len()) != 9),
        sales(1, 20, 90).with_columns(pl.col("y") + 1),
    ],
    ids=["no overlap", "a lost series", "a lost row", "other actuals"],
)
def test_other_differences_than_the_window_are_refused(other):
    with pytest.raises(InputError, match="different test sets"):
        reporter.compare(sales(0, 0, 60), other)
