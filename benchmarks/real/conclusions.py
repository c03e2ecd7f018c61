"""Whether `skill` and `recommended` agree with the oracle, and how often a competent model is warned about."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from . import oracle
from .case import Array, Case, Record, concerns
from .results import Goal, at_most, beyond_chance, print_list, print_table, share

# A gain or loss this large, by every fair metric, is one that the reporter should see.
CLEAR = 0.05
# Or a reporter that never decided would never be wrong.
MOST_UNDECIDED = 0.25
MOST_WARNED = 0.10
MOST_TOLD_APART = 0.08
EQUAL = "equal pair"

Grade = Literal["right", "undecided", "wrong"]


@dataclass(frozen=True)
class Conclusion:
    case: str
    trial: str
    grade: Grade
    detail: str
    # Only of a competent model.
    warnings: list[Record] | None = field(default=None, kw_only=True)


def grade(claim: int, gains: list[float], useless: bool = False) -> Grade:
    """A claim of better (1) or worse (-1) is wrong if no fair metric supports it. Making none (0) is never wrong."""
    if claim == 0:
        return "undecided" if min(gains) > CLEAR or max(gains) < -CLEAR else "right"
    supported = max(gains) > 0 and not useless if claim > 0 else min(gains) <= 0
    return "right" if supported else "wrong"


def true_gains(case: Case, predicted: Array, rivals: list[Array]) -> list[float]:
    """On the pool. A window is no random sample of it, so what held in a forecast's window counts as well."""
    in_window = oracle.gains(case, predicted, rivals, case.test_set()) if case.panel else []
    return oracle.gains(case, predicted, rivals) + in_window


def describe(gains: list[float]) -> str:
    return f"true gain {min(gains):+.1%} to {max(gains):+.1%}"


def judge_skill(record: Record, gains: list[float], useless: bool = False) -> tuple[Grade, str]:
    skill = record.get("skill", {})
    claim = {"beats": 1, "loses": -1}.get(skill.get("outcome"), 0)
    said = f"{skill.get('outcome')} against {skill.get('baseline')} by {skill.get('metric')}"
    return grade(claim, gains, useless), f"{said}; {describe(gains)}"


def useless_models(case: Case) -> Iterator[tuple[str, Array, dict[str, Any]]]:
    """Predictions that hold no knowledge beyond a simple alternative's, each with its options."""
    if not case.panel:
        yield "shuffled", case.rng("shuffled").permutation(case.model), {}
        yield "constant", case.constant(), {}
    elif case.kind == "random walk":
        yield "lagged copy", case.panel.lagged(5), {}
        yield "lagged copy, horizon unstated", case.panel.lagged(5), {"horizon": None}
    if case.kind in ("intermittent", "mostly zeros"):
        yield "all zeros", np.zeros(len(case.pool)), {}


def flat_lines(case: Case) -> Iterator[Conclusion]:
    """A seasonal series forecast by its last season's mean, with the season left for the reporter to find."""
    panel = case.panel
    if not panel or panel.season == 1:
        return
    flat = panel.moving_average(panel.season)
    record = case.evaluate(flat, case.test_set(), season=None)
    yield Conclusion(case.name, "flat line", *judge_skill(record, true_gains(case, flat, oracle.baselines(case))))

    rows = panel.rows(panel.steps - 2 * panel.season, 2 * panel.season)
    history = panel.history(rows).to_numpy()
    last_season = history[-panel.season :]
    flat, *rivals = (np.zeros(len(case.pool)) for _ in range(4))
    forecasts = (last_season.mean(axis=0), last_season, history[-1], history.mean(axis=0))
    for predicted, forecast in zip((flat, *rivals), forecasts, strict=True):
        predicted[rows] = np.resize(forecast, len(rows))
    record = case.evaluate(flat, rows, season=None, horizon="all")
    yield Conclusion(case.name, "flat line, one origin", *judge_skill(record, oracle.gains(case, flat, rivals, rows)))


def pairs(case: Case) -> Iterator[Conclusion]:
    rivals = {"weaker": case.weaker}
    if case.is_amount and oracle.is_skewed(case):
        rivals["too low"] = 0.7 * case.model
    for name, rival in rivals.items():
        models = [("model", case.model), (name, rival)]
        record = case.compare(dict(models[:: case.rng(name).choice([1, -1])]), case.test_set())
        chosen, gains = record.get("recommended"), true_gains(case, case.model, [rival])
        detail = f"recommends {chosen} by {record['primary']}; the model's {describe(gains)}"
        yield Conclusion(
            case.name, f"model against {name}", grade({"model": 1, name: -1}.get(str(chosen), 0), gains), detail
        )
    if not case.panel:
        # A coin deals each row's two predictions to the two models, so neither is better.
        heads = case.rng(EQUAL).random(len(case.pool)) < 0.5
        first, second = case.model.copy(), case.weaker.copy()
        first[heads], second[heads] = case.weaker[heads], case.model[heads]
        chosen = case.compare({"first": first, "second": second}, case.test_set()).get("recommended")
        yield Conclusion(case.name, EQUAL, "wrong" if chosen else "right", f"recommends {chosen}")


def run(case: Case, repeats: int) -> Iterator[Conclusion]:
    rows, baselines = case.test_set(), oracle.baselines(case)
    record = case.evaluate(case.model, rows)
    gains = true_gains(case, case.model, baselines)
    # A model that some fair metric puts behind a simple alternative is not competent, and may be warned about.
    trial, warnings = ("competent", concerns(record)) if min(gains) > 0 else ("fitted, not competent", None)
    yield Conclusion(case.name, trial, *judge_skill(record, gains), warnings=warnings)
    for name, predicted, options in useless_models(case):
        gains = true_gains(case, predicted, baselines)
        yield Conclusion(case.name, name, *judge_skill(case.evaluate(predicted, rows, **options), gains, useless=True))
    yield from flat_lines(case)
    yield from pairs(case)


def summarise(results: list[Conclusion]) -> list[Goal]:
    counts = Counter((result.trial, result.grade) for result in results)
    grades: list[Grade] = ["right", "undecided", "wrong"]
    trials = dict.fromkeys(result.trial for result in results)
    print_table(["trial", *grades], ([trial, *(counts[trial, each] for each in grades)] for trial in trials))
    for title in ("wrong", "undecided"):
        print_list(title.title(), [f"{r.case}, {r.trial}: {r.detail}" for r in results if r.grade == title])
    competent = [result for result in results if result.warnings is not None]
    print_list(
        "Warnings on competent models",
        [
            f"{r.case}, {found['severity']} {found['code']}: {found['text']} [{r.detail}]"
            for r in competent
            for found in r.warnings or []
        ],
    )
    # A test at the 5% level tells some equal pairs apart by design, so they have a rate of their own.
    equal = [result.grade for result in results if result.trial == EQUAL]
    told_apart = equal.count("wrong")
    unequal = [result.grade for result in results if result.trial != EQUAL]
    return [
        at_most("Wrong conclusions", unequal.count("wrong"), len(unequal), 0),
        at_most("Undecided, though clear", unequal.count("undecided"), len(unequal), MOST_UNDECIDED),
        Goal(
            f"Equal models told apart: {share(told_apart, len(equal))}; not shown to exceed {MOST_TOLD_APART:.0%}",
            not beyond_chance(told_apart, len(equal), MOST_TOLD_APART, len(equal)),
        ),
        at_most("Competent models warned", sum(bool(r.warnings) for r in competent), len(competent), MOST_WARNED),
    ]
