"""Two classifiers of tumours. Each run logs its predictions, and a third run compares them on the same rows."""

import mlflow
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import reporter

data = load_breast_cancer()
y = data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(data.data, y, test_size=0.5, stratify=y, random_state=0)
models = {
    "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
}

mlflow.set_experiment("tumours")
runs = []
for name, model in models.items():
    with mlflow.start_run(run_name=name) as run:
        model.fit(X_train, y_train)
        reporter.log_predictions(
            y_test,
            model.predict(X_test),
            proba=model.predict_proba(X_test),
            labels=model.classes_,
            positive="malignant",
        )
        runs.append(run.info.run_id)

print(reporter.compare(*runs))
