"""SQLAlchemy 2.1 lacks a name that MLflow 2.22's SQL store imports. .ci/lowest runs the demo with that very pair."""

import pytest

from reporter.errors import ServiceError
from reporter.tracking.errors import explained


def test_a_database_that_mlflow_cannot_open_is_explained():
    with pytest.raises(ServiceError, match=r"pip install 'sqlalchemy<2\.1'"), explained("sqlite:///mlflow.db"):
        from sqlalchemy.pool import NoSuchPool  # noqa: F401
