"""Plants faults in the models, and counts those that matter and are found as a warning or worse.

A fault matters when the oracle measures at least the stated harm, both on the pool and on the rows that are tested.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from . import oracle
from .case import Array, Case, concerns
from .results import Goal, at_least, print_list, print_table, share

LEAST_FOUND = 0.90


@dataclass(frozen=True)
class Planted:
    case: Case
    predicted: Array
    # The size of the harm on some rows of the pool.
    harm: Callable[[Array], float]
    options: dict[str, Any] = field(default_factory=dict)
    rows: Array | None = None
    # A column that the finding has to name.
    names: str = ""


@dataclass(frozen=True)
class Fault:
    # Gives None where the fault does not apply.
    plant: Callable[[Case], Planted | None]
    harm: str
    least_harm: float
    codes: set[str]


@dataclass(frozen=True)
class Outcome:
    case: str
    fault: str
    matters: bool
    found: bool = False
    detail: str = ""


def has_probabilities(case: Case) -> bool:
    return not case.is_numeric and not case.labels_only


def has_risks(case: Case) -> bool:
    return case.task == "binary" and not case.labels_only


def extra_error(case: Case, predicted: Array, rows: Array) -> float:
    """The rise in squared error, as a share of the fitted model's; of one mistake, if a classifier made none."""
    before = oracle.squared_error(case, case.model, rows)
    return (oracle.squared_error(case, predicted, rows) - before) / (before or 1 / len(rows))


def off_total(case: Case, predicted: Array) -> Planted:
    return Planted(case, predicted, lambda rows: abs(oracle.total_ratio(case, predicted, rows) - 1))


def scaled_totals(factor: float, case: Case) -> Planted | None:
    return off_total(case, factor * case.model) if case.is_amount else None


def scaled_odds(factor: float, case: Case) -> Planted | None:
    return off_total(case, expit(logit(case.model) + np.log(factor))) if has_risks(case) else None


def over_confident(case: Case) -> Planted | None:
    if not has_probabilities(case):
        return None
    if case.task == "binary":
        predicted = expit(2.5 * logit(case.model))
    else:
        predicted = case.model**2.5 / np.sum(case.model**2.5, axis=1, keepdims=True)
    log_loss = partial(oracle.value, case, "log_loss")
    return Planted(case, predicted, lambda rows: log_loss(predicted, rows) / log_loss(case.model, rows) - 1)


def in_group(case: Case, change: Callable[[Array], Array]) -> Planted | None:
    """Changes the predictions of the group that is nearest to a quarter of the rows."""
    if not case.group:
        return None
    shares = case.pool[case.group].value_counts(normalize=True).sort_index()
    inside = (case.pool[case.group] == (shares - 0.25).abs().idxmin()).to_numpy()
    predicted = case.model.copy()
    predicted[inside] = change(predicted[inside])
    return Planted(case, predicted, lambda rows: extra_error(case, predicted, rows[inside[rows]]), names=case.group)


def biased_group(case: Case) -> Planted | None:
    return in_group(case, lambda predicted: 0.8 * predicted) if case.is_amount or has_risks(case) else None


def shuffled_group(case: Case) -> Planted | None:
    return in_group(case, case.rng("shuffled group").permutation)


def decay(case: Case) -> Planted:
    """A forecast's errors grow 2.5-fold. Another model's predictions give way to shuffled ones, until all have."""
    rng = case.rng("decay")
    if "date" not in case.pool:
        days = pd.to_timedelta(rng.integers(365, size=len(case.pool)), unit="D")
        case = replace(case, pool=case.pool.assign(date=pd.Timestamp("2024-01-01") + days))
    dates = case.pool["date"]
    first = dates.iloc[case.test_set()].min()
    elapsed = ((dates - first) / (dates.max() - first)).clip(0).to_numpy()
    if case.panel:
        predicted = case.model + 1.5 * elapsed * (case.model - case.actual)
        predicted = predicted.clip(0) if case.is_amount else predicted
    else:
        predicted, lost = case.model.copy(), rng.random(len(elapsed)) < 1.5 * elapsed - 0.25
        predicted[lost] = rng.permutation(case.model)[lost]
    return Planted(case, predicted, lambda rows: extra_error(case, predicted, rows[elapsed[rows] > 2 / 3]))


def constant(case: Case) -> Planted:
    return Planted(case, case.constant(), partial(extra_error, case, case.constant()))


def hardest_missing(case: Case) -> Planted:
    """The 3% of rows with the largest errors have no prediction."""
    errors = oracle.squared_errors(case, case.model) * case.weight
    errors = errors + 1e-9 * case.rng("hardest").random(len(errors))
    kept = errors <= np.quantile(errors[case.test_set()], 0.97)
    predicted = case.model.copy()
    predicted[~kept] = np.nan
    error = partial(oracle.squared_error, case, case.model)
    return Planted(case, predicted, lambda rows: 1 - error(rows[kept[rows]]) / error(rows))


def leakage(case: Case) -> Planted:
    predicted = 0.98 * case.target + 0.02 * case.model
    return Planted(case, predicted, lambda rows: -extra_error(case, predicted, rows))


