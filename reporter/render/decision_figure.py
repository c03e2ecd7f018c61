"""Chooses the decision section's figure, and words what it shows."""

import math
from itertools import pairwise

from reporter.i18n.phrases import MetricFormatter
from reporter.record.charts import Curve
from reporter.record.decision import BestThreshold, Costs, DecisionCurve, Thresholds
from reporter.render import decision_drawings
from reporter.render.model import Figure

# A cost this many times the better simple policy's would flatten the rest of the curve.
_OFF_SCALE = 2.5


def decision_figure(formatter: MetricFormatter, accent: str) -> Figure | None:
    record = formatter.record
    if (thresholds := record.thresholds) is None:
        return None
    if thresholds.cost_curve and record.costs and record.best_threshold:
        return _costs(formatter, accent, thresholds, thresholds.cost_curve, record.costs, record.best_threshold)
    return _net_benefit(formatter, accent, thresholds.decision_curve) if thresholds.decision_curve else None


def _marked(formatter: MetricFormatter, label: str, threshold: float | None) -> decision_drawings.Marked | None:
    return None if threshold is None else (formatter(f"decision.marks.{label}", threshold=threshold), threshold)


def _costs(
    formatter: MetricFormatter, accent: str, thresholds: Thresholds, curve: Curve, costs: Costs, best: BestThreshold
) -> Figure:
    in_use, simple = thresholds.in_use, {policy.kind: policy.cost.value or 0 for policy in costs.policies}
    needed = [min(simple.values()), *(each.cost or 0 for each in (in_use, best.on_these_rows) if each)]
    highest = max(*curve.y, *simple.values())
    top = min(highest, max(_OFF_SCALE * needed[0], *needed)) or highest or 1
    levels = [(formatter(f"decision.rows.{kind}"), cost) for kind, cost in simple.items() if cost <= top]
    if in_use and in_use.threshold is None:
        levels.append((formatter("decision.rows.own"), in_use.cost or 0))

    # The ends of the stretches that may not be chosen.
    ends = []
    gated, limited = bool(best.gates and best.gates.ranges), (formatter.record.settings.capacity or 1) < 1
    if best.gates and gated:
        ends = [-math.inf, *(end for each in best.gates.ranges for end in each), math.inf]
    elif limited:
        ends = [-math.inf, math.inf if thresholds.fills_capacity is None else thresholds.fills_capacity]
    drawing = decision_drawings.cost_by_threshold(
        formatter.language,
        accent,
        curve,
        top,
        levels,
        _marked(formatter, "in-use", formatter.record.data.threshold),
        _marked(formatter, "best", best.threshold),
        list(pairwise(ends))[::2],
    )
    limit = "gates" if gated else "capacity" if ends else "free"
    lowest = f"lowest.{'both' if gated and limited else limit}"
    title = formatter(f"decision.cost-figure.{best.instead or lowest}", threshold=best.threshold)
    said = {"caption": True, "cut": highest > 1.12 * top, f"band-{limit}": ends}
    currency = formatter.record.settings.currency
    return Figure(
        title,
        formatter.sentences("decision.cost-figure", said),
        drawing,
        x_title=formatter("decision.columns.threshold"),
        y_title=formatter("decision.columns.cost") + (f" ({currency})" if currency else ""),
        key="cost-by-threshold",
    )


def _net_benefit(formatter: MetricFormatter, accent: str, curve: DecisionCurve) -> Figure:
    labels = {name: formatter(f"decision.rows.{name}") for name in ("model", "flag-all", "flag-none")}
    in_use = _marked(formatter, "in-use", formatter.record.data.threshold)
    return Figure(
        formatter(f"decision.benefit-figure.{'ahead' if curve.ahead else 'behind'}", ends=curve.ahead),
        formatter("decision.benefit-figure.caption"),
        decision_drawings.net_benefit(formatter.language, accent, curve, labels, in_use),
        x_title=formatter("decision.columns.threshold"),
        y_title=formatter("decision.benefit-figure.y"),
        key="decision-curve",
    )
