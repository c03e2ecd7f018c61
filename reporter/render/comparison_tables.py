"""Tables about several models on the same rows."""

from collections.abc import Iterable

from reporter.i18n.language import NO_VALUE
from reporter.i18n.phrases import LABEL, MetricFormatter, PlainFormatter
from reporter.i18n.text import shortened
from reporter.record.evaluation import Comparison
from reporter.record.measure import Difference
from reporter.render.group_tables import main_metrics
from reporter.render.key_numbers import likely_note
from reporter.render.model import Cell, Column, TableBlock, bars, label_column

_OPENING_MODELS = 8
_MOST_SLICES = 25
# Equal to R², to accuracy or to balanced accuracy.
_RESTATED = ("vaf", "precision_micro", "recall_micro", "f1_micro", "recall_weighted", "recall_macro")


def opening_ranking(words: PlainFormatter, comparison: Comparison) -> TableBlock:
    """For the first page: the primary metric alone, in plain words."""
    key, names = words.record.primary, comparison.ranking[:_OPENING_MODELS]
    names += [] if comparison.reference in names else [comparison.reference]
    measures = [words.record.models[name].metrics.get(key) for name in names]
    rows = []
    for name, measure, bar in zip(names, measures, bars(measures), strict=True):
        value, interval = words.measured(key, measure)
        rows.append(
            [
                _model(words, comparison, name, 44),
                Cell(value, style="n strong"),
                Cell(interval or NO_VALUE, style="n soft"),
                bar,
            ]
        )
    columns = [
        label_column(words("tables.model")),
        Column(words.name_and_unit(key), 21),
        Column(words("numbers.range"), 20),
        Column(words(f"tables.direction.{words.info(key).direction}"), 25, "column"),
    ]
    ranged = any(each and each.low is not None for each in measures)
    note = words("tables.ranking.opening", shown=len(names), total=len(comparison.ranking), ranged=ranged)
    note += " " + likely_note(words, ranged)
    return TableBlock(columns, rows, [note] if any(each and each.value is not None for each in measures) else [])


def comparison_tables(words: MetricFormatter, comparison: Comparison) -> list[TableBlock]:
    if len(comparison.ranking) == 2:
        tables = [_two_models(words, comparison)]
    else:
        key, differences = words.record.primary, words.record.differences
        against_reference = {name: each[key] for name, each in differences.items() if key in each}
        tables = [_ranking(words, comparison), _differences(words, comparison, against_reference, "reference")]
        tables.append(_differences(words, comparison, comparison.lead, "lead"))
    return [table for table in (*tables, _worse_slices(words, comparison)) if table.rows]


def _model(words: MetricFormatter, comparison: Comparison, name: str, limit: int = LABEL) -> Cell:
    notes = [words("tables.reference")] if name == comparison.reference else []
    if name in comparison.identical:
        notes.append(words("tables.ranking.identical", model=shortened(comparison.identical[name], 30)))
    measure = words.record.models[name].metrics.get(words.record.primary)
    if measure is None or measure.value is None:
        return Cell(shortened(name, limit), "; ".join([*notes, words("tables.ranking.unranked")]))
    return Cell(f"{comparison.ranking.index(name) + 1}.\u00a0{shortened(name, limit)}", "; ".join(notes))


def _ranking(words: MetricFormatter, comparison: Comparison) -> TableBlock:
    models = words.record.models
    keys = main_metrics(words, [model.metrics for model in models.values()], 4)
    rows = [
        [_model(words, comparison, name)] + [words.stacked(key, models[name].metrics.get(key)) for key in keys]
        for name in comparison.ranking
    ]
    columns = [label_column(words("tables.model")), *(Column(words.name(key), 17) for key in keys)]
    return TableBlock(
        columns, rows, [words.units_note(keys)], words("tables.ranking.title", metric=words.name(words.record.primary))
    )


