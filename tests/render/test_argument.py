"""The review as an argument: findings beside their figures, titles that are true, and figures for Python."""

import io
import re
import sys
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from matplotlib.text import Text

import reporter
from reporter.errors import InputError
from reporter.i18n.language import Translator
from reporter.i18n.phrases import MetricFormatter
from reporter.record.charts import Timeline
from reporter.render import drawings
from reporter.render.exhibits import figures_in
from reporter.render.markdown import to_markdown
from reporter.render.sections import document_tree
from reporter.result import Report

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(50, 10, 600), RNG.normal(0, 1, 600)
LEFT = RNG.random(600) < 0.17
DAY = date(2025, 1, 1)


def tree_of(record, lang="en"):
    return document_tree(MetricFormatter(record, Translator(lang)), "#123456", executive=False)


def text_of(record, key):
    return to_markdown(each for each in tree_of(record).sections if each.key == key).replace("\u2060", "")


def figures_of(record, lang="en"):
    tree = tree_of(record, lang)
    return list(figures_in([*tree.first_page, *tree.sections]))


def title_of(key, table, **options):
    return next(each.title for each in figures_of(reporter.evaluate(table, **options).record) if each.key == key)


def test_no_figure_is_drawn_twice_or_badly_worded(case, any_case):
    figures = figures_of(case(any_case), "vi")
    assert len({each.key for each in figures}) == len(figures)
    assert not [each.title for each in figures if re.search(r"\bca\b|None|—", each.title + each.caption)]


def test_a_users_rule_names_what_shows_it(tmp_path):
    rule = '[{0}]\nseverity = "warning"\nshows = ["roc", "residuals"]\nwords.en = {{ title = "{0}", text = "So." }}\n'
    (tmp_path / "own.toml").write_text(rule.format("first") + rule.format("second"))
    (tmp_path / "settings").write_text('[rules]\nfolder = "."')
    record = reporter.evaluate({"y_true": X, "y_pred": X + NOISE}, config=tmp_path / "settings").record
    assert re.search(r"(?s)### first.*Look for an even band.*### second.*See Figure 2\.", text_of(record, "findings"))
    assert "Look for an even band" not in text_of(record, "figures")


def test_a_weak_group_stands_with_its_table_in_the_readers_words(tmp_path):
    (tmp_path / "reporter.toml").write_text('[document]\nlabels = { 1 = "left", 0 = "stayed" }')
    age = np.tile(np.arange(20, 80), 50)
    left = RNG.random(len(age)) < 0.3
    said = np.where(RNG.random(len(age)) < np.where(age >= 68, 0.5, 0.05), ~left, left)
    table = {"y_true": left.astype(int), "y_pred": said.astype(int), "age": age}
    record = reporter.evaluate(table, slice="age", config=tmp_path / "reporter.toml").record
    findings = text_of(record, "findings")
    start, rows, rate = re.search(r"\| age is (\d+) or more [^|]*\| (\d+) \| ([\d.]+)%", findings).groups()
    assert (int(rows), rate) == ((age >= int(start)).sum(), f"{100 * left[age >= int(start)].mean():.1f}")
    assert "≥" not in findings
    assert "| stayed |" in text_of(record, "metrics")


def test_the_lesser_metrics_form_an_appendix(case):
    main, rest = (text_of(case("forecast"), key) for key in ("metrics", "other_metrics"))
    assert ("| MASE" in main, "| MASE" in rest, "| IOA" in main, "| IOA" in rest) == (True, False, False, True)
    assert not re.search(r"\| (Macro|Micro|Weighted)", to_markdown(tree_of(case("binary")).sections))


@pytest.mark.parametrize(
    ("key", "actual", "predicted", "said"),
    [
        ("actual-predicted", X, X + NOISE, "Errors are small"),
        ("actual-predicted", X, X + 30, "off the line"),
        ("actual-predicted", X, 100 - X, "go with lower"),
        ("actual-predicted", X, 50 + NOISE, "hardly follow"),
        ("actual-predicted", X, 0 * X + 50.5, "same prediction"),
        ("actual-predicted", [*X[1:], 1e4], [*50 + NOISE[1:], 1e4], "few extreme"),
        ("residuals", X + NOISE * np.exp(X / 20), X, "larger where predictions are high"),
        ("residuals", X + NOISE * np.exp(-X / 20), X, "larger where predictions are low"),
        ("residuals", X + NOISE, X, "similar size"),
        ("errors", X, X + NOISE - 1, f"{np.mean(NOISE < 1):.0%} of the predictions are too low"),
        ("worst", X, X + NOISE + 5, "In 10 of the 10 worst rows the prediction is too high"),
    ],
)
def test_titles_are_true_of_bad_regressions_too(key, actual, predicted, said):
    assert said in title_of(key, {"y_true": actual, "y_pred": predicted}, task="regression")


@pytest.mark.parametrize(("signal", "said"), [(9, "all or nearly all"), (0, "about as many"), (-2, "fewer")])
def test_the_first_pages_title_is_true_of_bad_scores_too(signal, said):
    assert said in title_of("gains", {"y_true": LEFT, "score": 1 / (1 + np.exp(-signal * LEFT - NOISE))})


