"""Gathers what layout/report.html shows."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from reporter.i18n.gate_phrases import describe_gate, unmet_gate, verdict_sentence
from reporter.i18n.phrases import LABEL, SIGNS, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.findings import Finding, FindingText
from reporter.render import class_tables, comparison_tables, group_tables, method, metric_tables
from reporter.render.figures import figures
from reporter.render.heading import byline, title
from reporter.render.key_numbers import key_numbers, likely_note
from reporter.render.model import Cell, Column, Figure, TableBlock, label_column

# What the first page has room for.
_RISKS = 4
_GATES = 3


class Told(NamedTuple):
    severity: str
    sign: str
    wording: FindingText


def contents(words: MetricFormatter, accent: str, executive: bool) -> dict[str, Any]:
    opening, rest = figures(words, accent, executive)
    plain = PlainFormatter(words.record, words.language)
    plain.named = words.named
    shown = _first_page(plain) | {"executive": executive, "opening_figures": _paired(opening, 1)}
    return shown if executive else shown | _review(words) | {"figures": _paired(rest, len(opening) + 1)} | _last(words)


def _first_page(words: PlainFormatter) -> dict[str, Any]:
    record = words.record
    risks = _told(words.findings("critical", "warning"))
    numbers = key_numbers(words)
    # A caution belongs here too if it is about the whole report, or about a number on this page.
    on_page = {record.primary, *(number.key for number in numbers)}
    cautions = _told(
        (finding, wording)
        for finding, wording in words.findings("caution")
        if wording.plain and (not finding.metrics or on_page.intersection(finding.metrics))
    )
    unmet = sorted((gate for gate in record.gates if gate.outcome != "pass"), key=lambda gate: gate.outcome != "fail")
    ranked = record.comparison if not record.metrics else None
    return {
        "record": record,
        "title": title(words),
        "byline": byline(words),
        "verdict": record.verdict and f"{SIGNS[record.verdict]} {verdict_sentence(words, 'plain.verdict')}",
        "unmet_gates": [unmet_gate(gate, words) for gate in unmet[:_GATES]],
        "more_gates": len(unmet[_GATES:]),
        "summary": words.summary,
        "numbers": numbers,
        "likely": likely_note(words, any(number.likely for number in numbers)),
        "baseline": method.baseline_sentence(words),
        "ranking": ranked and comparison_tables.opening_ranking(words, ranked),
        "risks": (risks + cautions)[:_RISKS],
        "more_risks": len(risks[_RISKS:]),
    }


def _review(words: MetricFormatter) -> dict[str, Any]:
    record = words.record
    findings = [
        (finding, wording)
        for finding, wording in words.findings("critical", "warning", "caution", "info")
        if not metric_tables.stands_by_metrics(words, finding.severity, finding.layer, finding.metrics)
    ]
    return {
        "findings": _told(findings),
        "passed": method.check_subjects(words, "passed"),
        "comparison": comparison_tables.comparison_tables(words, record.comparison) if record.comparison else [],
        "layers": metric_tables.layers(words),
        "metric_tables": _present(
            class_tables.classes_table(words), class_tables.thresholds_table(words), group_tables.training_table(words)
        ),
        "slices": group_tables.slice_tables(words),
        "series": group_tables.series_table(words),
        "gates": _gates(words) if record.gates else None,
        "governance": method.governance(words),
        "method": method.method(words),
        "provenance": method.provenance(words),
        "gaps": method.not_assessed(words),
    }


def _last(words: MetricFormatter) -> dict[str, Any]:
    return {"glossary": metric_tables.glossary(words), "caution_sign": SIGNS["caution"], "weak_sign": SIGNS["warning"]}


def _gates(words: MetricFormatter) -> TableBlock:
    rows = []
    for gate in words.record.gates:
        said = describe_gate(gate, words)
        outcome = Cell(f"{SIGNS[gate.outcome]} {said.outcome}", style=f"strong {gate.outcome}")
        heading = Cell(said.terms, shortened(gate.name, LABEL), "stacked")
        rows.append([heading, Cell(said.value, said.interval, "n stacked"), outcome, Cell(said.why, style="soft")])
    columns = [
        label_column(words("tables.gates.gate")),
        Column(words("tables.value"), 18),
        label_column(words("tables.gates.outcome"), 17),
        label_column(words("tables.gates.why"), 33),
    ]
    return TableBlock(columns, rows, [words("gates.rule")], style="gates")


def _told(findings: Iterable[tuple[Finding, FindingText]]) -> list[Told]:
    return [Told(finding.severity, SIGNS[finding.severity], wording) for finding, wording in findings]


def _present(*tables: TableBlock | None) -> list[TableBlock]:
    return [table for table in tables if table and table.rows]


def _paired(listed: list[Figure], first: int) -> list[list[tuple[int, Figure]]]:
    """In rows, numbered from `first`: a wide figure alone, the others two by two.

    An odd one out comes first. Its row is the lowest, and so the likeliest to fit under the section's heading.
    """
    rows: list[list[Figure]] = []
    for figure in reversed(listed):
        waiting = [row for row in rows if len(row) == 1 and not row[0].wide]
        if waiting and not figure.wide:
            waiting[0].insert(0, figure)
        else:
            rows.insert(0, [figure])
    numbers = itertools.count(first)
    return [[(next(numbers), figure) for figure in row] for row in rows]
