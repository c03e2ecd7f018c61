"""A file and its reference to HTML with Evidently's drift preset and its quality preset for the task."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Regression, Report
from evidently.presets import ClassificationPreset, DataDriftPreset, RegressionPreset

task, path, reference, out = sys.argv[1:]
frames = pd.read_parquet(path), pd.read_parquet(reference)
if task == "regression":
    roles, quality = {"regression": [Regression(target="y_true", prediction="y_pred")]}, RegressionPreset()
else:
    labels = BinaryClassification(target="y_true", prediction_labels="y_pred", prediction_probas="proba_1")
    roles, quality = {"classification": [labels]}, ClassificationPreset()
now, then = (Dataset.from_pandas(frame, data_definition=DataDefinition(**roles)) for frame in frames)
Report([DataDriftPreset(method="psi"), quality]).run(now, then).save_html(f"{out}/report.html")
