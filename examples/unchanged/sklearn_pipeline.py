"""A pipeline, with cross-validation on its training rows. reporter run sklearn_pipeline.py"""

import mlflow
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)

with mlflow.start_run():
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    print("cross_validated", cross_val_score(model, X_train, y_train).mean())
    model.fit(X_train, y_train)
    print("on_training_rows", model.score(X_train, y_train))
    print("accuracy", accuracy_score(y_test, model.predict(X_test)))
    print("roc_auc", roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
