"""Turns a script's matrices of several outputs or labels into a column for each, and its sets of labels into lists."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from reporter.data import limits
from reporter.data.io.frames import from_columns
from reporter.data.parse.values import format_list
from reporter.errors import InputError

_SUFFIXES = {"actual": "true", "predicted": "pred", "score": "score"}


def _is_collection(value: Any) -> bool:
    # An array of no dimension, such as NumPy's masked value, is one value.
    return isinstance(value, list | tuple | set | frozenset) or (isinstance(value, np.ndarray) and value.ndim > 0)


def as_label_lists(value: Any) -> pl.Series | None:
    """None unless each row is a collection of labels, which a row of a matrix of numbers is not."""
    is_sequence = isinstance(value, list | tuple) or (getattr(value, "ndim", 0) == 1 and value.dtype == object)
    if not is_sequence or not _is_collection(next((each for each in value if each is not None), None)):
        return None
    rows = [each if _is_collection(each) else None for each in value]
    known = [each for each in rows if each is not None]
    if not isinstance(known[0], set | frozenset):
        first = next((entry for each in known for entry in each), None)
        lengths = set(map(len, known))
        if lengths == {1} or _is_collection(first) or (len(lengths) == 1 and not isinstance(first, str | None)):
            return None
    return pl.Series([None if each is None else sorted(map(str, each)) for each in rows], dtype=pl.List(pl.String))


def spread_targets(given: dict[str, Any], labels: Any, kept: Sequence[str] = ()) -> dict[str, pl.Series]:
    """The columns of each target. `given` gets their names in place of the matrices.

    Actuals that are a table's columns are `kept` under their names, which other options may use.
    """
    if given.get("proba") is not None:
        if "score" in given:
            raise InputError("score= and proba= both give the labels' scores. Use one of them.")
        given["score"] = given.pop("proba")
    own = _titles(given["actual"])
    matrices = {role: _columns(given[role], role) for role in _SUFFIXES if role in given}
    count = len(matrices["actual"])
    limits.check_limit(
        count, (limits.COLUMNS - 1) // len(matrices), "outputs or labels", "Give sets of labels, or fewer."
    )
    listed = list(map(str, range(count) if labels is None else labels))
    targets = own or listed
    if not len(targets) == len(set(targets)) == count:
        raise InputError(f"The actuals have {count} columns. Give each a name of its own, with labels=.")
    columns: dict[str, pl.Series] = {}
    for role, matrix in matrices.items():
        if len(matrix) != count:
            raise InputError(
                f"The actuals have {count} columns, and '{role}' has {len(matrix)}. "
                "Give a column for each output or label in both."
            )
        titles, named = _titles(given[role]), [f"{name}_{_SUFFIXES[role]}" for name in targets]
        if not titles and labels is not None and set(listed) == set(targets):
            titles = listed
        if role == "actual" and kept:
            named = list(kept)
        elif titles and set(titles) == set(targets):
            by_title = dict(zip(titles, matrix, strict=True))
            matrix = [by_title[name] for name in targets]
        elif titles and not set(titles).isdisjoint(targets):
            raise InputError(
                f"The actuals are {format_list(targets)}, and '{role}' has {format_list(titles)}. Name them alike."
            )
        elif titles:
            # Their names may show that they are in another order, which the report then refuses.
            named = [title if title not in columns else usual for title, usual in zip(titles, named, strict=True)]
        frame = from_columns(zip(named, matrix, strict=True), f"'{role}'")
        columns |= frame.to_dict()
        given[role] = frame.columns
    return columns


def positive_chances(proba: Any, classes: Any) -> Any:
    """A column for each label, from scikit-learn's list with a matrix for each. None where one has further classes."""
    if not isinstance(proba, list):
        return proba
    if classes is None:
        classes = [range(np.shape(each)[1]) for each in proba]
    if any(len(each) > 2 for each in classes):
        return None
    is_yes = [np.array([str(label).lower() in ("1", "1.0", "true", "yes", "y") for label in each]) for each in classes]
    return np.column_stack([np.asarray(each)[:, yes].sum(axis=1) for each, yes in zip(proba, is_yes, strict=True)])


def _titles(value: Any) -> list[str]:
    titles = list(
        value if isinstance(value, Mapping) else getattr(value, "column_names", getattr(value, "columns", ()))
    )
    return [] if titles == list(range(len(titles))) else list(map(str, titles))


def _columns(value: Any, role: str) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if hasattr(value, "iloc") and value.ndim == 2:
        return [value.iloc[:, at] for at in range(value.shape[1])]
    if hasattr(value, "columns"):
        return pl.DataFrame(value).get_columns()
    if role == "score" and isinstance(value, list) and np.ndim(value[0]) == 2:
        value = positive_chances(value, None)
    if hasattr(value, "detach"):  # a PyTorch tensor
        value = value.detach().cpu().numpy()
    matrix = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    if matrix.ndim > 2:
        raise InputError(
            f"'{role}' has {matrix.ndim} dimensions. Give a row for each case and a column for each target."
        )
    return list(matrix.reshape(len(matrix), -1).T)
