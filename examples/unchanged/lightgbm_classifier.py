"""LightGBM with a categorical column and a threshold of its own. reporter run lightgbm_classifier.py"""

import lightgbm as lgb
import mlflow
import pandas as pd
from sklearn import metrics
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

mlflow.lightgbm.autolog()

X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X["bmi"] = pd.cut(X["bmi"], [0, 25, 30, 100], labels=["normal", "overweight", "obese"], ordered=False)
X_train, X_test, y_train, y_test = train_test_split(X, (progression > 180).astype(int), random_state=0)

with mlflow.start_run():
    model = lgb.LGBMClassifier(n_estimators=40, verbose=-1).fit(X_train, y_train)
    risk = model.predict_proba(X_test)[:, 1]
    print("roc_auc", metrics.roc_auc_score(y_test, risk))
    print("recall", metrics.recall_score(y_test, risk > 0.3))
    print("precision", metrics.precision_score(y_test, risk > 0.3))
