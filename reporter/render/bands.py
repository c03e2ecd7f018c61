"""The section on predicted against observed."""

from collections.abc import Iterator

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter
from reporter.i18n.text import shortened
from reporter.record.bands import Band, Bands
from reporter.render.group_tables import group_in_words
from reporter.render.model import Cell, Column, Node, TableBlock, bars, label_column, paragraph, stacked

_SIGNIFICANCE = 0.05


def bands_section(formatter: MetricFormatter, bands: Bands) -> Iterator[Node]:
    record = formatter.record
    readings = [pair for pair in formatter.findings("info") if pair[0].layer == "bands"]
    yield from (paragraph(wording.text, style="lead-in") for _, wording in readings)
    max_p = next((finding.evidence["level"] for finding, _ in readings), _SIGNIFICANCE)
    tested = any(band.p_value is not None for band in bands.every)
    said = {
        "grades" if bands.grade else "shares": True,
        "weighted": "weight" in record.data.columns,
        "lift-note": record.data.positive,
        "binomial" if record.data.positive else "t-test": tested,
        "marks": tested,
        "dependent": tested and record.uncertainty.resampled != "rows",
        "untested": tested and any(band.p_value is None for band in bands.every),
    }
    note = formatter.sentences("bands", said, positive=formatter.positive, sign=SIGNS["warning"], level=max_p)
    table = _of_classes if record.data.positive else _of_amounts
    title = formatter("bands.by", column=shortened(bands.grade, LABEL)) if bands.grade else ""
    own = table(formatter, bands.own, formatter("bands.grade" if bands.grade else "bands.band"), max_p)
    yield own._replace(title=title, notes=[*own.notes, note])
    for column, groups in bands.features.items():
        title = formatter("bands.by", column=shortened(column, LABEL))
        yield table(formatter, groups, formatter("tables.slices.group"), max_p)._replace(title=title)


def _of_classes(formatter: MetricFormatter, bands: list[Band], heading: str, max_p: float) -> TableBlock:
    language, stated = formatter.language, "oe_ratio" in bands[0].metrics
    # Written as precision is, which is also a share of positives; the glossary need not explain it.
    rows = [
        [
            _name(formatter, band),
            Cell(language.count(band.rows), style="n"),
            Cell(
                formatter.value("precision", band.predicted) if stated else language.number(band.predicted), style="n"
            ),
            stacked(formatter, "precision", band.observed),
            stacked(formatter, "lift", band.lift),
            Cell(language.percent(band.captured, 0), style="n"),
            *([_verdict(formatter, band, max_p)] if stated else []),
        ]
        for band in bands
    ]
    widths = {"predicted" if stated else "score": 12, "observed": 16, "lift": 13, "captured": 11}
    widths |= {"test": 14} if stated else {}
    columns = [Column(formatter(f"bands.{name}"), width) for name, width in widths.items()]
    return TableBlock([label_column(heading), Column(formatter("tables.rows"), 10), *columns], rows, style="compact")


def _of_amounts(formatter: MetricFormatter, bands: list[Band], heading: str, max_p: float) -> TableBlock:
    errors = [band.metrics["me"] for band in bands]
    digits = formatter.digits("me", (band.predicted for band in bands))
    rows = [
        [
            _name(formatter, band),
            Cell(formatter.language.count(band.rows), style="n"),
            *(Cell(formatter.value("me", each, digits), style="n") for each in (band.predicted, band.observed.value)),
            stacked(formatter, "me", error),
            bar,
            _verdict(formatter, band, max_p),
        ]
        for band, error, bar in zip(bands, errors, bars(errors, 0), strict=True)
    ]
    columns = [
        label_column(heading),
        Column(formatter("tables.rows"), 8),
        *(Column(formatter(f"bands.{name}"), 10) for name in ("predicted", "actual")),
        Column(formatter.name("me"), 16),
        Column(formatter("bands.zero"), 22, "column"),
        Column(formatter("bands.test"), 13),
    ]
    return TableBlock(columns, rows, [formatter.units_note(["me"])], style="compact")


def _name(formatter: MetricFormatter, band: Band) -> Cell:
    bands = formatter.record.bands
    assert bands
    if column := band.feature or bands.grade:
        return Cell(group_in_words(formatter, {column: band.label}))
    if band.over is None and band.up_to is None:
        return Cell(band.label)
    key = "precision" if formatter.record.data.positive and "oe_ratio" in band.metrics else "roc_auc"
    digits = formatter.digits(key, (each.up_to for each in bands.bands))
    over, up_to = (formatter.value(key, edge, digits) for edge in (band.over, band.up_to))
    edges = f"≤ {up_to}" if band.over is None else f"> {over}" if band.up_to is None else formatter.between(over, up_to)
    return Cell(band.label, edges, "stacked")


def _verdict(formatter: MetricFormatter, band: Band, max_p: float) -> Cell:
    if band.p_adjusted is None:
        return Cell(NO_VALUE, style="n soft")
    p_value = formatter.language.p_value(band.p_adjusted)
    if band.p_adjusted >= max_p:
        return Cell(p_value, style="n soft")
    return Cell(f"{SIGNS['warning']} {formatter(f'bands.{band.leans}')}", p_value, "n strong stacked")
