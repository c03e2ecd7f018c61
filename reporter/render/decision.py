"""The section on what the mistakes cost and which threshold to use."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from reporter.i18n.phrases import LABEL, MetricFormatter
from reporter.i18n.text import shortened
from reporter.options import COSTS
from reporter.record.decision import BestThreshold, Choice, Costs, GateRanges, Policy, ThresholdRange
from reporter.record.measure import Measure
from reporter.render.model import Cell, Column, Figures, Node, Section, TableBlock, label_column, paragraph, stacked

_RANGES_NAMED = 3


def decision_section(formatter: MetricFormatter, drawn: Sequence[Figures]) -> Section:
    """It has no children where there are neither costs nor scores."""
    record = formatter.record
    scored = bool(record.best_threshold or (record.thresholds and record.thresholds.choices))
    nodes: list[Node] = []
    if record.costs:
        nodes.append(paragraph(*_prices(formatter), *_as_used(formatter, record.costs)))
    if best := record.best_threshold:
        said = paragraph(*_recommendation(formatter, best)), paragraph(*_gates(formatter, best))
        nodes += [each for each in said if each.spans]
    elif scored:
        nodes.append(paragraph(formatter("decision.no-goal")))
    if record.costs:
        nodes.append(_cost_table(formatter, record.costs))
    elif scored:
        nodes.append(_count_table(formatter))
    title = "both" if record.costs and scored else "costs" if record.costs else "threshold"
    return Section("decision", formatter(f"decision.titles.{title}"), [*nodes, *drawn] if nodes else [])


def _prices(formatter: MetricFormatter) -> Iterator[str]:
    settings = formatter.record.settings
    for name in COSTS:
        price = getattr(settings, name)
        if isinstance(price, float):
            digits = len(Decimal(repr(price)).normalize().as_tuple().digits)
            yield formatter(f"decision.prices.{name}", price=formatter.value("cost", price, digits))
        elif price:
            yield formatter(f"decision.price-columns.{name}", column=shortened(price, LABEL))


def _as_used(formatter: MetricFormatter, costs: Costs) -> Iterator[str]:
    record = formatter.record
    cost = _own_cost(formatter)
    if cost.value is None:
        return
    who = "model" if record.metrics else "best"
    name = shortened(record.comparison.ranking[0], LABEL) if record.comparison else ""
    yield formatter(f"decision.as-used.{who}", cost=_ranged(formatter, "cost", cost), name=name)
    for policy in filter(None, (*costs.policies[:1], costs.champion)):
        yield _saving(formatter, policy.saving, _named(formatter, policy, "others"))


def _own_cost(formatter: MetricFormatter) -> Measure:
    record = formatter.record
    ranked_first = record.models[record.comparison.ranking[0]].metrics if record.comparison else {}
    return (record.metrics or ranked_first)["cost"]


def _ranged(formatter: MetricFormatter, key: str, measure: Measure) -> str:
    value, interval = formatter.measured(_written_as(key), measure)
    return f"{value} ({interval})" if interval else value


def _written_as(key: str) -> str:
    """The share flagged is no metric of the report."""
    return "recall" if key == "selection_rate" else key


def _named(formatter: MetricFormatter, policy: Policy, table: str) -> str:
    constant = formatter.language.amount(policy.constant, formatter.unit)
    return formatter(f"decision.{table}.{policy.kind}", constant=constant)


def _saving(formatter: MetricFormatter, saving: Measure, other: str) -> str:
    value, low, high = saving.value, saving.low, saving.high
    if value is None:
        return ""
    if low is None or high is None:
        outcome = "untested" if value else "same"
    elif high < 0:
        outcome, saving = "dearer", Measure(value=-value, low=-high, high=-low)
    else:
        outcome = "cheaper" if low > 0 else "unproven" if value > 0 else "none"
    # An interval across zero is left to the table, where a line cannot break after its minus sign.
    amount = formatter.value("cost", value) if outcome == "unproven" else _ranged(formatter, "cost", saving)
    return formatter(f"decision.saving.{outcome}", amount=amount, other=other)


def _recommendation(formatter: MetricFormatter, best: BestThreshold) -> Iterator[str]:
    record = formatter.record
    capacity = record.settings.capacity
    if capacity and capacity < 1:
        yield formatter("decision.capacity", capacity=capacity)
    if best.threshold is None or best.on_these_rows is None:
        if best.instead != "gates-unmet":
            yield formatter(f"decision.instead.{best.goal}.{best.instead}")
        return
    kept = best.threshold == record.data.threshold
    limited = "-within-gates" if best.cheapest else "-within-capacity" if (capacity or 1) < 1 else ""
    goal = best.goal + (limited if best.goal == "cost" else "")
    told, names = f"{'kept' if kept else 'best'}.{goal}", ""
    if best.gates and best.gates.untried and not kept and goal.endswith("gates"):
        told, names = f"{told}-tried", formatter.listed(f"“{name}”" for name in best.gates.by_gate)
    yield formatter(f"decision.{told}", threshold=best.threshold, typed=best.typed, names=names)
    if record.fairness and not kept:
        yield formatter("decision.best.fairness")
    expected = {key: _ranged(formatter, key, measure) for key, measure in best.metrics.items()}
    said = {"rates": best.metrics["precision"].value is not None, "cost": "cost" in expected}
    yield formatter.sentences("decision.expected", said, positive=formatter.positive, **expected)
    if not kept and (saving := best.savings.get("in_use")):
        other = formatter(f"decision.others.{'own' if record.data.threshold is None else 'in-use'}")
        yield _saving(formatter, saving, other)
    # The table has every saving. This one needs words only where it is in doubt.
    if record.costs and (saving := best.savings.get("simple")) and (saving.low or 0) <= 0:
        yield _saving(formatter, saving, _named(formatter, record.costs.policies[0], "others"))
    if best.cheapest and best.cheapest.threshold is not None:
        yield formatter("decision.cheapest", threshold=best.cheapest.threshold)


def _gates(formatter: MetricFormatter, best: BestThreshold) -> Iterator[str]:
    if (gates := best.gates) is None:
        return
    names = formatter.listed(f"“{name}”" for name in gates.by_gate)
    if gates.ranges:
        limited = (formatter.record.settings.capacity or 1) < 1
        yield formatter(
            f"decision.gates.met{'-in-capacity' if limited else ''}",
            names=names,
            count=len(gates.by_gate),
            at=_ranges(formatter, gates.ranges),
        )
    else:
        yield from _unmet(formatter, gates, names)
    others = [gate for gate in formatter.record.gates if gate.name not in gates.by_gate]
    fixed = [f"“{gate.name}”" for gate in others if gate.outcome != "pass" and gate.name not in gates.untried]
    for key, named in (("fixed", fixed), ("untried", [f"“{name}”" for name in gates.untried])):
        if named:
            yield formatter(f"decision.gates.{key}", names=formatter.listed(named))


def _unmet(formatter: MetricFormatter, gates: GateRanges, names: str) -> Iterator[str]:
    limited = (formatter.record.settings.capacity or 1) < 1
    yield formatter(f"decision.gates.unmet{'-in-capacity' if limited else ''}", names=names, count=len(gates.by_gate))
    if limited or len(gates.by_gate) > 1:
        for name, ranges in gates.by_gate.items():
            key = "alone" if ranges else "never"
            yield formatter(f"decision.gates.{key}", name=shortened(name, LABEL), at=_ranges(formatter, ranges))


def _ranges(formatter: MetricFormatter, ranges: Sequence[ThresholdRange]) -> str:
    if len(ranges) > _RANGES_NAMED:
        return formatter("decision.range.scattered", low=ranges[0][0], high=ranges[-1][1])
    return formatter.language.join(
        formatter(f"decision.range.{'one' if low == high else 'span'}", low=low, high=high) for low, high in ranges
    )


def _cost_table(formatter: MetricFormatter, costs: Costs) -> TableBlock:
    record, best = formatter.record, formatter.record.best_threshold
    best = best if best and best.threshold is not None else None
    rows, notes = [], []

    def add(heading: Cell, cost: Measure, saving: Measure | None) -> None:
        rows.append([heading, stacked(formatter, "cost", cost), stacked(formatter, "cost", saving)])

    savings = best.savings if best else {}
    if best and best.on_these_rows:
        add(_heading(formatter, "best", best.threshold, "strong"), best.metrics["cost"], None)
        reproduced = formatter.value("cost", best.on_these_rows.cost)
        notes.append(formatter("decision.notes.cross-fitted"))
        notes.append(formatter("decision.notes.reproduced", typed=best.typed, c=best.on_these_rows, cost=reproduced))
    if (own := _own_cost(formatter)).value is not None:
        heading = _heading(formatter, "in-use" if record.data.threshold is not None else "model", record.data.threshold)
        if not record.metrics and record.comparison:
            heading = Cell(shortened(record.comparison.ranking[0], LABEL))
        add(heading, own, savings.get("in_use"))
    for policy in filter(None, (costs.champion, *costs.policies)):
        of_best = savings.get("champion") if policy is costs.champion else None
        of_best = savings.get("simple") if policy is next(iter(costs.policies), None) else of_best
        partial = formatter("decision.rows.some", rows=policy.rows) if policy.rows < record.data.rows else ""
        add(Cell(_named(formatter, policy, "rows"), partial), policy.cost, of_best if best else policy.saving)
    columns = [
        label_column(formatter("decision.columns.policy")),
        Column(formatter("decision.columns.cost"), 26),
        Column(formatter("decision.columns.best-saves" if best else "decision.columns.model-saves"), 30),
    ]
    return TableBlock(columns, rows, [*notes, formatter("decision.notes.intervals")])


def _heading(formatter: MetricFormatter, key: str, threshold: float | None, style: str = "") -> Cell:
    return Cell(formatter(f"decision.rows.{key}", threshold=threshold), style=style)


def _count_table(formatter: MetricFormatter) -> TableBlock:
    record, language = formatter.record, formatter.language
    assert record.thresholds is not None
    best, in_use = record.best_threshold, record.thresholds.in_use
    chosen: dict[float | None, tuple[str, Choice]] = {
        each.threshold: ("choice", each) for each in record.thresholds.choices
    }
    if in_use:
        chosen[in_use.threshold] = "own" if in_use.threshold is None else "in-use", in_use
    if best and best.threshold is not None and best.on_these_rows:
        chosen[best.threshold] = "in-use" if best.threshold == record.data.threshold else "best", best.on_these_rows
    rows = [
        [
            _heading(formatter, key, each.threshold, "" if key == "choice" else "strong"),
            Cell(language.count(each.flagged), language.percent(each.flagged_share, trim=False), "n stacked"),
            *(Cell(language.count(count), style="n") for count in (each.found, each.missed, each.false_alarms)),
        ]
        for key, each in sorted(chosen.values(), key=lambda pair: pair[1].flagged)
    ]
    counts = (Column(formatter(f"decision.columns.{key}"), 16) for key in ("flagged", "found", "missed", "alarms"))
    said = {"counts": True, "weights": "weight" in record.data.columns, "expected": best and best.threshold is not None}
    note = formatter.sentences("decision.notes", said, positive=formatter.positive)
    return TableBlock([label_column(formatter("decision.columns.choice")), *counts], rows, [note])
