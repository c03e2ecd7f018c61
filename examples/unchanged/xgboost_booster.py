"""XGBoost's own interface, stopped early on validation rows. reporter run xgboost_booster.py"""

import mlflow
import xgboost as xgb
from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import train_test_split

mlflow.xgboost.autolog()

X, y = load_digits(return_X_y=True)
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=0.5, random_state=0)
X_valid, X_test, y_valid, y_test = train_test_split(X_rest, y_rest, test_size=0.6, random_state=0)
train, valid = xgb.DMatrix(X_train, y_train), xgb.DMatrix(X_valid, y_valid)

with mlflow.start_run():
    settings = {"objective": "multi:softprob", "num_class": 10, "max_depth": 3}
    booster = xgb.train(settings, train, 30, evals=[(valid, "valid")], early_stopping_rounds=3, verbose_eval=False)
    print("on_validation_rows", log_loss(y_valid, booster.predict(valid)))
    probabilities = booster.predict(xgb.DMatrix(X_test))
    print("log_loss", log_loss(y_test, probabilities))
    print("accuracy", accuracy_score(y_test, probabilities.argmax(axis=1)))
