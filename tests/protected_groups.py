"""Tables with protected groups, and ways to read their reports."""

from pathlib import Path

import numpy as np
import pandas as pd

import reporter

PARITY = '[[gate]]\nmetric = "demographic_parity_ratio"\nmin = 0.8\n'


def loans(rows=3000, tilt=1.0):
    random = np.random.default_rng(0)
    sex, risk = random.choice(["f", "m"], rows), random.normal(size=rows)
    score = 1 / (1 + np.exp(-2 * risk - tilt * (sex == "m")))
    actual = (random.random(rows) < 1 / (1 + np.exp(-2 * risk))).astype(int)
    return pd.DataFrame({"y_true": actual, "y_score": score, "sex": sex, "band": random.choice(list("abc"), rows)})


def from_counts(**groups):
    """Each group as its TN, FP, FN and TP."""
    cells = [
        (name, at // 2, at % 2) for name, counts in groups.items() for at, n in enumerate(counts) for _ in range(n)
    ]
    return pd.DataFrame(cells, columns=["race", "y_true", "y_pred"])


def disparity(record):
    return next((finding for finding in record.findings if finding.code == "disparity"), None)


def gated(table, policy, **options):
    Path("policy.toml").write_text(policy)
    return reporter.evaluate(table, config="policy.toml", **options).record


def page(report, **options):
    report.save("out", format="html", **options)
    return Path("out/report.html").read_text(encoding="utf-8")
