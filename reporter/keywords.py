"""The keywords of the Python calls, for editors and type checkers. Written by docs/generate.py from options.py."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict


class Keywords(TypedDict, total=False):
    tracking_uri: str | PathLike[str] | None
    """MLflow store (default: MLflow's own settings)"""
    config: str | PathLike[str] | None
    """settings file (default: ./reporter.toml)"""
    out: str | PathLike[str] | None
    """folder that receives the report's files"""
    no_log: bool | None
    """write nothing to MLflow"""
    task: Literal["regression", "forecast", "binary", "multiclass", "multioutput", "multilabel"] | None
    """kind of prediction (default: detected)"""
    actual: str | Iterable[str] | None
    """what really happened; repeat it, with --predicted, for several targets"""
    predicted: str | Iterable[str] | None
    """the prediction; repeat it to compare models"""
    score: str | Iterable[str] | None
    """ranks the positive class; repeat it to compare models"""
    proba: Mapping[Any, str] | str | Iterable[str] | None
    """a class's probability; repeats"""
    weight: str | None
    """row weights; never guessed"""
    id: str | None
    """names each row, and joins tables"""
    series: str | Iterable[str] | None
    """the series, or any cluster of rows that depend on each other; repeats"""
    time: str | None
    """orders the rows"""
    cutoff: str | None
    """the last time known when each forecast was made"""
    benchmark: str | None
    """another prediction to measure skill against"""
    slice: str | Iterable[str] | None
    """groups to report on; numbers are binned; repeats"""
    protected: str | Iterable[str] | None
    """groups to assess for fairness; repeats"""
    grade: str | None
    """rating grades, in each of which predicted is tested against observed"""
    keep: str | Iterable[str] | None
    """search and store a column that looks personal; repeats"""
    split: str | None
    """marks rows as train or test"""
    fold: str | None
    """the cross-validation fold"""
    model_column: str | None
    """names each row's model, where models are stacked"""
    only_model: str | None
    """the one to report on, of stacked models"""
    quantile: Mapping[Any, str] | str | Iterable[str] | None
    """a predicted quantile; 0.1 and 0.9 make an 80% interval; repeats"""
    history: Any
    """training actuals, for MASE's scale"""
    actuals: Any
    """actuals, joined by id, or series and time"""
    against: Any
    """the champion to compare with"""
    reference: Any
    """the same model on earlier rows, to compare periods"""
    artifact: str | PathLike[str] | None
    """the table among the run's artifacts (default: searched for)"""
    child_runs: bool | None
    """gather folds from the run's child runs"""
    predict_on: Any
    """load the model, which runs its code, and score this table"""
    importance_budget: int | None
    """most predictions for permutation importance (default: 50000)"""
    sheet: str | None
    """the worksheet of an Excel file"""
    encoding: str | None
    """of a text file with no byte-order mark (default: utf-8)"""
    decimal: Literal["point", "comma"] | None
    """decimal mark, where 1,234 could be read both ways"""
    date_order: Literal["day-first", "month-first"] | None
    """where 01/02/2024 could be read both ways"""
    positive: Any
    """the positive class"""
    threshold: float | None
    """positive when score >= X"""
    season: int | None
    """steps in a season (default: the calendar's, else 1)"""
    horizon: int | Literal["all"] | None
    """each row predicted N steps ahead, or all from the history's end"""
    features: int | None
    """number of features, for adjusted R²"""
    huber_delta: float | None
    """where the Huber loss turns linear"""
    tweedie_power: float | None
    """of the Tweedie deviance (default: the run's, else 1.5)"""
    loss: str | None
    """the training loss (default: the run's parameters)"""
    primary: str | None
    """the metric the model is judged by (default: by the loss)"""
    bands: int | None
    """test predicted against observed in N bands; 10 gives deciles"""
    unit: str | None
    """unit of the actuals, such as 'thousand USD'"""
    cost_miss: float | str | None
    """cost of a missed positive"""
    cost_false_alarm: float | str | None
    """cost of a false alarm"""
    cost_under: float | str | None
    """cost of each unit too low"""
    cost_over: float | str | None
    """cost of each unit too high"""
    currency: str | None
    """of the costs, such as EUR"""
    capacity: float | None
    """largest share that can be flagged, such as 0.05"""
    format: str | Iterable[str] | None
    """any of json,html,pdf (default: all; json always)"""
    audience: Literal["review", "executive"] | None
    """who reads the documents (default: review)"""
    lang: str | None
    """language of the documents (default: en)"""


class PredictionKeywords(TypedDict, total=False):
    task: Literal["regression", "forecast", "binary", "multiclass", "multioutput", "multilabel"] | None
    """kind of prediction (default: detected)"""
    actual: Any
    """what really happened; repeat it, with --predicted, for several targets"""
    score: Any
    """ranks the positive class; repeat it to compare models"""
    proba: Any
    """a class's probability; repeats"""
    weight: Any
    """row weights; never guessed"""
    id: Any
    """names each row, and joins tables"""
    series: Any
    """the series, or any cluster of rows that depend on each other; repeats"""
    time: Any
    """orders the rows"""
    cutoff: Any
    """the last time known when each forecast was made"""
    benchmark: Any
    """another prediction to measure skill against"""
    slice: Any
    """groups to report on; numbers are binned; repeats"""
    protected: Any
    """groups to assess for fairness; repeats"""
    grade: Any
    """rating grades, in each of which predicted is tested against observed"""
    keep: str | Iterable[str] | None
    """search and store a column that looks personal; repeats"""
    split: Any
    """marks rows as train or test"""
    fold: Any
    """the cross-validation fold"""
    model_column: str | None
    """names each row's model, where models are stacked"""
    only_model: str | None
    """the one to report on, of stacked models"""
    quantile: Any
    """a predicted quantile; 0.1 and 0.9 make an 80% interval; repeats"""
    sheet: str | None
    """the worksheet of an Excel file"""
    encoding: str | None
    """of a text file with no byte-order mark (default: utf-8)"""
    decimal: Literal["point", "comma"] | None
    """decimal mark, where 1,234 could be read both ways"""
    date_order: Literal["day-first", "month-first"] | None
    """where 01/02/2024 could be read both ways"""
    positive: Any
    """the positive class"""
    threshold: float | None
    """positive when score >= X"""
    season: int | None
    """steps in a season (default: the calendar's, else 1)"""
    horizon: int | Literal["all"] | None
    """each row predicted N steps ahead, or all from the history's end"""
    features: Any
    """number of features, for adjusted R²"""
    huber_delta: float | None
    """where the Huber loss turns linear"""
    tweedie_power: float | None
    """of the Tweedie deviance (default: the run's, else 1.5)"""
    loss: str | None
    """the training loss (default: the run's parameters)"""
    primary: str | None
    """the metric the model is judged by (default: by the loss)"""
    bands: int | None
    """test predicted against observed in N bands; 10 gives deciles"""
    unit: str | None
    """unit of the actuals, such as 'thousand USD'"""
    cost_miss: Any
    """cost of a missed positive"""
    cost_false_alarm: Any
    """cost of a false alarm"""
    cost_under: Any
    """cost of each unit too low"""
    cost_over: Any
    """cost of each unit too high"""
    currency: str | None
    """of the costs, such as EUR"""
    capacity: float | None
    """largest share that can be flagged, such as 0.05"""
    history: Any
    """training actuals, for MASE's scale"""
    labels: Any


class LogReportKeywords(PredictionKeywords, total=False):
    tracking_uri: str | PathLike[str] | None
    """MLflow store (default: MLflow's own settings)"""
    config: str | PathLike[str] | None
    """settings file (default: ./reporter.toml)"""
    out: str | PathLike[str] | None
    """folder that receives the report's files"""
    no_log: bool | None
    """write nothing to MLflow"""
    actuals: Any
    """actuals, joined by id, or series and time"""
    against: Any
    """the champion to compare with"""
    reference: Any
    """the same model on earlier rows, to compare periods"""
    artifact: str | PathLike[str] | None
    """the table among the run's artifacts (default: searched for)"""
    child_runs: bool | None
    """gather folds from the run's child runs"""
    predict_on: Any
    """load the model, which runs its code, and score this table"""
    importance_budget: int | None
    """most predictions for permutation importance (default: 50000)"""
    format: str | Iterable[str] | None
    """any of json,html,pdf (default: all; json always)"""
    audience: Literal["review", "executive"] | None
    """who reads the documents (default: review)"""
    lang: str | None
    """language of the documents (default: en)"""
