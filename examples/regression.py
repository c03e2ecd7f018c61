"""A regression, with its report in one line. The features let the report search for groups where the model is weak."""

import mlflow
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

import reporter

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=0)

mlflow.set_experiment("diabetes")
with mlflow.start_run(run_name="ridge"):
    model = Ridge(alpha=1.0).fit(X_train, y_train)
    mlflow.log_params(model.get_params())
    print(reporter.log_report(y_test, model.predict(X_test), features=X_test, slice="sex"))
