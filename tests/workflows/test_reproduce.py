import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import reporter
from reporter.errors import NotPassedError
from reporter.source import local_source
from reporter.workflows.reproduce import reproduce_numbers
from reporter.workflows.session import Job


def test_a_report_is_reproduced_with_the_season_and_horizon_of_its_release():
    sales = np.random.default_rng(0).poisson(np.resize([5, 5, 5, 5, 5, 20, 30], 98))
    days = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=98), "y": sales, "yhat": 10.5})
    table, history = days[70:], days[:70]

    def as_if_by_default(version, **options):
        record = reporter.evaluate(table, history=history, **options).record
        record.settings = replace(record.settings, season=None, horizon=None)
        record.data = replace(record.data, horizon=None)
        record.provenance.versions["mlflow-reporter"] = version
        return record

    with Job({"history": history}) as job:
        source = local_source(table)
        assert reproduce_numbers(job, as_if_by_default(reporter.__version__), source, may_score=False) == "numbers"
        assert (
            reproduce_numbers(job, as_if_by_default("0.1.0", season=1, horizon="all"), source, may_score=False)
            == "values"
        )
        for version, season in ((reporter.__version__, 1), ("0.1.0", 3)):
            with pytest.raises(NotPassedError):
                reproduce_numbers(job, as_if_by_default(version, season=season), source, may_score=False)
