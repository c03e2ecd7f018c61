"""File to HTML with skore: its report of the metrics, and its figures for the task."""

import base64
import io
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from skore import EstimatorReport

matplotlib.use("agg")


# skore asks an estimator for the predictions, so these hand over the stored ones.
class Regressor(RegressorMixin, BaseEstimator):
    def fit(self, X, actual):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X["y_pred"].to_numpy()


class Classifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, actual):
        self.classes_ = np.unique(actual)
        return self

    def predict(self, X):
        return X["y_pred"].to_numpy()

    def predict_proba(self, X):
        return X.filter(like="proba_").to_numpy()


task, path, out = sys.argv[1:]
frame = pd.read_parquet(path)
actual = frame.pop("y_true")
estimator = (Regressor if task == "regression" else Classifier)().fit(frame, actual)
report = EstimatorReport(estimator, X_test=frame, y_test=actual, pos_label=1 if task == "binary" else None)
parts = [pd.DataFrame(report.metrics.summarize().frame()).to_html()]
for name in ["prediction_error"] if task == "regression" else ["roc", "precision_recall", "confusion_matrix"]:
    getattr(report.metrics, name)().plot().savefig(image := io.BytesIO(), format="png")
    parts.append(f'<img src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">')
Path(out, "report.html").write_text("".join(parts))
