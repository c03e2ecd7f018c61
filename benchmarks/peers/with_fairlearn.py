"""File to HTML with Fairlearn: each group's rates and the gaps between groups, with bootstrap intervals."""

import sys
from pathlib import Path

import pandas as pd
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate

# The last word is the number of resamples. reporter's own bootstrap takes 1,000.
path, out, protected, resamples = sys.argv[1:]
frame = pd.read_parquet(path)
groups = MetricFrame(
    metrics={"selection_rate": selection_rate, "fnr": false_negative_rate, "fpr": false_positive_rate},
    y_true=frame["y_true"],
    y_pred=frame["y_pred"],
    sensitive_features=frame[protected],
    n_boot=int(resamples),
    ci_quantiles=[0.025, 0.975],
    random_state=0,
)
tables = [groups.by_group, groups.difference(), groups.ratio()]
tables += [*groups.by_group_ci, *groups.difference_ci(), *groups.ratio_ci()]
Path(out, "report.html").write_text("".join(pd.DataFrame(table).to_html() for table in tables))
