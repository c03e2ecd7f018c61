"""Tables about several models on the same rows."""

from collections.abc import Iterable
from typing import Literal

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.metrics.tasks import TASKS
from reporter.record.evaluation import Comparison
from reporter.record.measure import Difference
from reporter.render.group_tables import main_metrics
from reporter.render.method import differing_thresholds
from reporter.render.metric_tables import is_redundant
from reporter.render.model import Cell, Column, TableBlock, bars, label_column, stacked

_OPENING_MODELS = 8
_MOST_SLICES = 25


def opening_ranking(formatter: PlainFormatter, comparison: Comparison) -> TableBlock:
    """For the first page: the primary metric alone, in plain words."""
    key, names = formatter.record.primary, comparison.ranking[:_OPENING_MODELS]
    names += [] if comparison.reference in names else [comparison.reference]
    measures = [formatter.record.models[name].metrics.get(key) for name in names]
    rows = []
    for name, measure, bar in zip(names, measures, bars(measures), strict=True):
        value = formatter.measured(key, measure)[0]
        rows.append([_model(formatter, comparison, name, 44), Cell(value, style="n strong"), bar])
    columns = [
        label_column(formatter("tables.model")),
        Column(formatter.name_and_unit(key), 21),
        Column(formatter(f"tables.direction.{formatter.info(key).direction}"), 34, "column"),
    ]
    ranged = any(each and each.low is not None for each in measures)
    said = {"opening-cut" if len(names) < len(comparison.ranking) else "opening": True, "overlap": ranged}
    note = formatter.sentences("tables.ranking", said, shown=len(names), total=len(comparison.ranking))
    note += f" {formatter('numbers.bars')}" if ranged else ""
    return TableBlock(columns, rows, [note] if any(each and each.value is not None for each in measures) else [])


def comparison_tables(formatter: MetricFormatter) -> list[TableBlock]:
    if not (comparison := formatter.record.comparison):
        return []
    if len(comparison.ranking) == 2:
        tables = [_two_models(formatter, comparison)]
    else:
        key, differences = formatter.record.primary, formatter.record.differences
        against_reference = {name: each[key] for name, each in differences.items() if key in each}
        tables = [_ranking(formatter, comparison), _differences(formatter, comparison, against_reference, "reference")]
        tables.append(_differences(formatter, comparison, comparison.lead, "lead"))
    return [table for table in (*tables, _worse_slices(formatter, comparison)) if table.rows]


def _model(formatter: MetricFormatter, comparison: Comparison, name: str, limit: int = LABEL) -> Cell:
    notes = [formatter("tables.reference")] if name == comparison.reference else []
    if name in comparison.identical:
        notes.append(formatter("tables.ranking.identical", model=shortened(comparison.identical[name], 30)))
    measure = formatter.record.models[name].metrics.get(formatter.record.primary)
    if measure is None or measure.value is None:
        return Cell(shortened(name, limit), "; ".join([*notes, formatter("tables.ranking.unranked")]))
    return Cell(f"{comparison.ranking.index(name) + 1}.\u00a0{shortened(name, limit)}", "; ".join(notes))


def _ranking(formatter: MetricFormatter, comparison: Comparison) -> TableBlock:
    models = formatter.record.models
    keys = main_metrics(formatter, [model.metrics for model in models.values()], 4)
    rows = [
        [_model(formatter, comparison, name)] + [stacked(formatter, key, models[name].metrics.get(key)) for key in keys]
        for name in comparison.ranking
    ]
    columns = [label_column(formatter("tables.model")), *(Column(formatter.name(key), 17) for key in keys)]
    return TableBlock(
        columns,
        rows,
        [differing_thresholds(formatter), formatter.units_note(keys)],
        formatter("tables.ranking.title", metric=formatter.term(formatter.record.primary)),
    )


def _two_models(formatter: MetricFormatter, comparison: Comparison) -> TableBlock:
    record, reference = formatter.record, comparison.reference
    other = next(name for name in comparison.ranking if name != reference)
    paired = {key: each for key, each in record.differences.get(other, {}).items() if each.value is not None}
    restated = {*TASKS[record.task].displayed.restated, *(key for key in paired if is_redundant(formatter, key))}
    paired = {key: each for key, each in paired.items() if key == record.primary or key not in restated}
    max_p = next((each.thresholds["max_p"] for each in record.checks if each.code == "no-real-difference"), None)
    rows = []
    for key, difference in paired.items():
        measures = [record.models[name].metrics.get(key) for name in (reference, other)]
        values = [measure.value if measure else None for measure in measures]
        change, interval = formatter.measured(key, difference, change=True)
        rows.append(
            [
                Cell(formatter.name(key), style="strong" if key == record.primary else ""),
                *(Cell(formatter.value(key, value, formatter.digits(key, values)), style="n") for value in values),
                Cell(change, style="n strong"),
                Cell(interval or NO_VALUE, style="n soft"),
                _p_value(formatter, difference.p_value),
                _reading(formatter, key, difference, max_p),
            ]
        )
    names = {"reference": shortened(reference, 40), "other": shortened(other, 40)}
    columns = [
        label_column(formatter("tables.metric")),
        *(Column(name, 12) for name in names.values()),
        Column(formatter("tables.difference"), 13),
        Column(formatter("tables.interval"), 22),
        Column(formatter("tables.p"), 9),
        Column(formatter("tables.pair.reading"), 10),
    ]
    note = formatter.sentences("tables.pair", {"note": True, "bar": max_p, "uncorrected": True}, max_p=max_p, **names)
    notes = [note, differing_thresholds(formatter), _tests(formatter, paired.values()), formatter.units_note(paired)]
    return TableBlock(columns, rows, notes, formatter("tables.pair.title"))


