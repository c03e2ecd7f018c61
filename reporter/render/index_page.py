"""The page of an experiment's reported runs."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reporter.config import Config, template_folder
from reporter.errors import InputError, suggest
from reporter.i18n.language import Translator, translator
from reporter.i18n.phrases import SIGNS
from reporter.metrics.analyses.trend import FEWEST_POINTS, trend
from reporter.options import Options
from reporter.record import Record
from reporter.record.gates import Verdict
from reporter.record.measure import Measures, MetricInfo
from reporter.render.html import to_html, to_pdf
from reporter.render.settings import read_document
from reporter.render.ticks import number_axis

_SIGNOFFS = {"approved": "pass", "expired": "fail", "rejected": "fail", "invalid": "fail", "pending": "inconclusive"}
# The plot's area, in a drawing of 720 by 250.
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 712, 10, 222


class IndexRow(Struct, frozen=True):
    """What the page needs of a run. `primary` is None where its record could not be read."""

    name: str
    run_id: str
    # Seconds since 1970.
    started: float
    link: str | None
    signoff: str | None
    # An approval's last day, as ISO 8601.
    expires: str | None = None
    primary: str | None = None
    unit: str | None = None
    verdict: Verdict | None = None
    rows: int = 0
    warnings: int = 0
    metrics: Measures = {}
    glossary: dict[str, MetricInfo] = {}
    # The first and last date of its rows, if they have dates.
    dates: tuple[float, float] | None = None

    @property
    def when(self) -> tuple[float, float]:
        """Its place in time: by the last date of its rows, or else by its start."""
        return self.dates[1] if self.dates else self.started, self.started


def entry_of(entry: IndexRow, record: Record) -> IndexRow:
    serious = [each for each in record.findings if each.severity in ("warning", "critical") and not each.merged_into]
    return replace(
        entry,
        primary=record.primary,
        unit=record.settings.unit,
        verdict=record.verdict,
        rows=record.data.rows,
        warnings=len(serious),
        metrics=record.metrics,
        glossary=record.glossary,
        dates=record.dates,
    )


def index_files(
    experiment: str, entries: Sequence[IndexRow], total: int, options: Options, config: Config, *, pdf: bool
) -> dict[str, bytes]:
    """`entries` are the latest of `total` reported runs, oldest first."""
    language, document = translator(options.lang or "en", template_folder(config)), read_document(config)
    key = _main_metric(entries, options.primary)
    today = datetime.now(UTC).date().isoformat()
    byline = "index.byline-latest" if len(entries) < total else "index.byline"
    values: dict[str, Any] = {
        "experiment": experiment,
        "byline": language.text(byline, shown=len(entries), total=total, today=today),
        "rows": [_row(entry, key, language) for entry in reversed(entries)],
        "chart": key and _chart(entries, key, language),
    }
    files = {"index.html": to_html("index.html", language, document, **values)}
    return files | {"index.pdf": to_pdf("index.html", language, document, created=today, **values)} if pdf else files


def _main_metric(entries: Sequence[IndexRow], chosen: str | None) -> str | None:
    known = {key for entry in entries for key in entry.metrics}
    if chosen and chosen not in known:
        raise InputError(f"No report of this experiment has the metric '{chosen}'.{suggest(chosen, known)}")
    primaries = Counter(entry.primary for entry in reversed(entries) if entry.primary)
    return chosen or max(primaries, key=primaries.__getitem__, default=None)


def _row(entry: IndexRow, main: str | None, language: Translator) -> dict[str, Any]:
    key = main if main in entry.metrics else entry.primary
    is_over = entry.signoff == "approved" and entry.expires and entry.expires < datetime.now(UTC).date().isoformat()
    status = "expired" if is_over else entry.signoff
    return {
        "name": entry.name,
        "run_id": entry.run_id,
        "link": entry.link,
        "day": _day(entry.started),
        "dates": entry.dates and [_day(each) for each in entry.dates],
        "rows": entry.rows,
        "warnings": entry.warnings,
        "measured": _measured(entry, key, language) if key else None,
        "verdict": entry.verdict and (entry.verdict, SIGNS[entry.verdict]),
        "signoff": status in _SIGNOFFS and (status, _SIGNOFFS[str(status)]),
        "waived": status == "approved" and entry.verdict in ("fail", "inconclusive"),
        "expires": status == "approved" and entry.expires,
    }


def _measured(entry: IndexRow, key: str, language: Translator) -> dict[str, str]:
    measure, info = entry.metrics[key], entry.glossary[key]
    low, high = (language.metric(end, info) for end in (measure.low, measure.high))
    return {
        "metric": _name(key, info, language),
        "value": language.metric(measure.value, info, entry.unit),
        "interval": "" if measure.low is None else language.text("document.between", low=low, high=high),
    }


def _name(key: str, info: MetricInfo, language: Translator) -> str:
    return language.text(f"metrics.{key}.name") if language.has(f"metrics.{key}.name") else info.name


def _day(seconds: float) -> str:
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).date().isoformat()


def _trend(shown: Sequence[IndexRow], key: str, language: Translator) -> str:
    """Over separate periods where the runs have several, each by its latest run; otherwise from run to run."""
    apart: list[IndexRow] = []
    earliest = math.inf
    for entry in reversed(shown):
        if entry.dates and entry.dates[1] < earliest:
            apart, earliest = [entry, *apart], entry.dates[0]
    over = "periods" if len(apart) > 1 else "runs"
    points = apart if over == "periods" else shown
    positions = [sum(each.dates or ()) / 2 for each in apart] if over == "periods" else range(len(shown))
    found, info = trend(positions, [each.metrics[key] for each in points]), shown[-1].glossary[key]
    first, last = (language.metric(each.metrics[key].value, info, each.unit) for each in (points[0], points[-1]))
    values = {"metric": _name(key, info, language), "count": len(points), "first": first, "last": last}
    sentences = [language.text(f"index.trend.{over}.{found}", fewest=FEWEST_POINTS, **values)]
    if found in ("rising", "falling") and info.direction in ("lower", "higher"):
        better = (found == "rising") == (info.direction == "higher")
        sentences.append(language.text(f"index.trend.{'better' if better else 'worse'}"))
    return " ".join(sentences)


def _chart(entries: Sequence[IndexRow], key: str, language: Translator) -> dict[str, Any] | None:
    """Runs stand at equal distances, since several often start within a minute. Only one unit can share an axis."""
    valued = [entry for entry in entries if key in entry.metrics and entry.metrics[key].value is not None]
    if not valued:
        return None
    info = valued[-1].glossary[key]
    unit = Counter(language.unit(info, entry.unit) for entry in reversed(valued)).most_common(1)[0][0]
    shown = [entry for entry in valued if language.unit(info, entry.unit) == unit]
    spans = [(each.value, each.low, each.high) for each in (entry.metrics[key] for entry in shown)]
    ends = [end for span in spans for end in span if end is not None]
    factor, percent = 100 if info.unit == "fraction" else 1, "%" if info.unit in ("fraction", "percent") else None
    axis = number_axis((end * factor for end in ends), language, pad=0.08)

    def height(at: float) -> float:
        return round(_BOTTOM - (at - axis.low) / (axis.high - axis.low) * (_BOTTOM - _TOP), 1)

    heights = [[None if end is None else height(end * factor) for end in span] for span in spans]
    across = [round(_LEFT + (n + 0.5) / len(shown) * (_RIGHT - _LEFT), 1) for n in range(len(shown))]
    return {
        "metric": _name(key, info, language),
        "unit": " ".join(filter(None, [axis.scale, percent or unit])),
        "direction": info.direction,
        "left_out": len(entries) - len(shown),
        "left": _LEFT,
        "right": _RIGHT,
        "radius": 4 if len(shown) <= 60 else 1.8,
        "ticks": [(height(at), label) for at, label in axis.ticks.items()],
        "points": [(x, *ys, entry.name) for x, ys, entry in zip(across, heights, shown, strict=True)],
        "first": _day(shown[0].when[0]),
        "last": _day(shown[-1].when[0]),
        "order": "by-dates" if any(entry.dates for entry in shown) else "by-start",
        "trend": _trend(shown, key, language),
    }
