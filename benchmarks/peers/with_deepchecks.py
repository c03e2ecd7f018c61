"""File to HTML with Deepchecks' model evaluation suite, on stored predictions and its default sampling."""

import sys

import pandas as pd
from deepchecks.tabular import Dataset
from deepchecks.tabular.suites import model_evaluation

task, path, out = sys.argv[1:]
frame = pd.read_parquet(path)
kind = "regression" if task == "regression" else "multiclass"
data = Dataset(frame, label="y_true", features=["region", "age"], cat_features=["region"], label_type=kind)
scores = {} if task == "regression" else {"y_proba_train": frame.filter(like="proba_").to_numpy()}
result = model_evaluation().run(train_dataset=data, y_pred_train=frame["y_pred"].to_numpy(), **scores)
result.save_as_html(f"{out}/report.html", as_widget=False)