def _differences(
    formatter: MetricFormatter,
    comparison: Comparison,
    differences: dict[str, Difference],
    kind: Literal["reference", "lead"],
) -> TableBlock:
    key = formatter.record.primary
    names = [name for name in comparison.ranking if name in differences]
    listed = [differences[name] for name in names]
    rows = []
    for name, difference, bar in zip(names, listed, bars(listed, 0), strict=True):
        change, interval = formatter.measured(key, difference, change=True)
        numbers = [Cell(change, style="n strong"), Cell(interval or NO_VALUE, style="n soft")]
        rows.append([Cell(shortened(name, LABEL)), *numbers, bar, _p_value(formatter, difference.p_adjusted)])
    columns = [
        label_column(formatter("tables.model")),
        Column(formatter("tables.difference"), 13),
        Column(formatter("tables.interval"), 22),
        Column(formatter("tables.zero"), 22, "column"),
        Column(formatter("tables.p-adjusted"), 13),
    ]
    model = shortened(comparison.reference if kind == "reference" else comparison.ranking[0], LABEL)
    values = {"metric": formatter.name_and_unit(key), "model": model}
    said = {"note": True, "signed": kind == "lead" and formatter.info(key).direction == "zero"}
    notes = [formatter.sentences(f"tables.{kind}-differences", said, **values), _tests(formatter, listed)]
    return TableBlock(columns, rows, notes, formatter(f"tables.{kind}-differences.title", **values))


def _worse_slices(formatter: MetricFormatter, comparison: Comparison) -> TableBlock:
    rows = [
        [
            Cell(
                formatter.vocabulary.group_called(each.column, each.value),
                shortened(each.model, LABEL),
                "stacked",
            ),
            Cell(formatter.name_and_unit(each.metric)),
            Cell(formatter.language.count(each.rows), style="n"),
            *(
                Cell(formatter.value(each.metric, value), style="n")
                for value in (each.reference_value, each.model_value)
            ),
            _p_value(formatter, each.p_value),
        ]
        for each in comparison.worse_slices[:_MOST_SLICES]
    ]
    columns = [
        label_column(formatter("tables.worse.group")),
        label_column(formatter("tables.metric"), 18),
        Column(formatter("tables.rows"), 9),
        Column(formatter("tables.worse.reference"), 13),
        Column(formatter("tables.model"), 13),
        Column(formatter("tables.p-adjusted"), 13),
    ]
    total = len(comparison.worse_slices)
    said = {"note": True, "cut": len(rows) < total}
    note = formatter.sentences("tables.worse", said, tried=comparison.slices_tried, total=total)
    return TableBlock(columns, rows, [note], formatter("tables.worse.title"), key="worse-slices")


def _reading(formatter: MetricFormatter, key: str, difference: Difference, max_p: float | None) -> Cell:
    """The primary metric is read as the summary reads it, by its test; for the others the interval must agree."""
    direction, low, high, p = formatter.info(key).direction, difference.low, difference.high, difference.p_value
    if direction not in ("lower", "higher") or p is None or max_p is None:
        return Cell()
    in_doubt = key != formatter.record.primary and (low is None or high is None or low <= 0 <= high)
    if p >= max_p or in_doubt or not difference.value:
        return Cell(formatter("tables.pair.unclear"), style="n soft")
    better = (difference.value > 0) == (direction == "higher")
    return Cell(
        formatter("tables.pair.better" if better else "tables.pair.worse"), style="n pass" if better else "n fail"
    )


def _p_value(formatter: MetricFormatter, p: float | None) -> Cell:
    return Cell(formatter.language.p_value(p).removeprefix("p ").removeprefix("= "), style="n")


def _tests(formatter: MetricFormatter, differences: Iterable[Difference]) -> str:
    tests = dict.fromkeys(formatter(f"tables.tests.{each.test}") for each in differences if each.test)
    return formatter("tables.tested", tests=list(tests)) if tests else ""
