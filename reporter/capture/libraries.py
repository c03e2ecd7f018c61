"""Where scikit-learn, XGBoost and LightGBM fit, predict and evaluate, and what each such call tells the recorder."""

import inspect
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType, ModuleType
from typing import Any

from reporter.capture.evaluations import MetricCall, Split
from reporter.capture.intercept import intercept
from reporter.capture.predictions import Role, as_array
from reporter.capture.recorder import Recorder

log = logging.getLogger(__name__)

_OF_DECISIONS = """accuracy_score balanced_accuracy_score classification_report cohen_kappa_score confusion_matrix
f1_score fbeta_score hamming_loss jaccard_score matthews_corrcoef precision_recall_fscore_support precision_score
recall_score zero_one_loss class_likelihood_ratios d2_absolute_error_score d2_pinball_score d2_tweedie_score
explained_variance_score max_error mean_absolute_error mean_absolute_percentage_error mean_gamma_deviance
mean_pinball_loss mean_poisson_deviance mean_squared_error mean_squared_log_error mean_tweedie_deviance
median_absolute_error r2_score root_mean_squared_error root_mean_squared_log_error"""
_OF_SCORES = """average_precision_score brier_score_loss d2_brier_score d2_log_loss_score det_curve hinge_loss log_loss
precision_recall_curve roc_auc_score roc_curve top_k_accuracy_score"""
_OF_CLASS_ONE = ("f1_score", "fbeta_score", "jaccard_score", "precision_score", "recall_score")
_ROLES: dict[str, Role] = {"predict": "predicted", "predict_proba": "proba", "decision_function": "margin"}
# A class of the script's own is left alone: it is saved with its code, which must not come to need this package.
_PACKAGES = ("sklearn.", "xgboost.", "lightgbm.")
# Whatever these call, even a script's own scorer, is not the script's evaluation.
_INNER = (
    "sklearn.model_selection._validation",
    "sklearn.inspection",
    "sklearn.utils.parallel",
    "xgboost.training",
    "lightgbm.engine",
    "mlflow.sklearn.utils",
    "mlflow.models",
    "reporter.workflows.log_",
)
_NOT_PREDICTIONS = ("pred_leaf", "pred_contrib", "pred_contribs", "pred_interactions")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "training"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "holdout"), "test"),
}
Arguments = dict[str, Any]
Note = Callable[[Arguments, Any], None]


class _ThreadState(threading.local):
    is_inside = False
    # While `score` runs: the outputs that it asks the model for.
    outputs: list[tuple[Role, Any]] | None = None


