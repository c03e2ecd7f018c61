"""What `reporter.autolog()` adds to training and evaluating, apart from the report: python -m benchmarks.capture

Two whole runs differ by more than that, so this takes the CPU time spent in capturing from within one run: all the time
in an intercepted call but that of the library's own function, which leaves out only the call that forwards to it.
It needs the `test` extra.
"""

import statistics
import time

import lightgbm as lgb
import sklearn.base
import sklearn.metrics
import xgboost as xgb
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reporter.capture.libraries import Listener
from reporter.capture.recorder import Recorder
from reporter.tracking.run_events import active_run

ROWS, COLUMNS, REPEATS = 40_000, 20, 5


class TimedListener(Listener):
    seconds = 0.0

    def _call(self, note, original, args, kwargs):
        def untimed(*args, **kwargs):
            self.seconds += time.process_time()
            try:
                return original(*args, **kwargs)
            finally:
                self.seconds -= time.process_time()

        untimed.__name__, untimed.__signature__ = original.__name__, original.__signature__
        self.seconds -= time.process_time()
        try:
            return super()._call(note, untimed, args, kwargs)
        finally:
            self.seconds += time.process_time()


def estimator(make):
    def script(X_train, X_test, y_train, y_test):
        model = make().fit(X_train, y_train)
        sklearn.metrics.accuracy_score(y_test, model.predict(X_test))
        sklearn.metrics.roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])

    return script


def booster(train, matrix):
    def script(X_train, X_test, y_train, y_test):
        scores = train(X_train, y_train).predict(matrix(X_test))
        sklearn.metrics.accuracy_score(y_test, scores > 0.5)
        sklearn.metrics.roc_auc_score(y_test, scores)

    return script


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


SCRIPTS = {
    "logistic pipeline": estimator(logistic),
    "grid search of it": estimator(lambda: GridSearchCV(logistic(), {"logisticregression__C": [0.01, 0.1, 1, 10]})),
    "random forest": estimator(lambda: RandomForestClassifier(30, max_depth=8)),
    "XGBClassifier": estimator(lambda: xgb.XGBClassifier(n_jobs=1)),
    "xgboost.train": booster(
        lambda X, y: xgb.train({"objective": "binary:logistic"}, xgb.DMatrix(X, y), 100), xgb.DMatrix
    ),
    "LGBMClassifier": estimator(lambda: lgb.LGBMClassifier(verbose=-1, n_jobs=1)),
    "lightgbm.train": booster(
        lambda X, y: lgb.train({"objective": "binary", "verbose": -1}, lgb.Dataset(X, y)), lambda X: X
    ),
}


def main():
    import pandas as pd

    X, y = make_classification(ROWS, COLUMNS, n_informative=10, random_state=0)
    data = train_test_split(pd.DataFrame(X).add_prefix("x"), y, random_state=0)
    run = None
    listener = TimedListener(recorder := Recorder(lambda: active_run() or run, keeps_features=False))
    start = time.process_time()
    for module in (sklearn.base, sklearn.metrics, xgb, lgb):
        listener.listen_to(module)
    print(f"Switching on, once: {(time.process_time() - start) * 1000:.0f} ms\n")
    print(f"| {ROWS:,} rows, {COLUMNS} columns | CPU seconds | Capturing, ms | Share |\n|---|---|---|---|")
    for name, script in SCRIPTS.items():
        own, added = [], []
        for repeat in range(REPEATS):
            run = name, repeat
            listener.seconds, start = 0.0, time.process_time()
            script(*data)
            own.append(time.process_time() - start - listener.seconds)
            added.append(listener.seconds)
            (evaluation,) = recorder.runs.pop(run).evaluations
            assert len(evaluation.actual) == len(data[3])
        seconds, extra = statistics.median(own), statistics.median(added)
        print(f"| {name} | {seconds:.2f} | {extra * 1000:.1f} | {extra / seconds:.1%} |")


if __name__ == "__main__":
    main()
