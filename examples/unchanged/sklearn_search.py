"""A grid search under MLflow's autologging, which starts no run of its own. reporter run sklearn_search.py"""

import mlflow
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, train_test_split

mlflow.autolog()

X, y = load_diabetes(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

search = GridSearchCV(RandomForestRegressor(30, random_state=0), {"max_depth": [2, 4]}, cv=3)
search.fit(X_train, y_train)
print("r2", search.score(X_test, y_test))
