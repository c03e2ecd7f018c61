"""Columns of predicted quantiles and interval bounds."""

import re

import numpy as np

from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import paired_numbers
from reporter.data.schema.schema import match_column
from reporter.errors import InputError

_BOUND = re.compile(r"(?P<model>.*?)[-_ ]?(?P<side>lo|hi|lower|upper)[-_ ]?(?P<level>\d\d(\.\d+)?)", re.IGNORECASE)
_QUANTILE = re.compile(
    r"(?:(?P<model>.*)[-_ ])?(?P<word>q|p|quantile)[-_ ]?(?P<level>0\.\d+|\d\d?(\.\d)?)|(?P<bare>0[.,]\d+)",
    re.IGNORECASE,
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
    """The median, which serves as the prediction where a table has only quantiles."""
    quantiles = _levels(draft.free(), "")
    return [quantiles[0.5]] if 0.5 in quantiles and _surround(draft, quantiles, quantiles[0.5]) else []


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
    for model in draft.models:
        if model.quantiles or not model.predicted:
            continue
        model.quantiles = _levels(columns, model.predicted)
        if model.open and not model.quantiles and _surround(draft, plain := _levels(columns, ""), model.predicted):
            model.quantiles = plain
        bounds = {level: match_column(name, columns) for level, name in _PROPHET_LEVELS.items()}
        if draft.layout == "Prophet" and model.open and not model.quantiles and all(bounds.values()):
            model.quantiles = {level: str(name) for level, name in bounds.items()}
            draft.interval_assumed = True
    draft.output_columns.update(name for name in columns if _BOUND.fullmatch(name))


def _levels(columns: list[str], prefix: str) -> dict[float, str]:
    levels, doubtful = {}, {}
    for name in columns:
        if (bound := _BOUND.fullmatch(name)) and bound["model"].casefold() == prefix.casefold():
            half = float(bound["level"]) / 200
            levels[round(0.5 - half if bound["side"][0] in "lL" else 0.5 + half, 6)] = name
        elif (quantile := _QUANTILE.fullmatch(name)) and (quantile["model"] or "").casefold() == prefix.casefold():
            level = float((quantile["bare"] or quantile["level"]).replace(",", "."))
            doubtful[round(level / 100 if level >= 1 else level, 6)] = name
    # Q1 to Q40 are a survey's questions. Quantiles come in pairs around the median.
    paired = {level for level in doubtful if round(1 - level, 6) in doubtful and level != 0.5}
    if paired and len(paired) * 2 >= len(doubtful) and not {0.01, 0.02, 0.03} <= doubtful.keys():
        levels |= doubtful
    return dict(sorted((level, name) for level, name in levels.items() if 0 < level < 1))
