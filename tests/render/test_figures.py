import itertools
import math
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import patheffects

from reporter.i18n.language import Translator
from reporter.record.charts import Cloud, Grid, Points, Timeline
from reporter.render import documents, drawings
from reporter.render.colour import legible
from reporter.render.ticks import date_axis, number_axis

EN, ACCENT = Translator("en"), "#123456"
USERS_STYLE = {
    "text.usetex": True,
    "font.size": 30,
    "font.family": "no such font",
    "text.color": "red",
    "lines.scale_dashes": False,
    "patch.linewidth": 9,
    "patch.force_edgecolor": True,
    "patch.facecolor": "red",
    "figure.autolayout": True,
    "figure.constrained_layout.use": True,
    "figure.dpi": 300,
    "figure.facecolor": "black",
    "path.sketch": (1, 100, 2),
    "path.effects": [patheffects.withStroke(linewidth=4, foreground="w")],
    "axes.autolimit_mode": "round_numbers",
    "svg.fonttype": "path",
    "timezone": "Asia/Tokyo",
}


def html(record, **how):
    return dict(documents(record, ["html"], **how))["report.html"]


def corners(drawing, attribute):
    """The points of each path that has the attribute."""
    outlines = re.findall(rf'<path d="([^"]*)"[^>]*{attribute}', drawing.content)
    return [np.array(re.findall(r"[ML]([-\d.]+) ([-\d.]+)", outline), float) for outline in outlines]


def in_data(drawing, points):
    """Reads positions off the axes' own labels, as a person would."""
    scales = []
    for anchor, coordinate, shift in (("middle", 0, 0), ("end", 1, 0.35 * 9.5)):
        labels = re.findall(rf'<text x="([\d.]+)" y="([\d.]+)" text-anchor="{anchor}">([^<]*)', drawing.content)[:2]
        values = [float(label[2].replace("−", "-")) for label in labels]
        scales.append(np.polyfit([float(label[coordinate]) - shift for label in labels], values, 1))
    return np.column_stack([np.polyval(scale, points[:, axis]) for axis, scale in enumerate(scales)])


def test_points_land_where_the_axes_say():
    drawing = drawings.actual_predicted(EN, ACCENT, Cloud(points=Points(x=[-10, 20, 55], y=[40, 5, 60])))
    (dots,) = corners(drawing, 'stroke-linecap="round"')
    assert in_data(drawing, dots[::2]) == pytest.approx(np.array([[-10, 40], [20, 5], [55, 60]]), abs=0.3)


def test_a_grid_counts_rows_from_the_bottom():
    grid = Grid(x_range=(0, 30), y_range=(0, 20), counts=[[0, 0, 0], [0, 7, 7]])
    drawing = drawings.actual_predicted(EN, ACCENT, Cloud(grid=grid))
    box = in_data(drawing, corners(drawing, 'fill="#')[0])
    assert box == pytest.approx(np.array([[10, 10], [30, 10], [30, 20], [10, 20]]), abs=0.2)


@pytest.mark.parametrize("correlation", [0.8, -0.5])
def test_distance_on_the_taylor_diagram_is_the_centred_error(correlation):
    drawing = drawings.taylor(EN, ACCENT, [(correlation, 1.3)])
    (perfect,), (marker,) = corners(drawing, 'stroke-linecap="round"'), corners(drawing, f'stroke="{ACCENT}"')
    origin = corners(drawing, 'stroke="#e4e7ea"')[0][0]
    distance = math.dist(marker.mean(axis=0), perfect[0]) / math.dist(origin, perfect[0])
    assert distance == pytest.approx(math.sqrt(1 + 1.3**2 - 2 * 1.3 * correlation), abs=0.01)


def test_no_line_crosses_a_time_without_rows():
    time = [*range(20), *range(500, 520)]
    line = Timeline(time=time, actual=time, predicted=time, averaged=False)
    assert [len(part) for part in corners(drawings.timeline(EN, ACCENT, line, False), f'stroke="{ACCENT}"')] == [20, 20]


@given(st.floats(-1e13, 1e13), st.floats(1e-12, 1e13))
def test_ticks_are_few_short_distinct_and_true(low, span):
    axis = number_axis([low, low + span], EN)
    assert axis.low <= low <= low + span <= axis.high
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7
    assert max(map(len, axis.ticks.values())) <= 11
    plain = axis.scale.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")).replace("×10", "e")
    factor = next((float(f"1{part}") for part in plain.split() if part[0] == "e"), 1)
    offset = next((float(part) for part in plain.split() if part[0] != "e"), 0)
    for at, label in axis.ticks.items():
        value = float(label.replace("−", "-").replace(",", ""))
        assert value * factor + offset == pytest.approx(at, abs=(axis.high - axis.low) / 50)


@given(st.integers(-(10**9), 4 * 10**9), st.floats(0.5, 9.5))
def test_any_stretch_of_time_gets_a_few_dates(start, power):
    axis = date_axis([start, start + 10**power], EN)
    assert 1 <= len(axis.ticks) <= 5
    assert all(axis.low <= at <= axis.high for at in axis.ticks)


def test_dates_are_written_in_the_language():
    ends = [datetime(2024, month, 15, tzinfo=UTC).timestamp() for month in (1, 12)]
    assert list(date_axis(ends, EN).ticks.values()) == ["Apr 2024", "Jul 2024", "Oct 2024"]
    assert "thg 4 2024" in date_axis(ends, Translator("vi")).ticks.values()


@pytest.mark.parametrize("name", ["forecast", "binary", "many-models"])
def test_the_users_matplotlib_settings_are_neither_used_nor_changed(case, name):
    expected = html(case(name))
    with mpl.rc_context(USERS_STYLE):
        before = mpl.rcParams.copy()
        assert html(case(name)) == expected
        assert dict.__eq__(mpl.rcParams, before)


def test_threads_give_the_same_page(case):
    record = case("forecast")
    with ThreadPoolExecutor(4) as pool:
        pages = set(pool.map(html, itertools.repeat(record, 4)))
    assert pages == {html(record)}


def test_a_pale_accent_is_darkened_for_text():
    assert legible("#1d4e79") == "#1d4e79"
    assert legible("#ff0") == "#666600"
