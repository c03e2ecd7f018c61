from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

import reporter


@pytest.mark.parametrize(("scoring", "threshold"), [("proba", 0.2), ("margin", -1.5)])
def test_a_champion_scores_a_new_table_at_its_logged_threshold(training, scoring, threshold):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=800)})
    y = np.where(X.x + random.normal(size=800) > 1, "left", "stayed")
    model = LogisticRegression().fit(X[:400], y[:400])
    score = model.predict_proba(X)[:, 0] if scoring == "proba" else -model.decision_function(X)
    runs = []
    for own in (threshold, None):
        with mlflow.start_run() as run:
            mlflow.sklearn.log_model(model, "model", pip_requirements=[])
            reporter.log_predictions(y[:400], score=score[:400], threshold=own, positive="left")
        runs.append(run.info.run_id)
    X.assign(outcome=y)[400:].to_csv("later.csv", index=False)
    Path("reporter.toml").write_text(
        'threshold = 0.4\npositive = "left"\n[[gate]]\nmetric = "recall"\ndifference = "absolute"\nmin = 0\n'
    )
    report = training.report(runs[1], against=runs[0], predict_on="later.csv")
    champion = report.record.comparison.reference
    expected = recall_score(y[400:] == "left", score[400:] >= threshold)
    assert report.record.models[champion].metrics["recall"].value == pytest.approx(expected)
    assert (list(report.record.data.thresholds.values()), report.verdict) == ([threshold, 0.4], "fail")
