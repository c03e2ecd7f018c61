"""The section on a reference period: results then and now, and what moved."""

from collections import defaultdict

import numpy as np

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.measure import Measure
from reporter.record.reference import Reference, Shift
from reporter.render.metric_tables import is_redundant
from reporter.render.model import Cell, Column, Node, TableBlock, class_name, label_column, paragraph

_FEATURES_SHOWN = 15
# A level beyond this only says that nothing can be told.
_BOUNDLESS = 10
# Smaller changes in a share are not worth a phrase.
_NOTICED, _NOTICED_ABOVE = 0.005, 0.03


def reference_section(formatter: MetricFormatter) -> list[Node]:
    if (reference := formatter.record.reference) is None:
        return []
    return [_intro(formatter, reference), _results(formatter, reference), _shifts(formatter, reference)]


def _intro(formatter: MetricFormatter, reference: Reference) -> Node:
    origin, reading = formatter.record.provenance.reference, reference.reading
    first, last = (str(np.datetime64(int(each // 86_400), "D")) for each in reference.dates or (0, 0))
    said = {
        "rows" if origin else "frame": True,
        "dates": reference.dates,
        "left-out": reading.rows_left_out,
        "classes-now": reading.classes_only_now,
        "classes-then": reading.classes_only_reference,
    }
    text = formatter.sentences(
        "reference.intro",
        said,
        name=origin and shortened(origin.name, LABEL),
        rows=reference.rows,
        first=first,
        last=last,
        left_out=reading.rows_left_out,
        new=formatter.listed(reading.classes_only_now),
        gone=formatter.listed(reading.classes_only_reference),
    )
    return paragraph(text, style="lead-in soft")


def _results(formatter: MetricFormatter, reference: Reference) -> TableBlock:
    record, task, base = formatter.record, TASKS[formatter.record.task], reference.base_rate

    def row(heading: Cell, key: str, before: float | None, after: float | None, change: Measure) -> list[Cell]:
        digits, (value, interval) = formatter.digits(key, (before, after)), formatter.measured(key, change, change=True)
        is_clear = change.low is not None and change.high is not None and not change.low <= 0 <= change.high
        return [
            heading,
            *(Cell(formatter.value(key, each, min(digits, 4)), style="n") for each in (before, after)),
            Cell(value, style="n strong" if is_clear else "n"),
            Cell(interval, style="n soft"),
        ]

    decisive = [record.primary, reference.decline and reference.decline.metric, *(gate.metric for gate in record.gates)]
    keys = [
        key
        for key in dict.fromkeys(filter(None, [*decisive, "cost", *task.displayed.bundle]))
        if key in reference.differences and reference.differences[key].value is not None
        if key in decisive or not (is_redundant(formatter, key) or key in ("mse", "max_error", "fnr"))
    ]
    rows = [
        row(
            Cell(formatter.name(key), style="strong" if key == record.primary else ""),
            key,
            reference.metrics[key].value,
            record.metrics[key].value,
            reference.differences[key],
        )
        for key in keys
    ]
    label = base.label and class_name(formatter, base.label)
    heading = Cell(formatter(f"reference.metrics.{'share' if task.classifies else 'mean'}", label=label))
    rows.append(row(heading, "accuracy" if task.classifies else "mae", base.reference, base.now, base.difference))
    columns = [
        label_column(formatter("reference.metrics.metric")),
        *(Column(formatter(f"reference.metrics.{each}"), 15) for each in ("then", "now", "change")),
        Column(formatter("tables.interval"), 27),
    ]
    said = {"unpaired": True, "mix" if task.classifies else "size": True}
    said |= {str(each): True for each in reference.unlike}
    note = " ".join(filter(None, [formatter.sentences("reference.metrics", said), formatter.units_note(keys)]))
    return TableBlock(columns, rows, [note], formatter("reference.metrics.title"), "compact")


def _shifts(formatter: MetricFormatter, reference: Reference) -> TableBlock:
    reading, is_score = reference.reading, formatter.record.task == "binary" and reference.output.above
    # Among many, one that a finding names or that is beyond chance matters more than a larger one that is not.
    named = next(each.evidence.get("shifted") or () for each in formatter.record.checks if each.code == "input-shift")
    ranked = sorted(reference.psi.items(), key=lambda pair: (pair[0] not in named, not pair[1].beyond_chance))
    shown = ranked[:_FEATURES_SHOWN]
    output = Cell(formatter(f"reference.shift.{'score' if is_score else 'prediction'}"), style="strong")
    rows = [[output, *_shift(formatter, reference.output)]]
    rows += [[Cell(shortened(name, LABEL)), *_shift(formatter, each)] for name, each in shown]
    columns = [
        label_column(formatter("reference.shift.column")),
        Column(formatter.name("psi"), 9),
        Column(formatter("tables.interval"), 18),
        Column(formatter("reference.shift.chance"), 12),
        label_column(formatter("reference.shift.how"), 37),
    ]
    said = {"cut": len(shown) < len(reference.psi), "only-now": reading.only_now, "only-then": reading.only_reference}
    lists = {"now": formatter.listed(reading.only_now), "then": formatter.listed(reading.only_reference)}
    absent = [formatter.sentences("reference.shift", said, shown=len(shown), total=len(reference.psi), **lists)]
    skipped = defaultdict(list)
    for column, why in reading.skipped.items():
        skipped["reference.shift.time" if why == "time" else f"method.skipped.{why}"].append(column)
    absent += [formatter(text, columns=formatter.listed(names)) for text, names in skipped.items()]
    notes = [" ".join(absent).strip(), formatter("reference.shift.method")]
    return TableBlock(columns, rows, list(filter(None, notes)), formatter("reference.shift.title"), "compact")


def _shift(formatter: MetricFormatter, shift: Shift) -> list[Cell]:
    if shift.value is None:
        return [Cell(formatter("tables.undefined", cause=formatter.cause(shift)), style="why", span=4)]

    def psi(value: float | None) -> str:
        if value is None or value > _BOUNDLESS:
            return formatter("reference.shift.unknown" if value is None else "reference.shift.beyond")
        return formatter.language.number(round(value, 3), 2)

    def moved(name: str, pair: tuple[float, float] | None, least: float) -> str:
        if pair is None or abs(pair[1] - pair[0]) < least:
            return ""
        before, after = (formatter.language.percent(each, int(least < 0.01)) for each in pair)
        return formatter(f"reference.shift.{name}", before=before, after=after)

    how = [
        moved("above", shift.above if shift.beyond_sampling else None, _NOTICED_ABOVE),
        moved("missing", shift.missing, _NOTICED),
        formatter("reference.shift.new", share=formatter.language.percent(shift.new)) if shift.new else "",
    ]
    return [
        Cell(formatter.language.number(round(shift.value, 3), 2), style="n strong" if shift.beyond_chance else "n"),
        Cell("" if shift.high is None else formatter.between(psi(shift.low), psi(shift.high)), style="n soft"),
        Cell(psi(shift.chance), style="n soft"),
        Cell(" ".join(filter(None, how)), style="soft"),
    ]
