"""An evaluator for `mlflow.models.evaluate`, which takes part only where `evaluators=` names it.

MLflow imports this file on every such call, so it imports the rest of this package only when used.
"""

from typing import Any

from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from reporter.tracking.mlflow_internals import is_running_evaluators


class Evaluator(ModelEvaluator):
    """`evaluator_config` holds the options of `log_report`."""

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: Any, **_: Any) -> bool:
        return model_type in ("regressor", "classifier") and is_running_evaluators()

    def evaluate(
        self, *, model_type: str, dataset: Any, run_id: str, evaluator_config: Any, model: Any = None, **_: Any
    ) -> EvaluationResult:
        import mlflow

        from reporter.tracking.run_metrics import values_of
        from reporter.tracking.scoring import predict
        from reporter.workflows.log_report import log_report

        features = dataset.features_data
        outputs = {"predicted": dataset.predictions_data} if model is None else predict(model, features.copy())
        given = {"tracking_uri": mlflow.get_tracking_uri(), "features": features, **outputs}
        if model_type == "regressor":
            given["task"] = "regression"
        report = log_report(dataset.labels_data, run_id=run_id, **given | dict(evaluator_config or {}))
        return EvaluationResult(values_of(report.record) if report else {}, {})
