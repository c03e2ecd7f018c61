"""MAE, RMSE, MASE and RMSSE of a panel with utilsforecast on Polars."""

import sys
from functools import partial

import polars as pl
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import mae, mase, rmse, rmsse

path, history, out = sys.argv[1:]
metrics = [mae, rmse, partial(mase, seasonality=7), partial(rmsse, seasonality=7)]
evaluate(pl.read_parquet(path), metrics, train_df=pl.read_parquet(history), agg_fn="mean").write_json(f"{out}/out.json")
