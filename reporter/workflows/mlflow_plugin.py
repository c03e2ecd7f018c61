"""An evaluator for `mlflow.models.evaluate`, which takes part only where `evaluators=` names it.

MLflow imports this file on every such call, so it imports the rest of this package only when used.
"""

from typing import Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from reporter.tracking.mlflow_internals import builtin_evaluator_config, is_running_evaluators

# MLflow's own settings that change the numbers, by this package's names for them.
_SHARED = {"pos_label": "positive", "sample_weights": "weight"}


class Evaluator(ModelEvaluator):
    """`evaluator_config` holds the options of `log_report`."""

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        return model_type in ("regressor", "classifier") and is_running_evaluators()

    def evaluate(
        self,
        *,
        model_type: str,
        dataset: Any,
        run_id: str,
        evaluator_config: Any,
        model: Any = None,
        predictions: str | None = None,
        **_: Any,
    ) -> EvaluationResult:
        import mlflow

        from reporter.model_outputs import as_keywords, kind_of, predict
        from reporter.options import Options
        from reporter.tracking.run_metrics import values_of
        from reporter.tracking.scoring import picked
        from reporter.workflows.log_report import log_report

        features, own = dataset.features_data, dict(evaluator_config or {})
        if model is None:
            outputs = {"predicted": dataset.predictions_data}
        else:
            outputs = predict(model, features.copy())
            outputs["predicted"] = picked(outputs["predicted"], predictions)
        if hasattr(outputs["predicted"], "iloc") and hasattr(features, "iloc"):
            # A model answers row by row, whatever index it gives its answer.
            outputs["predicted"] = outputs["predicted"].set_axis(features.index)
        given = {"tracking_uri": mlflow.get_tracking_uri(), "features": features}
        if model_type == "regressor":
            given["task"] = "regression"
        builtin = builtin_evaluator_config()
        given |= {option: own.pop(key, builtin.get(key)) for key, option in _SHARED.items()}
        said = Options.of({name: (given | own).get(name) for name in ("task", "positive")})
        given |= as_keywords(kind_of(model), outputs, said)
        report = log_report(dataset.labels_data, run_id=run_id, **given | own)
        return EvaluationResult(values_of(report.record) if report else {}, {})
