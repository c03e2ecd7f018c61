"""Ten classes, cross-validated: each fold is a child run, and the parent gets one report on all of them."""

import mlflow
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB

import reporter

X, y = load_digits(return_X_y=True)

mlflow.set_experiment("digits")
with mlflow.start_run(run_name="naive-bayes"):
    for fold, (train, test) in enumerate(StratifiedKFold(4, shuffle=True, random_state=0).split(X, y), 1):
        with mlflow.start_run(run_name=f"fold {fold}", nested=True):
            model = MultinomialNB().fit(X[train], y[train])
            reporter.log_predictions(y[test], model.predict(X[test]), proba=model.predict_proba(X[test]), id=test)
    print(reporter.report(child_runs=True))
