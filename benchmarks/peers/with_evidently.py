"""File to HTML with Evidently's preset for the task."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, MulticlassClassification, Regression, Report
from evidently.presets import ClassificationPreset, RegressionPreset

task, path, out = sys.argv[1:]
frame = pd.read_parquet(path)
if task == "regression":
    definition = DataDefinition(regression=[Regression(target="y_true", prediction="y_pred")])
elif task == "binary":
    roles = BinaryClassification(target="y_true", prediction_labels="y_pred", prediction_probas="proba_1")
    definition = DataDefinition(classification=[roles])
else:
    # Probability columns must be named as the classes are.
    labels = {name: name.removeprefix("proba_") for name in frame.filter(like="proba_")}
    frame = frame.rename(columns=labels).astype({"y_true": str, "y_pred": str})
    roles = MulticlassClassification(target="y_true", prediction_labels="y_pred", prediction_probas=[*labels.values()])
    definition = DataDefinition(classification=[roles])
preset = RegressionPreset() if task == "regression" else ClassificationPreset()
Report([preset]).run(Dataset.from_pandas(frame, data_definition=definition)).save_html(f"{out}/report.html")
