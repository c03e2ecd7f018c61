import numpy as np
import pandas as pd
import pytest

import reporter
from reporter.data.engine import table as engine


def dated(freq, values):
    return pd.DataFrame({"ds": pd.date_range("2001-01-01", periods=len(values), freq=freq), "y": values, "yhat": 0.5})


def wave(season, length, seed=0):
    noise = np.random.default_rng(seed).normal(size=length)
    return 3 * np.sin(np.arange(length) * 2 * np.pi / season + 0.5) + noise + np.arange(length) / 20


@pytest.mark.parametrize(
    ("freq", "season", "length"),
    [
        ("30min", 48, 500),
        ("h", 24, 900),
        ("bh", 8, 400),
        ("D", 7, 70),
        ("B", 5, 70),
        ("W", 52, 260),
        (pd.offsets.MonthEnd(), 12, 60),
        ("QS", 4, 32),
    ],
)
def test_the_calendars_season_is_taken_where_it_shows(read, freq, season, length):
    table = dated(freq, wave(season, length)).drop(index=13)
    for reading in (read(table).reading, read(table[-3:], history=table[:-3]).reading):
        assert (reading.season, reading.season_detected) == (season, True)
    assert (read(table, season=1).reading.season, read(table, season=season).reading.season_detected) == (1, False)


def test_hours_take_the_week_where_weekends_differ(read):
    hours = np.arange(168 * 6)
    assert read(dated("h", wave(24, len(hours)) + 50 * (hours % 168 >= 120))).reading.season == 168


@pytest.mark.parametrize(("freq", "length"), [("h", 700), ("D", 40), ("B", 2000), ("W", 160), ("MS", 40), ("QS", 20)])
def test_walks_noise_and_lines_have_no_season(read, freq, length):
    random = np.random.default_rng(0)
    noise = random.standard_t(3, length)
    for values in (
        noise,
        noise.cumsum(),
        random.poisson(0.2, length) / 2,
        np.arange(length) / 10,
        np.full(length, 2.5),
    ):
        reading = read(dated(freq, values)).reading
        assert (reading.season, reading.season_detected) == (1, False)


def test_the_history_decides_even_without_times(read):
    table = dated("D", wave(7, 90))
    assert read(table[-5:], history=table[:-5][["y"]]).reading.season == 7
    assert read(table[40:], history=table[:40].assign(y=np.random.default_rng(1).normal(size=40))).reading.season == 1


@pytest.mark.parametrize(("seasonal", "season"), [(50, 7), (4, 1)])
def test_a_panel_takes_the_season_of_many_of_its_series(read, monkeypatch, seasonal, season):
    parts = [dated("D", wave(7 if at < seasonal else 1, 60, at)).assign(unique_id=f"s{at}") for at in range(70)]
    table = pd.concat(parts).sample(frac=1, random_state=0)
    assert read(table).reading.season == season
    monkeypatch.setattr(engine, "CHUNK_ROWS", 900)
    assert read(table).reading.season == season


def test_the_documents_say_where_the_season_came_from(tmp_path):
    reporter.evaluate(dated("D", wave(7, 70)), horizon=3, format="html", out=tmp_path)
    page = " ".join((tmp_path / "report.html").read_text().split())
    assert "That is the calendar’s season" in page
    assert "Each row was predicted 3 steps ahead." in page