def _two_models(words: MetricFormatter, comparison: Comparison) -> TableBlock:
    record, reference = words.record, comparison.reference
    other = next(name for name in comparison.ranking if name != reference)
    paired = {key: each for key, each in record.differences.get(other, {}).items() if each.value is not None}
    paired = {key: each for key, each in paired.items() if key == record.primary or key not in _RESTATED}
    max_p = next((each.thresholds["max_p"] for each in record.checks if each.code == "no-real-difference"), None)
    rows = []
    for key, difference in paired.items():
        measures = [record.models[name].metrics.get(key) for name in (reference, other)]
        values = [measure.value if measure else None for measure in measures]
        change, interval = words.measured(key, difference, change=True)
        rows.append(
            [
                Cell(words.name(key), style="strong" if key == record.primary else ""),
                *(Cell(words.value(key, value, words.digits(key, values)), style="n") for value in values),
                Cell(change, style="n strong"),
                Cell(interval or NO_VALUE, style="n soft"),
                _p_value(words, difference.p_value),
                _reading(words, key, difference, max_p),
            ]
        )
    names = {"reference": shortened(reference, 40), "other": shortened(other, 40)}
    columns = [
        label_column(words("tables.metric")),
        *(Column(name, 12) for name in names.values()),
        Column(words("tables.difference"), 13),
        Column(words("tables.interval"), 22),
        Column(words("tables.p"), 9),
        Column(words("tables.pair.reading"), 10),
    ]
    notes = [words("tables.pair.note", max_p=max_p, **names), _tests(words, paired.values()), words.units_note(paired)]
    return TableBlock(columns, rows, notes, words("tables.pair.title"))


def _differences(
    words: MetricFormatter, comparison: Comparison, differences: dict[str, Difference], kind: str
) -> TableBlock:
    key = words.record.primary
    names = [name for name in comparison.ranking if name in differences]
    listed = [differences[name] for name in names]
    rows = []
    for name, difference, bar in zip(names, listed, bars(listed, 0), strict=True):
        change, interval = words.measured(key, difference, change=True)
        numbers = [Cell(change, style="n strong"), Cell(interval or NO_VALUE, style="n soft")]
        rows.append([Cell(shortened(name, LABEL)), *numbers, bar, _p_value(words, difference.p_adjusted)])
    columns = [
        label_column(words("tables.model")),
        Column(words("tables.difference"), 13),
        Column(words("tables.interval"), 22),
        Column(words("tables.zero"), 22, "column"),
        Column(words("tables.p-adjusted"), 13),
    ]
    model = shortened(comparison.reference if kind == "reference" else comparison.ranking[0], LABEL)
    values = {"metric": words.name_and_unit(key), "model": model, "signed": words.info(key).direction == "zero"}
    notes = [words(f"tables.{kind}-differences.note", **values), _tests(words, listed)]
    return TableBlock(columns, rows, notes, words(f"tables.{kind}-differences.title", **values))


def _worse_slices(words: MetricFormatter, comparison: Comparison) -> TableBlock:
    rows = [
        [
            Cell(
                f"{shortened(each.column, LABEL)} = {shortened(each.value, LABEL)}",
                shortened(each.model, LABEL),
                "stacked",
            ),
            Cell(words.name_and_unit(each.metric)),
            Cell(words.language.count(each.rows), style="n"),
            *(Cell(words.value(each.metric, value), style="n") for value in (each.reference_value, each.model_value)),
            _p_value(words, each.p_value),
        ]
        for each in comparison.worse_slices[:_MOST_SLICES]
    ]
    columns = [
        label_column(words("tables.worse.group")),
        label_column(words("tables.metric"), 18),
        Column(words("tables.rows"), 9),
        Column(words("tables.worse.reference"), 13),
        Column(words("tables.model"), 13),
        Column(words("tables.p-adjusted"), 13),
    ]
    note = words(
        "tables.worse.note", tried=comparison.slices_tried, shown=len(rows), total=len(comparison.worse_slices)
    )
    return TableBlock(columns, rows, [note], words("tables.worse.title"))


def _reading(words: MetricFormatter, key: str, difference: Difference, max_p: float | None) -> Cell:
    """The primary metric is read as the summary reads it, by its test; for the others the interval must agree."""
    direction, low, high, p = words.info(key).direction, difference.low, difference.high, difference.p_value
    if direction not in ("lower", "higher") or p is None or max_p is None:
        return Cell()
    in_doubt = key != words.record.primary and (low is None or high is None or low <= 0 <= high)
    if p >= max_p or in_doubt or not difference.value:
        return Cell(words("tables.pair.unclear"), style="n soft")
    better = (difference.value > 0) == (direction == "higher")
    return Cell(words("tables.pair.better" if better else "tables.pair.worse"), style="n pass" if better else "n fail")


def _p_value(words: MetricFormatter, p: float | None) -> Cell:
    return Cell(words.language.p_value(p).removeprefix("p ").removeprefix("= "), style="n")


def _tests(words: MetricFormatter, differences: Iterable[Difference]) -> str:
    tests = dict.fromkeys(words(f"tables.tests.{each.test}") for each in differences if each.test)
    return words("tables.tested", tests=list(tests)) if tests else ""
