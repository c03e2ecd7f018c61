"""An Optuna study with a nested run for each trial, which knows nothing of this package.

reporter run optuna_study.py
reporter compare STUDY_RUN_ID --top 5
"""

import sys

import mlflow
import optuna
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split

X, y = load_diabetes(return_X_y=True, as_frame=True)
X_train, X_valid, y_train, y_valid = train_test_split(X, y, test_size=0.4, random_state=0)


def objective(trial):
    parameters = {
        "learning_rate": trial.suggest_float("learning_rate", 0.001, 1, log=True),
        "max_depth": trial.suggest_int("max_depth", 1, 5),
        "max_features": trial.suggest_categorical("max_features", ["sqrt", None]),
    }
    with mlflow.start_run(nested=True):
        mlflow.log_params(parameters)
        model = GradientBoostingRegressor(n_estimators=40, random_state=0, **parameters).fit(X_train, y_train)
        rmse = mean_squared_error(y_valid, model.predict(X_valid)) ** 0.5
        mlflow.log_metric("rmse", rmse)
    return rmse


with mlflow.start_run(run_name="study") as run:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=int(sys.argv[1]) if sys.argv[1:] else 55)
    mlflow.log_params(study.best_params)
print(run.info.run_id, study.best_value)
