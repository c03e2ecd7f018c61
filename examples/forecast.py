"""Four weeks of simulated daily orders for twelve shops. The history gives MASE its scale."""

import mlflow
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import reporter

random = np.random.default_rng(0)
days = pd.date_range("2024-01-01", periods=200)
orders = pd.MultiIndex.from_product([list("ABCDEFGHIJKL"), days], names=["shop", "day"]).to_frame(index=False)
size = np.repeat(random.uniform(40, 120, 12), len(days))
orders["orders"] = random.poisson(size * np.where(orders.day.dt.day_of_week >= 5, 1.4, 1))

X = pd.get_dummies(orders.shop + orders.day.dt.day_name())
past = orders.day < days[-28]

mlflow.set_experiment("orders")
with mlflow.start_run(run_name="weekday-means"):
    model = LinearRegression().fit(X[past], orders.orders[past])
    test = orders[~past].assign(forecast=model.predict(X[~past]))
    roles = {"actual": "orders", "predicted": "forecast", "series": "shop", "time": "day"}
    print(reporter.log_report(test, **roles, history=orders[past], horizon="all", unit="orders"))
