"""Columns of predicted quantiles and interval bounds."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from reporter.data import column_names as names
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import paired_numbers
from reporter.data.schema.schema import match_column
from reporter.errors import InputError

_BOUND = re.compile(
    r"(?:(?P<model>.*?)[-_ .]?)??(?:[cp]i[-_ ])?(?P<side>lo|hi|low|high|lower|upper)(?:[-_ ](?:bound|[cp]i))?"
    r"[-_ ]?(?P<level>\d\d(\.\d+)?)%?",
    re.IGNORECASE,
)
_QUANTILE = re.compile(
    r"(?:(?P<model>.*)[-_ .])?(?:ql?|p|quantile)[-_ ]?(?P<level>0\.\d+|\d\d?(\.\d)?)|(?P<bare>0[.,]\d+)", re.IGNORECASE
)
# Prophet's interval_width, which its tables do not store.
_PROPHET_LEVELS = {0.1: "yhat_lower", 0.9: "yhat_upper"}


def chosen_quantiles(draft: Draft) -> dict[float, str]:
    quantiles = {}
    for level, name in (draft.options.quantile or {}).items():
        if not re.fullmatch(r"0?\.\d*[1-9]\d*", level.strip()):
            raise InputError(f"--quantile takes a level between 0 and 1, such as 0.9={name}, not '{level}'.")
        quantiles[float(level)] = draft.find(name, "quantile")
    return quantiles


def median_column(draft: Draft) -> list[str]:
    """The median, which serves as the prediction where a table has only quantiles or bounds."""
    quantiles = _quantile_sets(draft.free()).get("", {})
    if not quantiles and sum(map(names.is_bound, draft.free())) > 1:
        return draft.named_like(("mean", "median"))[:1]
    return [quantiles[0.5]] if 0.5 in quantiles and _surround(draft, quantiles, quantiles[0.5]) else []


def point_columns(columns: Sequence[str]) -> list[str]:
    """One column for each model: no bounds, and a median only where the model has no other point."""
    sets = _quantile_sets(columns)
    levels = {name: (prefix, level) for prefix, each in sets.items() for level, name in each.items()}
    medians = {name: prefix for name, (prefix, level) in levels.items() if level == 0.5}
    medians |= {name: name for name in columns if "median" in names.words(name)}
    points = [name for name in columns if name not in levels and name not in medians]
    stems = set(map(names.stem, points))
    kept = {*points, *(name for name, prefix in medians.items() if names.stem(prefix) not in stems)}
    return [name for name in columns if name in kept]


def _surround(draft: Draft, quantiles: dict[float, str], predicted: str) -> bool:
    """Features are called q10 or p95 too. A model's quantiles mostly rise with their level, around its prediction."""
    columns = [draft.sample[name] for name in (predicted, *quantiles.values())]
    if not quantiles or any(values.dtype.is_nested() for values in columns):
        return False
    middle, low, high = paired_numbers(columns[0], columns[1], columns[-1])
    if not len(middle) or all(re.search(r"0[.,]\d|quantile", name.lower()) for name in quantiles.values()):
        return True
    # The mean of a quantity that is mostly zero lies above its quantiles.
    slack = 0.25 * middle.std()
    return bool(np.mean(low <= high) >= 0.85 and np.mean((low - slack <= middle) & (middle <= high + slack)) >= 0.5)


def find_quantiles(draft: Draft) -> None:
    columns = [name for name in draft.sample.columns if name not in draft.columns.values()]
    sets = _quantile_sets(columns)
    for model in draft.models:
        if model.quantiles or not model.predicted:
            continue
        model.quantiles = _own_quantiles(draft, sets, model.predicted, model.open)
        bounds = {level: match_column(name, columns) for level, name in _PROPHET_LEVELS.items()}
        if draft.layout == "Prophet" and model.predicted == "yhat" and not model.quantiles and all(bounds.values()):
            model.quantiles = {level: str(name) for level, name in bounds.items()}
            draft.interval_assumed = True
    bounded = (each.values() for each in sets.values() if len(each) > 1)
    draft.output_columns.update(name for each in bounded for name in each if _BOUND.fullmatch(name))


def _own_quantiles(draft: Draft, sets: dict[str, dict[float, str]], predicted: str, is_alone: bool) -> dict[float, str]:
    """Those that carry the model's name or, if it is the only model, no name."""
    for prefix, quantiles in sets.items():
        if prefix == predicted.casefold() or predicted in quantiles.values():
            return quantiles
    stem = "".join(names.stem(predicted))
    named = [each for prefix, each in sets.items() if prefix and "".join(names.stem(prefix)) == stem]
    likely = [*named, sets.get("", {})] if is_alone else named
    return next((each for each in likely if _surround(draft, each, predicted)), {})


def _quantile_sets(columns: Sequence[str]) -> dict[str, dict[float, str]]:
    """Columns by level, under what comes before the level in their names."""
    bounds: dict[str, dict[float, str]] = defaultdict(dict)
    quantiles: dict[str, dict[float, str]] = defaultdict(dict)
    for name in columns:
        if bound := _BOUND.fullmatch(name):
            width = float(bound["level"]) / 100
            bounds[(bound["model"] or "").casefold()][-width if bound["side"][0] in "lL" else width] = name
        elif quantile := _QUANTILE.fullmatch(name):
            level = float((quantile["bare"] or quantile["level"]).replace(",", "."))
            quantiles[(quantile["model"] or "").casefold()][round(level / 100 if level >= 1 else level, 6)] = name
    sets = {prefix: _bounds_by_level(each) for prefix, each in bounds.items()}
    for prefix, each in quantiles.items():
        # Q1 to Q40 are a survey's questions. Quantiles come in pairs around the median.
        paired = {level for level in each if round(1 - level, 6) in each and level != 0.5}
        if paired and len(paired) * 2 >= len(each) and not {0.01, 0.02, 0.03} <= each.keys():
            sets[prefix] = sets.get(prefix, {}) | each
    return {
        prefix: {level: name for level, name in sorted(each.items()) if 0 < level < 1} for prefix, each in sets.items()
    }


def _bounds_by_level(bounds: dict[float, str]) -> dict[float, str]:
    """lo80 and hi80 give an interval's width; lo10 and hi90 are levels already. Lower bounds come negative."""
    are_levels = all(-width not in bounds and round(width - np.sign(width), 6) in bounds for width in bounds)
    return {round(abs(width) if are_levels else 0.5 + width / 2, 6): name for width, name in bounds.items()}