class Listener:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self._state = recorder, _ThreadState()

    def listen_to(self, module: ModuleType) -> None:
        """One of `sklearn.base`, `sklearn.metrics`, `xgboost` and `lightgbm`."""
        if module.__name__ == "sklearn.base":
            intercept(module.BaseEstimator.__init_subclass__, self._new_class)
            classes = [module.BaseEstimator]
            while classes:
                self._listen_to_class(classes[-1])
                classes += classes.pop().__subclasses__()
        elif module.__name__ == "sklearn.metrics":
            for names, ranks in ((_OF_DECISIONS, False), (_OF_SCORES, True)):
                for name in names.split():
                    self._on(getattr(module, name, None), partial(self._metric, ranks, name in _OF_CLASS_ONE))
        else:
            self._on(module.train, self._train)
            self._on(module.Booster.predict, partial(self._predict, "predicted"))
            for name in ("DMatrix", "QuantileDMatrix", "Dataset"):
                if hasattr(module, name):
                    self._on(getattr(module, name).__init__, self._wrap)

    def _new_class(self, original: Any, args: tuple[Any, ...], kwargs: Arguments) -> None:
        original(*args, **kwargs)
        self._listen_to_class(args[0])

    def _listen_to_class(self, kind: type) -> None:
        if not kind.__module__.startswith(_PACKAGES) or not hasattr(kind, "predict"):
            return
        notes: dict[str, Note] = {name: partial(self._predict, role) for name, role in _ROLES.items()}
        notes |= {"fit": self._fit, "partial_fit": partial(self._fit, continues=True), "score": self._score}
        for name, note in notes.items():
            if method := next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None):
                self._on(method, note)

    def _on(self, function: Any, note: Note) -> None:
        intercept(function, partial(self._call, note))

    def _call(self, note: Note, original: Any, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        state = self._state
        if state.is_inside:
            outputs = state.outputs
            if outputs is None or original.__name__ not in _ROLES:
                return original(*args, **kwargs)
            state.outputs = None  # an ensemble's members predict too
            outputs.append((_ROLES[original.__name__], result := original(*args, **kwargs)))
            state.outputs = outputs
            return result
        # Past the intercepted function's own frame, which may be in one of those modules.
        is_noted = not any(_module(each).startswith(_INNER) for each in _outwards(sys._getframe(1).f_back))
        state.is_inside, state.outputs = True, [] if note == self._score else None
        try:
            result = original(*args, **kwargs)
            if is_noted:
                self._note(note, original, args, kwargs, result)
            return result
        finally:
            state.is_inside, state.outputs = False, None

    def _note(self, note: Note, original: Any, args: tuple[Any, ...], kwargs: Arguments, result: Any) -> None:
        try:
            signature = original.__signature__
            arguments = dict(signature.bind(*args, **kwargs).arguments)
            for name, parameter in signature.parameters.items():
                if parameter.kind is inspect.Parameter.VAR_KEYWORD:
                    arguments |= arguments.pop(name, {})
                elif name in arguments and arguments[name] is parameter.default:
                    del arguments[name]
            note(arguments, result)
        except Exception as error:  # nothing here may fail the training
            log.debug("A call of %s was not noted", original.__qualname__, exc_info=True)
            self.recorder.failed(error)

    def _wrap(self, arguments: Arguments, _: Any) -> None:
        self.recorder.wrapped(arguments["self"], arguments.get("data"))

    def _fit(self, arguments: Arguments, _: Any, continues: bool = False) -> None:
        model, table, *_ = arguments.values()
        # A pipeline passes `step__eval_set` on to its step.
        named = {name.rpartition("__")[2]: value for name, value in arguments.items()}
        pairs, tables = named.get("eval_set") or [], named.get("eval_X", named.get("X_val"))
        watched = [pair[0] for pair in ([pairs] if isinstance(pairs, tuple) and len(pairs[0]) != 2 else pairs)]
        watched += tables if isinstance(tables, tuple) else [tables]
        earlier = model if continues or getattr(model, "warm_start", False) else _continued(named)
        inner: Any = getattr(model, "estimator", None)
        if type(inner).__name__ == "FrozenEstimator":
            earlier = inner.estimator
        elif str(getattr(model, "cv", None)) == "prefit":
            earlier = inner
        self.recorder.fitted(model, table, arguments.get("y", arguments.get("Y")), watched, earlier)

    def _train(self, arguments: Arguments, booster: Any) -> None:
        table, sets = arguments.get("dtrain", arguments.get("train_set")), arguments.get("valid_sets") or []
        watched = [pair[0] for pair in arguments.get("evals") or []] + (sets if isinstance(sets, list) else [sets])
        self.recorder.fitted(booster, table, None, watched, _continued(arguments))

    def _predict(self, role: Role, arguments: Arguments, output: Any) -> None:
        (_, model), (_, table), *rest = arguments.items()
        if not any(arguments.get(name) for name in _NOT_PREDICTIONS):
            if arguments.get("raw_score") or arguments.get("output_margin"):
                role = "margin"
            rounds = [value for name, value in rest if "iteration" in name and not _is_default_round(model, value)]
            self.recorder.predicted(model, table, role, output, repr(rounds))

    def _score(self, arguments: Arguments, result: Any) -> None:
        (model, table, *_), outputs = arguments.values(), self._state.outputs or []
        self._state.outputs = None
        for role, output in outputs if "y" in arguments else ():
            self.recorder.predicted(model, table, role, output, repr([]))
            self._evaluated(MetricCall(arguments["y"], output, role != "predicted"), arguments, result)

    def _metric(self, ranks: bool, assumes_one: bool, arguments: Arguments, result: Any) -> None:
        actual, predicted, *_ = arguments.values()
        positive = arguments.get("pos_label")
        # Left unsaid it is 1, which a report would not assume of the classes 1 and 2.
        if positive is None and assumes_one and arguments.get("average", "binary") == "binary":
            positive = 1 if (values := as_array(actual)).dtype.kind in "iuf" and values.max() > 1 else None
        self._evaluated(MetricCall(actual, predicted, ranks, positive=positive), arguments, result)

    def _evaluated(self, call: MetricCall, arguments: Arguments, result: Any) -> None:
        weight, split = arguments.get("sample_weight"), _split_of(call.actual)
        self.recorder.evaluated(call._replace(weight=weight, result=result, split=split))


def _continued(arguments: Arguments) -> Any:
    return arguments.get("xgb_model", arguments.get("init_model"))


def _is_default_round(model: Any, rounds: Any) -> bool:
    """Scripts often ask for the best round, which all but XGBoost's booster use unasked."""
    best = getattr(model, "best_iteration_", getattr(model, "best_iteration", None))
    if isinstance(rounds, tuple):
        return best is not None and hasattr(model, "fit") and rounds == (0, best + 1)
    return bool(rounds == best)


def _split_of(actual: Any) -> Split:
    """By the outermost variable that tells, since a helper has one name for whatever it is given."""
    found: set[Split] = set()
    for frame in _outwards(sys._getframe()):
        if not _module(frame).startswith((*_PACKAGES, "mlflow.", "reporter.")):
            names = " ".join(str(name) for name, value in list(frame.f_locals.items()) if value is actual)
            found = {_SPLITS[word] for word in re.findall("[a-z]+", names.lower()) if word in _SPLITS} or found
    return found.pop() if len(found) == 1 else None


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
