"""Gives a boosted model its categorical columns as pandas categoricals, which no file remembers them to be."""

import sys
from typing import Any

from reporter.data.parse.labels import label_key
from reporter.errors import InputError
from reporter.model_outputs import is_booster, library_of


def with_categories(model: Any, inputs: Any) -> Any:
    """`inputs` is a pandas frame, with the model's columns in its order."""
    is_lightgbm = library_of(model) == "lightgbm"
    booster = model if is_booster(model) else model.booster_ if is_lightgbm else model.get_booster()
    for name, known in (_of_lightgbm if is_lightgbm else _of_xgboost)(booster, inputs).items():
        # A text file may have made numbers or truths of them.
        spelt = {label_key(str(each)): each for each in known} | {str(each): each for each in known}
        values = inputs[name].astype(object)
        read = {each: spelt.get(str(each), spelt.get(label_key(str(each)), each)) for each in values.dropna().unique()}
        if read and not set(read.values()) & set(known):
            raise InputError(f"The column '{name}' has none of the categories that the model knows for it.")
        categories = [*known, *set(read.values()).difference(known)]
        inputs[name] = values.map(read).astype("category").cat.set_categories(categories)
    return inputs


def _of_lightgbm(booster: Any, inputs: Any) -> dict[str, list[Any]]:
    """It keeps the categories, in the columns' order, but not which columns they are of."""
    lists = list(booster.pandas_categorical or ())
    if not lists:
        return {}
    described = booster.dump_model(num_iteration=1)["feature_infos"]
    infos = dict(zip(inputs.columns, map(described.get, booster.feature_name()), strict=True))
    names = [name for name, info in infos.items() if inputs[name].dtype.kind == "O" or (info and info["values"])]
    if len(names) != len(lists):
        raise InputError(
            f"The model has {len(lists)} categorical columns, and it is not certain which of the table's they are. "
            "Give the table as Parquet, with just those columns as text."
        )
    return dict(zip(names, lists, strict=True))


def _of_xgboost(booster: Any, inputs: Any) -> dict[str, list[Any]]:
    names = [name for name, kind in zip(inputs.columns, booster.feature_types or (), strict=False) if kind == "c"]
    if not names:
        return {}
    if sys.modules["xgboost"].__version__ == "3.1.0":
        raise InputError("XGBoost 3.1.0 can predict wrongly with a loaded model's categories. Install 3.1.1 or later.")
    kept = booster.get_categories(export_to_arrow=True) if hasattr(booster, "get_categories") else None
    if kept is None or kept.empty():
        # It would number the table's categories afresh, and predict for the wrong ones without a word.
        raise InputError(
            f"The model does not record the categories of {', '.join(names[:20])}, as XGBoost does from 3.1. "
            "Log its predictions from the training script."
        )
    return {name: each.to_pylist() for name, (_, each) in zip(inputs.columns, kept.to_arrow(), strict=True) if each}