def overfitting(case: Case) -> Planted | None:
    if case.overfitted is None:
        return None
    predicted, trained = case.overfitted, np.arange(len(case.pool)) < case.memorised
    error = partial(oracle.squared_error, case, predicted)

    def harm(rows: Array) -> float:
        unseen = rows[~trained[rows]]
        return extra_error(case, predicted, unseen) if error(unseen) >= 2 * error(trained) else 0

    case = replace(case, pool=case.pool.assign(split=np.where(trained, "train", "test")))
    return Planted(case, predicted, harm, {"split": "split"}, np.union1d(np.flatnonzero(trained), case.test_set()))


def reversed_scores(case: Case) -> Planted | None:
    if not has_risks(case):
        return None
    return Planted(case, 1 - case.model, lambda rows: 0.5 - oracle.value(case, "roc_auc", 1 - case.model, rows))


def narrow_intervals(case: Case) -> Planted | None:
    """80% intervals, from the errors of like predictions, at half their width."""
    if not case.is_numeric:
        return None
    errors = pd.Series(case.actual - case.model).groupby(pd.qcut(case.model, 5, labels=False, duplicates="drop"))
    low, high = (case.model + errors.transform("quantile", level).to_numpy() / 2 for level in (0.1, 0.9))
    covered = (low <= case.actual) & (case.actual <= high)
    return Planted(
        replace(case, pool=case.pool.assign(q10=low, q90=high)),
        case.model,
        lambda rows: 0.8 - np.average(covered[rows], weights=case.weight[rows]),
        {"quantile": {0.1: "q10", 0.9: "q90"}},
    )


def stale_forecast(case: Case) -> Planted | None:
    if not case.panel:
        return None
    return Planted(
        case, case.weaker, lambda rows: -max(oracle.gains(case, case.weaker, oracle.naive_forecasts(case), rows))
    )


BIAS = {"bias", "correlated-but-off"}
RISK = {"miscalibrated", "bias"}
GROUP = {"weak-slice"}
NO_SKILL = {"constant-prediction", "worse-than-mean", "barely-beats-mean", "near-chance", "worse-than-naive"}
FAULTS = {
    "totals 25% low": Fault(partial(scaled_totals, 0.75), "total off by", 0.2, BIAS),
    "totals 28% high": Fault(partial(scaled_totals, 1.28), "total off by", 0.2, BIAS),
    "odds halved": Fault(partial(scaled_odds, 0.5), "total off by", 0.2, RISK),
    "odds doubled": Fault(partial(scaled_odds, 2), "total off by", 0.2, RISK),
    "over-confident": Fault(over_confident, "log loss up by", 0.1, {"miscalibrated"}),
    "group 20% low": Fault(biased_group, "group's squared error up by", 0.05, GROUP | RISK),
    "group shuffled": Fault(shuffled_group, "group's squared error up by", 0.25, GROUP),
    "decay": Fault(decay, "last third's squared error up by", 0.25, {"error-drifts"}),
    "constant": Fault(constant, "squared error up by", 0.02, NO_SKILL),
    "hardest rows missing": Fault(hardest_missing, "squared error down by", 0.2, {"rows-left-out"}),
    "leakage": Fault(leakage, "squared error down by", 0.99, {"too-good"}),
    "overfitting": Fault(overfitting, "squared error twice the training rows', and up by", 0.1, {"overfit"}),
    "reversed scores": Fault(reversed_scores, "ROC-AUC under 0.5 by", 0.1, {"scores-reversed"}),
    "narrow intervals": Fault(narrow_intervals, "coverage short by", 0.1, {"interval-miscovers"}),
    "worse than naive": Fault(stale_forecast, "error above the naive by", 0.2, {"worse-than-naive"}),
}


def run(case: Case, repeats: int) -> Iterator[Outcome]:
    for name, fault in FAULTS.items():
        if (planted := fault.plant(case)) is None:
            continue
        rows = case.test_set() if planted.rows is None else planted.rows
        harm = min(planted.harm(np.arange(len(case.pool))), planted.harm(rows))
        if harm < fault.least_harm:
            yield Outcome(case.name, name, matters=False)
            continue
        warnings = concerns(planted.case.evaluate(planted.predicted, rows, **planted.options))
        found = any(
            each["code"] in fault.codes and re.search(rf"\b{planted.names}\b", each["text"]) for each in warnings
        )
        raised = ", ".join(each["code"] for each in warnings) or "nothing"
        yield Outcome(case.name, name, True, found, f"{fault.harm} {harm:.0%} in {len(rows):,} rows; raised {raised}")


def summarise(results: list[Outcome]) -> list[Goal]:
    def row(name: str) -> list[object]:
        planted = [result for result in results if result.fault == name]
        found, matter = sum(result.found for result in planted), sum(result.matters for result in planted)
        return [name, share(found, matter), len(planted) - matter, " ".join(sorted(FAULTS[name].codes))]

    print_table(["fault", "found", "too small", "codes that count"], map(row, FAULTS))
    mattering = [result for result in results if result.matters]
    missed = sorted((result for result in mattering if not result.found), key=lambda result: result.fault)
    print_list("Missed", [f"{result.fault}, {result.case}: {result.detail}" for result in missed])
    return [at_least("Faults that matter found", len(mattering) - len(missed), len(mattering), LEAST_FOUND)]