def test_lines_are_named_in_the_drawing(case):
    for name, key, labels in (
        ("forecast", "timeline", {"Actual", "Forecast"}),
        ("two-scores", "model-roc", {"old", "score", "Guessing"}),
        ("binary", "thresholds", {"Recall", "Precision"}),
    ):
        (figure,) = (each for each in figures_of(case(name)) if each.key == key)
        assert labels <= set(re.findall(r">([^<]+)</text>", figure.drawing.content))
        assert not figure.legend


@pytest.mark.parametrize("days", [3, 28, 100, 130, 400, 700, 4000])
def test_no_two_dates_touch(days):
    times = [1.7e9, 1.7e9 + days * 86400]
    line = Timeline(time=times, actual=[1e5, 2e5], predicted=[1e5, 3e5], averaged=False)
    content = drawings.timeline(Translator("vi"), "#123456", line, True).content
    labels = [(float(x), len(text) * 2.7) for x, text in re.findall(r'x="([\d.]+)"[^>]*"middle">([^<]*)', content)]
    assert len(labels) >= 2
    assert all(right - left > one + other for (left, one), (right, other) in pairwise(labels))


def shops(count):
    shop, step = np.repeat(np.arange(count), 40), np.tile(np.arange(40), count)
    sold = 100.0 * shop + step % 2
    table = pl.DataFrame({"series": [f"shop {n}" for n in shop], "time": [DAY + timedelta(int(n)) for n in step]})
    table = table.with_columns(y_true=sold, y_pred=sold + shop + 1, lower=sold - 5, upper=sold + 5)
    rows = table.filter(step >= 30).sample(fraction=1, shuffle=True, seed=1)
    return rows, table.filter(step < 30).select("series", "time", "y_true").reverse()


def test_a_forecast_keeps_three_series_with_their_history_and_bands():
    rows, history = shops(7)
    record = reporter.evaluate(rows, history=history, season=1, quantile={0.1: "lower", 0.9: "upper"}).record
    traces = record.charts.series
    assert {role: (each.name, each.error) for role, each in traces.items()} == {
        "typical": ("shop 3", pytest.approx(4)),
        "best": ("shop 0", pytest.approx(1)),
        "worst": ("shop 6", pytest.approx(7)),
    }
    worst = traces["worst"]
    assert (worst.history.y, worst.predicted, worst.low) == ([600, 601] * 12, [607, 608] * 5, [595, 596] * 5)
    assert set(np.diff([*worst.history.x, *worst.time])) == {86400}
    first = record.worst_rows[0]
    assert f"| {first.row} | shop 6 | {rows['time'][first.row - 1]} |" in to_markdown(tree_of(record).sections)


def test_the_typical_series_of_many_is_near_the_middle():
    traces = reporter.evaluate(shops(600)[0], season=1).record.charts.series
    assert (traces["best"].name, traces["worst"].name, traces["worst"].history) == ("shop 0", "shop 599", None)
    assert 220 < traces["typical"].error < 380


def test_the_worst_rows_have_their_scores():
    score = 1 / (1 + np.exp(-LEFT.astype(float) - NOISE))
    worst = reporter.evaluate({"y_true": LEFT, "probability": score}).record.worst_rows
    assert [each.score for each in worst] == [score[each.row - 1] for each in worst] != []


@pytest.mark.parametrize("name", ["forecast", "hostile", "two-scores"])
def test_every_figure_is_a_complete_matplotlib_figure(case, name):
    report, had_pyplot = Report(case(name)), "matplotlib.pyplot" in sys.modules
    own = figures_of(report.record)
    assert report.figures == [each.key for each in own]
    for each in own[:3]:
        made = report.figure(each.key)
        made.savefig(io.BytesIO(), format="svg")
        texts = " ".join(" ".join(text.get_text() for text in made.findobj(Text)).split())
        assert all(part in texts for part in (each.title, each.x_title, each.y_title))
    assert made._repr_png_().startswith(b"\x89PNG")
    assert had_pyplot == ("matplotlib.pyplot" in sys.modules)
    with pytest.raises(InputError, match=f"Give one of: {own[0].key}"):
        report.figure("pie")


def test_a_figures_axes_are_in_the_datas_units(case):
    (axes,) = Report(record := case("binary")).figure("roc").axes
    (curve,) = record.charts.roc.values()
    drawn = max((patch.get_path().vertices for patch in axes.patches), key=len)
    assert drawn == pytest.approx(np.column_stack([curve.x, curve.y]), abs=1e-9)


def test_the_frame_has_each_models_metrics(case):
    frame = reporter.evaluate({"y_true": X, "y_pred": X + NOISE}).to_frame().set_index("metric")
    assert frame.low["mae"] < frame.value["mae"] == pytest.approx(np.abs(NOISE).mean())
    assert np.isnan(frame.value["mase"])
    assert frame.reason["mase"]
    for name in ("two-scores", "challenger"):
        assert set(Report(case(name)).to_frame().model) == set(case(name).models)
