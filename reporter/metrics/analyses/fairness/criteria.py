"""What protected groups are compared in, for each kind of task: the terms to sum, and what follows from the sums."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Floats, ModelOutputs
from reporter.metrics.analyses.fairness import gaps
from reporter.metrics.analyses.fairness.by_group import ByGroup, Means, Rates
from reporter.metrics.analyses.group_sums import Sums
from reporter.metrics.catalogue.fairness import GAPS
from reporter.metrics.core.blocks import Blocks
from reporter.record.data_summary import DataSummary
from reporter.record.fairness import Criterion
from reporter.record.measure import Cause, Measure, Measures

# With more classes, groups are compared in accuracy alone.
MOST_CLASSES = 20
_PARITY = ("demographic_parity_ratio", "demographic_parity_difference")
_ODDS = ("equal_opportunity_difference", "equalized_odds_difference")
_OUTCOMES = ("tn", "fp", "fn", "tp")


class Criteria(Struct):
    """Of one model, in the groups of one table."""

    # By criterion and, where each class is set against the rest, the class.
    compared: dict[tuple[Criterion, str | None], ByGroup] = {}
    # By metric: a measure for each group.
    shown: dict[str, list[Measure]] = {}
    # The base rates or the mean actuals.
    actuals: ByGroup | None = None
    # What a gap is large or small beside, where that is not its lower end.
    scales: dict[Criterion, float] = {}
    # The gaps that the task has, each with what stands in its way, if anything does.
    gaps: dict[str, Cause | None] = {}

    def measure_gaps(self, kept: Array) -> Measures:
        return {
            key: Measure(value=None, cause=cause) if cause else self._gap(key, kept) for key, cause in self.gaps.items()
        }

    def _gap(self, key: str, kept: Array) -> Measure:
        combine, names = _GAPS[key]
        parts = {name: each.only(kept) for name, each in self.compared.items() if name[0] in names}
        known = [each for each in parts.values() if gaps.is_comparable(each)]
        # Of several classes, some may be too rare to compare. Of two, both rates are needed.
        if not known or any(label is None and not gaps.is_comparable(each) for (_, label), each in parts.items()):
            return Measure(value=None, cause="one-group")
        if combine is gaps.ratio and not (known := [each for each in known if np.nanmax(each.value) > 0]):
            return Measure(value=None, cause="all-groups-zero")
        gap = combine(known)
        return bounded(replace(gap, high=min(gap.high or 0.0, GAPS[key].maximum or np.inf)), known[0])


_GAPS: dict[str, tuple[Callable[[Sequence[ByGroup]], Measure], tuple[Criterion, ...]]] = {
    "demographic_parity_ratio": (gaps.ratio, ("selection_rate",)),
    "demographic_parity_difference": (gaps.difference, ("selection_rate",)),
    "equal_opportunity_difference": (gaps.difference, ("fnr",)),
    "equalized_odds_difference": (gaps.difference, ("fnr", "fpr")),
    "calibration_difference": (gaps.difference, ("calibration",)),
    "accuracy_difference": (gaps.difference, ("error_rate",)),
    "me_difference": (gaps.difference, ("me",)),
    "mae_difference": (gaps.difference, ("mae",)),
    "mae_ratio": (gaps.ratio, ("mae",)),
}


def bounded(gap: Measure, groups: ByGroup) -> Measure:
    """Without its interval, where no group shows how much its result varies."""
    if groups.freedom.max() >= 1 or (isinstance(groups, Rates) and not groups.dependent):
        return gap
    return replace(
        gap, low=None, high=None, method=None, cause="too-few-blocks" if groups.dependent else "too-few-rows"
    )


class Assessor(Struct, frozen=True):
    reading: DataSummary
    blocks: Blocks
    model: int
    outputs: ModelOutputs

    @property
    def classes(self) -> range:
        """Those that are set against the rest."""
        count = len(self.reading.labels)
        return range(1, 2) if self.reading.positive is not None else range(count if count <= MOST_CLASSES else 0)

    @property
    def calibrates(self) -> bool:
        return self.reading.positive is not None and self.outputs.probabilities

    def terms(self, batch: Batch) -> dict[str, Array]:
        prediction, actual = batch.predictions[self.model], batch.actual
        counted: dict[str, Array] = {"all": np.ones(len(actual), bool)}
        averaged: dict[str, Array] = {}
        if not self.reading.labels:
            error = np.subtract(prediction.predicted, actual)  # type: ignore[arg-type]
            averaged = {"me": error, "mae": np.abs(error), "actual": actual}
        elif prediction.predicted is None:
            counted |= {"positive": actual == 1, "negative": actual != 1}
        else:
            counted |= {"right": prediction.predicted == actual, "wrong": prediction.predicted != actual}
            for label in self.classes:
                outcome = 2 * (actual == label).view(np.int8) + (prediction.predicted == label)
                counted |= {f"{name} {label}": outcome == code for code, name in enumerate(_OUTCOMES)}
        terms = counted | averaged
        if self.calibrates and (score := prediction.score) is not None:
            averaged = {"calibration": score - actual}
            terms |= averaged | {"chance variance": score * (1 - score)}
        terms |= {f"squared {name}": np.square(values) for name, values in averaged.items()}
        if batch.weight is not None:
            terms |= {f"weight of {name}": values * batch.weight for name, values in counted.items()}
        return terms

    def criteria(self, sums: Sums) -> Criteria:
        def count(name: str) -> Floats:
            """By block, and last with the weights squared."""
            return np.column_stack([sums[name], sums.get(f"weight of {name}", sums[name]).sum(axis=1)])

        def means(name: str, least_variance: Floats | float = 0) -> Means:
            return Means.of(self.blocks, sums[name], sums[f"squared {name}"], count("all"), least_variance)

        if not self.reading.labels:
            return self._of_amounts(means("me"), means("mae"), means("actual"), sums)
        found = self._of_decisions(count) if self.outputs.decisions else self._of_scores(count)
        if self.calibrates and found.actuals:
            weight = sums["all"].sum(axis=1)
            calibration = means("calibration", sums["chance variance"].sum(axis=1) / weight)
            found.compared["calibration", None], found.shown["calibration_bias"] = calibration, calibration.measures()
            base_rate = float(np.average(found.actuals.value, weights=weight))
            found.scales["calibration"] = min(base_rate, 1 - base_rate)
            found.gaps["calibration_difference"] = None
        return found

    def _of_amounts(self, bias: Means, error: Means, actuals: Means, sums: Sums) -> Criteria:
        shown = {"mean_actual": actuals, "me": bias, "mae": error}
        return Criteria(
            {("me", None): bias, ("mae", None): error},
            {key: [Measure(value=value) for value in each.value.tolist()] for key, each in shown.items()},
            actuals,
            {"me": float(sums["mae"].sum() / sums["all"].sum())},
            dict.fromkeys(("me_difference", "mae_difference", "mae_ratio")),
        )

    def _of_scores(self, count: Callable[[str], Floats]) -> Criteria:
        base = Rates.of(self.blocks, count("positive"), count("negative"))
        undecided: dict[str, Cause | None] = dict.fromkeys((*_PARITY, *_ODDS), "no-threshold")
        return Criteria(shown={"base_rate": base.measures()}, actuals=base, gaps=undecided)

    def _of_decisions(self, count: Callable[[str], Floats]) -> Criteria:
        def rates(counted: Floats, others: Floats) -> Rates:
            return Rates.of(self.blocks, counted, others)

        found = Criteria(gaps=dict.fromkeys((*_PARITY, *_ODDS), None if self.classes else "many-classes"))
        for label in self.classes:
            tn, fp, fn, tp = (count(f"{name} {label}") for name in _OUTCOMES)
            name = self.reading.labels[label] if self.reading.positive is None else None
            selected, missed, alarmed = rates(tp + fp, tn + fn), rates(fn, tp), rates(fp, tn)
            found.compared |= {("fnr", name): missed, ("fpr", name): alarmed, ("selection_rate", name): selected}
            if name is None:
                found.actuals = rates(tp + fn, tn + fp)
                found.compared["precision", None] = precision = rates(tp, fp)
                found.shown = {
                    "base_rate": found.actuals.measures(),
                    "selection_rate": selected.measures(),
                    "fnr": missed.measures("no-positives"),
                    "fpr": alarmed.measures("no-negatives"),
                    "recall": rates(tp, fn).measures("no-positives"),
                    "precision": precision.measures("no-predicted-positives"),
                }
        found.shown["accuracy"] = rates(count("right"), count("wrong")).measures()
        if self.reading.positive is None:
            found.compared["error_rate", None] = rates(count("wrong"), count("right"))
            found.gaps["accuracy_difference"] = None
        return found
