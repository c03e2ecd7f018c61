"""Several outputs and sets of labels: their values against scikit-learn's, their intervals and their conclusions."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as oracle

import reporter
from reporter.data.build import several_targets
from reporter.errors import InputError
from reporter.metrics.targets import scores

RANDOM = np.random.default_rng(17)
ROWS = 600
NAMES = ["heat", "cool", "wind"]
PAIR = ["heat_true", "cool_true"]
AMOUNTS = RANDOM.normal(size=(ROWS, 3)) * [1, 100, 5] + [0, 1e9, 20]
ESTIMATES = AMOUNTS + RANDOM.normal(size=(ROWS, 3)) * [0.3, 60, 4]
LABELS = RANDOM.random((ROWS, 3)) < [0.5, 0.25, 0.1]
SCORES = 1 / (1 + np.exp(1.5 - 2.5 * LABELS - RANDOM.normal(size=LABELS.shape)))
GIVEN = SCORES >= 0.5
WEIGHTS = RANDOM.uniform(0.2, 3, ROWS)


def paired(actual, predicted, names=NAMES, suffix="pred", **more):
    matrices = {"true": actual, suffix: predicted}
    return {f"{name}_{kind}": each[:, at] for kind, each in matrices.items() for at, name in enumerate(names)} | more


def codes(record):
    return {each.code for each in record.findings if each.severity != "info"}


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_outputs_equal_scikit_learn(weights):
    table = paired(AMOUNTS, ESTIMATES, w=WEIGHTS)
    record = reporter.evaluate(table, weight=None if weights is None else "w").record
    assert (record.task, record.primary, list(record.targets)) == ("multioutput", "r2", ["wind", "cool", "heat"])
    for key, score in {
        "r2": oracle.r2_score,
        "mae": oracle.mean_absolute_error,
        "mse": oracle.mean_squared_error,
    }.items():
        each = score(AMOUNTS, ESTIMATES, sample_weight=weights, multioutput="raw_values")
        assert [record.targets[name].metrics[key].value for name in NAMES] == pytest.approx(each, rel=1e-7)
        assert record.metrics[key].value == pytest.approx(each.mean(), rel=1e-7)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_labels_equal_scikit_learn(weights):
    table = paired(LABELS, SCORES, suffix="prob", w=WEIGHTS)
    record = reporter.evaluate(table, weight=None if weights is None else "w").record
    expected = {
        "hamming_loss": oracle.hamming_loss(LABELS, GIVEN, sample_weight=weights),
        "subset_accuracy": oracle.accuracy_score(LABELS, GIVEN, sample_weight=weights),
        "roc_auc": oracle.roc_auc_score(LABELS, SCORES, sample_weight=weights),
        "average_precision": oracle.average_precision_score(LABELS, SCORES, sample_weight=weights),
    }
    for average in ("macro", "micro", "weighted", None):
        rates = oracle.precision_recall_fscore_support(LABELS, GIVEN, average=average, sample_weight=weights)
        for key, value in zip(("precision", "recall", "f1"), rates, strict=False):
            if average:
                expected[f"{key}_{average}"] = value
            else:
                assert [record.targets[name].metrics[key].value for name in NAMES] == pytest.approx(value)
    assert {key: each.value for key, each in record.metrics.items()} == pytest.approx(expected)
    assert all(each.low < each.value < each.high for each in record.metrics.values())


def test_a_label_that_no_row_has_counts_as_in_scikit_learn():
    actual, given = LABELS & [True, True, False], GIVEN & [True, True, False]
    record = reporter.evaluate(paired(actual, given)).record
    assert record.metrics["f1_macro"].value == pytest.approx(
        oracle.f1_score(actual, given, average="macro", zero_division=0)
    )
    assert list(record.targets)[-1] == "wind"
    assert "constant-target" in codes(record)


def test_each_target_has_the_intervals_of_its_own_report():
    for actual, predicted, key in ((AMOUNTS, ESTIMATES, "r2"), (LABELS, GIVEN, "f1")):
        together = reporter.evaluate(paired(actual, predicted)).record.targets["wind"].metrics[key]
        alone = reporter.evaluate({"y_true": actual[:, 2], "y_pred": predicted[:, 2]}).metrics[key]
        assert (together.low, together.high) == pytest.approx((alone.low, alone.high))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("actual", "predicted", "keys"),
    [
        (AMOUNTS, ESTIMATES, {"r2": "r2", "mae": "mae"}),
        (LABELS, SCORES, {"roc_auc": "roc_auc", "f1": "f1_macro"}),
        (LABELS, GIVEN, {"f1": "f1_macro", "fpr": None}),
    ],
)
def test_a_gap_in_one_target_costs_the_others_no_row(monkeypatch, actual, predicted, keys, weights):
    monkeypatch.setattr(several_targets, "CHUNK_CELLS", 900)
    gaps = np.random.default_rng(1).random(actual.shape) < [0, 0.2, 0.6]
    # A prediction is needed only where there is an actual.
    table = paired(np.where(gaps, np.nan, actual), np.where(gaps & [0, 1, 0], np.nan, predicted), w=WEIGHTS)
    options = {"weight": None if weights is None else "w"}
    record = reporter.evaluate(table, **options).record
    assert (record.data.rows, [record.targets[name].gaps for name in NAMES]) == (ROWS, gaps.sum(axis=0).tolist())
    alone = [
        reporter.evaluate(
            {"y_true": actual[has, at], "y_pred": predicted[has, at], "w": WEIGHTS[has]}, **options
        ).metrics
        for at, has in enumerate(~gaps.T)
    ]
    for key, average in keys.items():
        for name, its in zip(NAMES, alone, strict=True):
            ours, reach = record.targets[name].metrics[key], its[key].high - its[key].low
            assert ours.value == pytest.approx(its[key].value)
            assert (ours.low, ours.high) == pytest.approx((its[key].low, its[key].high), abs=0.1 * reach)
        if average:
            assert record.metrics[average].value == pytest.approx(np.mean([each[key].value for each in alone]))
    if actual is LABELS:
        counted = ~gaps * (1 if weights is None else weights[:, None])
        assert record.metrics["hamming_loss"].value == pytest.approx(np.average(LABELS != GIVEN, weights=counted))


def test_a_row_that_lacks_a_prediction_for_a_known_actual_is_left_out():
    predicted = np.where(np.arange(ROWS)[:, None] < [0, 0, 9], np.nan, ESTIMATES)
    assert reporter.evaluate(paired(AMOUNTS, predicted)).record.data.left_out == {"missing-prediction": 9}


def test_copies_of_one_output_make_its_average_no_more_certain():
    copies = reporter.evaluate(paired(AMOUNTS[:, [2] * 3], ESTIMATES[:, [2] * 3]), task="multioutput").record
    average, one = copies.metrics["r2"], copies.targets["wind"].metrics["r2"]
    assert (average.low, average.high) == pytest.approx((one.low, one.high), abs=1e-6)


def test_repeated_cases_make_the_averages_no_more_certain():
    once = pl.DataFrame(paired(LABELS, GIVEN, id=RANDOM.permutation(ROWS) * 7))
    single, repeated = (reporter.evaluate(each).metrics["f1_macro"] for each in (once, pl.concat([once] * 5)))
    assert repeated.high - repeated.low == pytest.approx(single.high - single.low, rel=0.15)


def joined(matrix, mark):
    return [mark.join(np.array(NAMES)[row]) for row in matrix]


def listed(matrix):
    return [np.array(NAMES)[row].tolist() for row in matrix]


@pytest.mark.parametrize(
    ("write", "suffix"),
    [
        (lambda matrix: joined(matrix, "|"), "csv"),
        (lambda matrix: joined(matrix, "; "), "parquet"),
        (listed, "parquet"),
        (lambda matrix: list(map(str, listed(matrix))), "csv"),
        (lambda matrix: matrix.astype(int).tolist(), "parquet"),
        (lambda matrix: [np.flatnonzero(row).tolist() for row in matrix], "parquet"),
    ],
)
def test_every_way_to_write_labels_gives_the_same_and_keeps_rows_without_any(tmp_path, write, suffix):
    path = tmp_path / f"tags.{suffix}"
    frame = pl.DataFrame({"n": range(ROWS), "y_true": write(LABELS), "y_pred": write(GIVEN)})
    getattr(frame, f"write_{suffix}")(path)
    record = reporter.evaluate(path).record
    assert (record.task, record.data.rows) == ("multilabel", ROWS)
    assert record.metrics["f1_macro"].value == pytest.approx(oracle.f1_score(LABELS, GIVEN, average="macro"))


@pytest.mark.parametrize(
    ("cells", "told", "labels"),
    [
        (["Yes", "No", "Yes, often", "No, often"], None, ""),
        (["Home", "Home|Bath", "Home|Other", "Toys", "Toys|Other"], None, ""),
        (["Salem, OR", "Albany, OR", "Albany, NY", "New York", "New York, NY"], None, ""),
        (["0|0", "0|1", "1|0", "1|1"], None, ""),
        (["$250", "$250,100", "$1,250,100", "$100,250"], None, ""),
        (["a|b|c", "b|c|d", "a|d", "c|d"], None, "abcd"),
        (["a,b", "b", "a,c", "b,c", "c", "a,b,c;"], None, ["a", "b", "c", "c;"]),
        (["a b", "b", "a c", "c"], "multilabel", "abc"),
        (["hip hop", "jazz", "new wave"], "multilabel", ["hip hop", "jazz", "new wave"]),
    ],
)
def test_sets_are_told_from_classes_that_hold_a_separator(cells, told, labels):
    record = reporter.evaluate({"y_true": cells * 20, "y_pred": sorted(cells * 20)}, task=told).record
    assert sorted(record.targets) == list(labels)


def test_a_forecast_among_the_inputs_is_no_second_output():
    table = dict(
        zip(["sales", "temp", "sales_pred", "temp_forecast"], [*AMOUNTS.T[::2], *ESTIMATES.T[::2]], strict=True)
    )
    with pytest.raises(InputError, match="Choose one"):
        reporter.evaluate(table)


def test_small_batches_and_histograms_give_the_same(monkeypatch):
    table = {"y_true": LABELS.astype(int), "y_pred": SCORES}
    exact = reporter.evaluate(table).metrics
    monkeypatch.setattr(several_targets, "CHUNK_CELLS", 500)
    monkeypatch.setattr(scores, "EXACT_SCORES", 0)
    monkeypatch.setattr(scores, "_BINS", 100)
    for key, measure in reporter.evaluate(table).metrics.items():
        assert measure.value == pytest.approx(exact[key].value, abs=(measure.error_bound or 0) + 1e-12)
        assert (measure.error_bound is not None) == (key in ("roc_auc", "average_precision"))


def test_a_good_average_does_not_hide_a_useless_target(tmp_path):
    predicted = np.column_stack([ESTIMATES[:, :2], RANDOM.normal(20, 0.5, ROWS)])
    report = reporter.evaluate(paired(AMOUNTS, predicted))
    assert report.record.skill.outcome == "beats"
    assert [each.skill.outcome for each in report.record.targets.values()] == ["ties", "beats", "beats"]
    for lang in ("en", "vi"):
        assert "“wind”" in report.record.summary[lang].headline
        report.save(tmp_path, format="html", lang=lang, audience="executive")
        # Nor do errors in different units reach the brief.
        assert " MAE" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    report.save(tmp_path, format="html")
    # It must not suggest --protected, which is refused here.
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Fairness, weak groups" in page
    assert "--protected" not in page


def test_none_of_a_thousand_useless_labels_is_said_to_have_skill():
    actual, given = RANDOM.random((2, 1500, 1000)) < np.geomspace(0.3, 0.002, 1000)
    sets = [[np.flatnonzero(row).tolist() for row in matrix] for matrix in (actual, given)]
    record = reporter.evaluate({"y_true": sets[0], "y_pred": sets[1]}).record
    assert (record.primary, record.skill.outcome) == ("f1_micro", "loses")
    assert "beats" not in {each.skill.outcome for each in record.targets.values()}
    assert len(record.summary["en"].headline) < 400


def test_gates_by_target(tmp_path):
    gates = [
        'target = "heat"\nmetric = "mae"\nmax = 0.5',
        'targets = true\nmetric = "r2"\nmin = 0.5',
        'target = "sun"\nmetric = "r2"\nmin = 0',
    ]
    config = tmp_path / "reporter.toml"
    config.write_text("".join(f"[[gate]]\n{gate}\n" for gate in gates))
    report = reporter.evaluate(paired(AMOUNTS, ESTIMATES), config=config, out=tmp_path, format="html")
    outcomes = [(each.outcome, each.why, each.where) for each in report.record.gates]
    assert outcomes == [("pass", "inside", []), ("fail", "outside", ["wind"]), ("inconclusive", "no-target", [])]
    assert "Weakest: “wind”" in (tmp_path / "report.html").read_text(encoding="utf-8")
    config.write_text('[[gate]]\nmetric = "mae"\nmax = 50')
    with pytest.raises(InputError, match="share a unit"):
        reporter.evaluate(paired(AMOUNTS, ESTIMATES), config=config)


def test_a_better_average_does_not_hide_a_target_that_got_worse():
    newer = AMOUNTS + (ESTIMATES - AMOUNTS) * [2, 0.3, 0.3]
    old, new = (pl.DataFrame(paired(AMOUNTS, each, id=np.arange(ROWS) * 3)) for each in (ESTIMATES, newer))
    record = reporter.evaluate(new, against=old.reverse().select(old.columns[::-1])).record
    gain = oracle.r2_score(AMOUNTS, newer) - oracle.r2_score(AMOUNTS, ESTIMATES)
    assert record.differences["challenger"]["r2"].value == pytest.approx(gain)
    (finding,) = (each for each in record.findings if each.code == "worse-target")
    assert [each["name"] for each in finding.evidence["losses"]] == ["heat"]
    with pytest.raises(InputError, match="different test sets"):
        reporter.compare(old, new.with_columns(pl.col("heat_true") + 0.01))


def test_slices_have_the_averages_of_their_rows():
    site = RANDOM.choice(["north", "south"], ROWS)
    record = reporter.evaluate(paired(AMOUNTS, ESTIMATES, site=site), slice="site").record
    expected = oracle.r2_score(AMOUNTS[site == "north"], ESTIMATES[site == "north"])
    assert record.slices["site"]["north"].metrics["r2"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (paired(AMOUNTS, ESTIMATES), {"cost_over": 1, "cost_under": 2}, "is for one target"),
        (paired(AMOUNTS, ESTIMATES), {"protected": "heat_true"}, "is for one target"),
        (paired(AMOUNTS, ESTIMATES), {"actual": PAIR, "predicted": "heat_pred"}, "as many"),
        (paired(AMOUNTS, ESTIMATES), {"actual": PAIR, "predicted": ["cool_pred", "heat_pred"]}, "same order"),
        (paired(AMOUNTS, ESTIMATES), {"task": "multilabel"}, "Write 1 or 0"),
        (paired(AMOUNTS, ESTIMATES, ["price", "log_price"]), {}, "Several columns"),
        (paired(np.eye(3)[np.arange(30) % 3], SCORES[:30]), {}, "one-hot"),
        (paired(np.eye(3)[np.arange(30) % 3] * (np.arange(30) > 0)[:, None], SCORES[:30]), {}, "one-hot"),
        (paired(AMOUNTS, ESTIMATES, suffix="rf"), {"actual": PAIR, "predicted": ["cool_rf", "heat_rf"]}, "same order"),
        (paired(LABELS, SCORES * 9 - 4), {}, "no probabilities"),
        (paired(AMOUNTS, ESTIMATES, sun_true=WEIGHTS), {}, "in pairs"),
        (paired(AMOUNTS, ESTIMATES), {"actuals": paired(AMOUNTS, ESTIMATES)}, "--actuals is for one target"),
        (paired(AMOUNTS, ESTIMATES), {"reference": paired(AMOUNTS, ESTIMATES)}, "--reference is for one target"),
        (paired(AMOUNTS * [1, 1, np.nan], ESTIMATES), {}, "an actual for 'wind'"),
        (paired(LABELS * 2, GIVEN * 2), {}, "classes or quantities"),
        ({"y_true": ["a|b", "a"], "y_pred": ["x", "y"]}, {"task": "multilabel"}, "same labels"),
    ],
)  # fmt: skip
def test_what_cannot_be_made_right_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        reporter.evaluate(table, **options)
