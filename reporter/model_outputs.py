"""Takes predictions from a model in memory, and says what they mean: scikit-learn's API, and the boosters' own."""

import json
from typing import Any, NamedTuple

import numpy as np

from reporter.errors import InputError
from reporter.options import Options
from reporter.progress import working

_BINARY = ("binary", "binary:logistic")
_MULTICLASS = ("multiclass", "multiclassova", "multi:softprob")
_REGRESSION = ("reg:", "count:", "regression", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie")


class ModelKind(NamedTuple):
    classes: tuple[Any, ...] = ()
    is_regressor: bool = False
    # As a booster's `predict` does.
    predicts_probabilities: bool = False


def library_of(model: Any) -> str:
    """The boosting library that the model's class comes from or extends, if any."""
    packages = {each.__module__.partition(".")[0] for each in type(model).__mro__}
    return next(iter(packages & {"xgboost", "lightgbm"}), "")


def is_booster(model: Any) -> bool:
    return bool(library_of(model)) and not hasattr(model, "fit")


def kind_of(model: Any) -> ModelKind:
    model = unwrapped(model)
    if is_booster(model):
        objective, count = _objective(model)
        if objective in (*_BINARY, *_MULTICLASS, "multi:softmax"):
            return ModelKind(tuple(range(max(count, 2))), predicts_probabilities=objective != "multi:softmax")
        return ModelKind(is_regressor=objective.startswith(_REGRESSION) and objective != "reg:logistic")
    if hasattr(model, "classes_"):
        # A list holds the classes of each of several outputs.
        return ModelKind(() if np.ndim(model.classes_[0]) else tuple(np.asarray(model.classes_).tolist()))
    if not hasattr(model, "get_params") or not hasattr(model, "__sklearn_clone__"):
        return ModelKind()
    from sklearn.base import is_regressor

    return ModelKind(is_regressor=is_regressor(model))


def _objective(booster: Any) -> tuple[str, int]:
    """With the number of classes."""
    if library_of(booster) == "xgboost":
        learner = json.loads(booster.save_config())["learner"]
        return learner["objective"]["name"], int(learner["learner_model_param"]["num_class"])
    # The dump spells each objective one way, whichever alias was given.
    described = booster.dump_model(num_iteration=1)
    return described.get("objective", "custom").split()[0], described["num_class"]


def input_names(model: Any) -> list[str]:
    """The columns that the model was fitted on, in order. Empty if they had no names."""
    if not is_booster(model):
        names = list(getattr(model, "feature_names_in_", ()))
    else:
        names = model.feature_name() if library_of(model) == "lightgbm" else model.feature_names or []
    return [] if names == [f"Column_{n}" for n in range(len(names))] else names


def as_spelt_in(columns: Any, names: list[str]) -> list[str]:
    """LightGBM writes an underscore for each space in a column's name."""
    spelt = {str(name).replace(" ", "_"): name for name in columns} | {str(name): name for name in columns}
    return [spelt.get(name, name) for name in names]


def unwrapped(model: Any) -> Any:
    """The library's own object, where an MLflow pyfunc model holds one."""
    try:
        return model.get_raw_model()
    except (NotImplementedError, AttributeError):
        return model


def estimator_of(model: Any) -> Any:
    """What does the predicting, beneath a pyfunc model and a search."""
    return getattr(raw := unwrapped(model), "best_estimator_", raw)


@working("Scoring")
def predict(model: Any, features: Any) -> dict[str, Any]:
    """`predicted`, and a classifier's `labels` with its `proba` or, failing that, its `margin`."""
    raw, library = unwrapped(model), library_of(estimator_of(model))
    if not hasattr(model, "predict"):
        raise InputError(f"model= needs a fitted model with a `predict` method, which {type(model).__name__} lacks.")
    if library == "lightgbm" and hasattr(features, "columns"):
        # It would take the columns by position, whatever their names.
        names = as_spelt_in(features.columns, input_names(estimator_of(model)))
        features = features[names] if set(names) == set(features.columns) else features
    if library == "xgboost" and is_booster(raw) and not hasattr(features, "num_row"):
        import xgboost

        features = xgboost.DMatrix(features, enable_categorical=True)
    # pyfunc refuses the pandas categoricals that these libraries take.
    outputs = {"predicted": (raw if library else model).predict(features)}
    if hasattr(raw, "classes_") and hasattr(raw, "predict_proba"):
        outputs |= {"proba": raw.predict_proba(features), "labels": raw.classes_}
        if np.ndim(outputs["predicted"]) > 1:  # the model was logged to give its probabilities
            outputs["predicted"] = raw.predict(features)
    elif hasattr(raw, "decision_function") and len(getattr(raw, "classes_", ())) == 2:
        outputs |= {"margin": raw.decision_function(features), "labels": raw.classes_}
    return outputs


def as_keywords(kind: ModelKind, outputs: dict[str, Any], settings: Options) -> dict[str, Any]:
    """The outputs as keywords for `log_predictions`, with what the model shows and the settings leave open."""
    given = {name: value for name, value in outputs.items() if name not in ("margin", "labels")}
    if "labels" in outputs and "proba" in outputs and np.ndim(outputs.get("predicted", ())) == 2:
        from reporter.data.build.target_arrays import positive_chances

        # A classifier of several labels, whose classes only count them.
        return {"predicted": outputs["predicted"], "score": positive_chances(outputs["proba"], outputs["labels"])}
    if kind.predicts_probabilities and not outputs.keys() & {"proba", "margin", "score"}:
        given["proba"] = given.pop("predicted")
    if np.ndim(given.get("proba", ())) == 2:
        given["labels"] = kind.classes or outputs.get("labels")
    elif "margin" in outputs and kind.classes and not given.keys() & {"proba", "score"}:
        import polars as pl

        from reporter.data.build.from_arrays import MARGIN
        from reporter.data.parse.labels import label_key

        is_first = settings.positive is not None and label_key(settings.positive) == label_key(str(kind.classes[0]))
        given["score"] = pl.Series(MARGIN, np.ravel(outputs["margin"]) * (-1 if is_first else 1))
        given["positive"] = kind.classes[0 if is_first else 1]
    # Whole numbers could be either classes or amounts.
    if len(kind.classes) > 2 and not settings.task and "score" not in given and np.ndim(given.get("predicted", ())) < 2:
        given["task"] = "multiclass"
    elif kind.is_regressor and not any((settings.task, settings.time, settings.horizon, settings.history)):
        given["task"] = "regression"
    return given
