"""The names that this package uses in MLflow."""

# The folder of the latest report. It is written last.
REPORT = "reporter_report"
VERDICT = "reporter_verdict"
ERROR = "reporter_error"
SIGNOFF = "reporter_signoff"
# The last day of an approval.
EXPIRES = "reporter_signoff_expires"
# The SHA-256 of what `log_predictions` stored.
PREDICTIONS = "reporter_predictions"
# The state of the predictions that the report or the error is about, so that a watcher sees when they change.
EXAMINED = "reporter_examined"
# A watcher's count of failed tries, and the time of the next.
RETRY = "reporter_retry"
# The watcher that is making the report, and when its claim lapses.
CLAIM = "reporter_claim"
# On an experiment, followed by a digest of the watcher's settings: the runs that had no predictions.
WATCH_STATE = "reporter_watch."
# Followed by a report's id and a digest of its files, while they are being uploaded.
UPLOAD = "reporter_upload."
# On runs that this package made: the comparison's id, or the model whose reports the run holds.
COMPARISON = "reporter_comparison"
HOME_OF = "reporter_model"
# On a comparison: the ids of the runs compared. On each of those: the latest comparison's run.
COMPARED = "reporter_compared"
COMPARED_IN = "reporter_compared_in"
# On a model that has no run: the run that holds its reports.
HOME = "reporter_run"

METRICS = "reporter/"
REPORTS_FOLDER = "reports"
DATA_FOLDER = "reporter"
PREDICTIONS_FILE = f"{DATA_FOLDER}/predictions.parquet"


def kept_predictions(digest: str) -> str:
    """The copy of logged predictions that stays with a report when they are replaced."""
    return f"{DATA_FOLDER}/predictions-{digest[:16]}.parquet"
