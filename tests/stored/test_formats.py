"""What a released version stored must open whole in every later one. Never regenerate these samples."""

import json
from pathlib import Path

import pytest

import reporter
from reporter.record import encode

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("name", sorted(each.name for each in FORMAT_1.glob("*.json")))
def test_a_record_keeps_every_value_and_renders(name, tmp_path):
    report = reporter.load(FORMAT_1 / name)
    assert json.loads(encode(report.record)) == json.loads((FORMAT_1 / name).read_bytes())
    _, page = report.save(tmp_path, format="html", lang="vi")
    assert report.record.id in page.read_text(encoding="utf-8")


def test_logged_predictions_keep_their_rows_and_roles():
    record = reporter.evaluate(FORMAT_1 / "predictions.parquet").record
    assert (record.task, record.data.rows, record.data.series, record.settings.unit) == ("forecast", 32, 8, "kg")
    assert record.metrics["mae"].value == pytest.approx(reporter.load(FORMAT_1 / "forecast.json").metrics["mae"].value)
